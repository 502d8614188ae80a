"""Enhancing many files on all cores. One that fails does not stop the others."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from mixrformer import events
from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.jobs import Job
from mixrformer.enhancing.looks import in_words
from mixrformer.enhancing.outcomes import Entry, Outcome, Tally
from mixrformer.enhancing.rendering import Renderer, may_hold_a_place, renderer_for
from mixrformer.enhancing.results import Options, update_result
from mixrformer.enhancing.sharing import best_match, shared_field
from mixrformer.errors import FILE_ERRORS, NotAPicture, explain, is_disk_full
from mixrformer.files import walk
from mixrformer.parallel import in_parallel
from mixrformer.pictures.kinds import is_camera_raw, is_video
from mixrformer.pictures.records import record_in
from mixrformer.text import counted

_MOSAIC_BYTES = 300_000_000


def enhance_files(jobs: Sequence[Job], engine: Engine, options: Options) -> Tally:
    """Where the engine has several looks, each folder and each video gets its best match."""
    if not engine.model.looks:
        return _with_one_look(jobs, engine, options)
    places, tally = defaultdict(list), Tally()
    for job in jobs:
        places[job.source if is_video(job.source) else job.source.parent].append(job)
    for place, own in places.items():
        matched = best_match([job.source for job in own], engine)
        events.message(f"{place} gets {in_words(matched.own_look)}, its best match.")
        tally.entries += _with_one_look(own, matched, options).entries
    return tally


def earlier_results_with_a_place(folder: Path) -> list[Path]:
    """Those there that were made without removing the location, whatever their names."""
    found = []
    for file in walk(folder):
        with suppress(OSError):
            if (record := record_in(file)) and may_hold_a_place(record):
                found.append(file)
    return found


def _with_one_look(jobs: Sequence[Job], engine: Engine, options: Options) -> Tally:
    threads = engine.threads
    sources = options.neighbours or [job.source for job in jobs]
    fields = _shared_fields(sources, engine) if options.transect else {}
    # Videos and mosaics go one at a time: each uses all cores.
    large = {job: None for job in jobs if _is_large(job.source)}
    photos = [job for job in jobs if job not in large]

    def attempt(render: Renderer, job: Job) -> Entry:
        field = None if is_video(job.source) else fields.get(job.source.parent)
        try:
            return update_result(job, engine, render, options, field)
        except NotAPicture as error:
            return Entry(job.source, Outcome.NOT_A_PICTURE, reason=str(error))
        except FILE_ERRORS as error:
            if is_disk_full(error):
                raise
            other = f". Or enhance its twin, {job.twin}" if job.twin else ""
            return Entry(job.source, Outcome.REFUSED, reason=explain(error) + other)

    with renderer_for(engine.on_one_thread() if len(photos) >= threads else engine) as render:
        # One more than the cores, as one waits for the disk.
        entries = in_parallel(partial(attempt, render), photos, threads + (threads > 1))
        tally = Tally(list(events.progress(entries, "Enhancing", len(photos))))
    with renderer_for(engine) as render:
        tally.entries += [attempt(render, job) for job in large]
    _warn_of_another_kind(tally, engine)
    return tally


def _is_large(file: Path) -> bool:
    with suppress(OSError):
        return is_video(file) or file.stat().st_size > _MOSAIC_BYTES
    return False


def _shared_fields(sources: Sequence[Path], engine: Engine) -> dict[Path, np.ndarray | None]:
    folders = defaultdict(list)
    for photo in (source for source in sources if not is_video(source)):
        folders[photo.parent].append(photo)
    return {folder: shared_field(paths, engine) for folder, paths in folders.items()}


def _warn_of_another_kind(tally: Tally, engine: Engine) -> None:
    """A camera's JPEG is brighter and bolder than its RAW, so a look does not carry over."""
    if not (taught_on := engine.model.facts.get("source")):
        return
    photos = [entry.source for entry in tally.of(Outcome.ENHANCED) if not is_video(entry.source)]
    if others := [photo for photo in photos if is_camera_raw(photo) != (taught_on == "raw")]:
        kind, other = ("RAW", "other") if taught_on == "raw" else ("developed", "RAW")
        events.message(
            f"The look was learnt on {kind} photos, and may not suit the "
            f"{counted(len(others), other + ' photo')} here, such as {others[0]}. To teach it, put "
            "them in a dive of their own, and grade five."
        )
