"""Enhancing many files: on all cores, each once, and never over a file that is not ours."""

import errno
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from mixrformer import events
from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.jobs import Job
from mixrformer.enhancing.photos import enhance_photo, shared_field
from mixrformer.enhancing.records import Record, record_in
from mixrformer.errors import MENDABLE, UserError, explain
from mixrformer.files import digest, file_hash, written_whole
from mixrformer.parallel import in_parallel
from mixrformer.pictures.kinds import is_camera_raw, is_video
from mixrformer.pictures.photo import Changes
from mixrformer.pictures.reading import check_file, read_photo
from mixrformer.text import counted

ENHANCED, UP_TO_DATE, A_RESULT = "enhanced", "already done", "left out as results themselves"


@dataclass(frozen=True)
class Options:
    remove_location: bool = False
    shared: bool = False
    """Give all photos of a folder one correction."""


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    finished: list[Job] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        others = [f"{count} {kind}" for kind, count in self.counts.items() if kind != ENHANCED]
        failed = [f"{len(self.failures)} failed"] if self.failures else []
        return ", ".join([f"{counted(self.counts[ENHANCED], 'file')} enhanced", *others, *failed])


def enhance_files(jobs: Sequence[Job], engine: Engine, options: Options) -> Tally:
    threads = engine.threads
    photos = [job for job in jobs if not is_video(job.source)]
    fields = _shared_fields(photos, engine) if options.shared else {}
    for_photos = engine.on_one_thread() if len(photos) >= threads else engine

    def attempt(job: Job) -> str | Exception:
        own = engine if is_video(job.source) else for_photos
        try:
            return _enhance(job, own, options, fields.get(job.source.parent))
        except MENDABLE as error:
            if isinstance(error, OSError) and error.errno == errno.ENOSPC:
                raise
            return UserError(explain(error))  # The error itself would keep its photo in memory.

    def outcomes() -> Iterator[tuple[Job, str | Exception]]:
        results = in_parallel(attempt, photos, threads + (threads > 1))  # One waits for the disk.
        yield from zip(events.progress(photos, "Enhancing", len(photos)), results, strict=True)
        # Videos go one at a time: the encoder uses all cores.
        yield from ((job, attempt(job)) for job in jobs if is_video(job.source))

    tally = Tally()
    for job, outcome in outcomes():
        if isinstance(outcome, Exception):
            tally.failures.append(f"{job.source}: {outcome}")
        else:
            tally.counts[outcome] += 1
            tally.finished += [job] if outcome != A_RESULT else []
    return tally


def _shared_fields(jobs: list[Job], engine: Engine) -> dict[Path, np.ndarray | None]:
    folders = defaultdict(list)
    for job in jobs:
        folders[job.source.parent].append(job.source)
    return {folder: shared_field(paths, engine) for folder, paths in folders.items()}


def _enhance(job: Job, engine: Engine, options: Options, shared: np.ndarray | None) -> str:
    if job.problem:
        raise UserError(job.problem)
    source, video = job.source, is_video(job.source)
    stat = source.stat() if video else check_file(source)
    marks = ["no location"] * options.remove_location
    marks += [] if video or shared is None else [f"shared {digest(shared.round(4).tolist())}"]
    record = Record(
        engine.model.id,
        float(engine.strength),
        ", ".join(marks),
        source_path=digest(str(source.resolve())),
        source_state=digest([str(source.resolve()), stat.st_size, stat.st_mtime_ns]),
    )
    earlier = record_in(job.target)
    if earlier and replace(earlier, source="") == record:
        return UP_TO_DATE
    if record_in(source):
        return A_RESULT
    record = replace(record, source=file_hash(source)[:16])
    if earlier and _same_work(earlier, record):
        return UP_TO_DATE
    _check_replaceable(job, earlier, record)

    changes = Changes(record.encode(), options.remove_location)
    with written_whole(job.target) as partial:
        if engine.strength == 0 and not options.remove_location and not is_camera_raw(source):
            shutil.copyfile(source, partial)  # Encoding it again would change its pixels.
        elif video:
            from mixrformer.enhancing.video import enhance_video

            enhance_video(source, partial, engine, changes)
        else:
            photo = read_photo(source)
            enhance_photo(photo, engine, field=shared)
            partial.write_bytes(photo.encode(photo, changes))
    return ENHANCED


def _same_work(one: Record, other: Record) -> bool:
    return replace(one, source_path=other.source_path, source_state=other.source_state) == other


def _check_replaceable(job: Job, earlier: Record | None, record: Record) -> None:
    if not job.target.exists():
        return
    if earlier:
        if earlier.source == record.source or earlier.source_path == record.source_path:
            return
        raise UserError(f"{job.target} is the result of another file; use another output folder")
    if job.target.samefile(job.source) or not file_hash(job.target).startswith(record.source):
        raise UserError(f"{job.target} exists and is not one of our results; it was left as it is")
