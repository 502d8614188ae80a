"""Enhancing many files on all cores. One that fails does not stop the others."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from mixrformer import events
from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.jobs import Job
from mixrformer.enhancing.looks import in_words
from mixrformer.enhancing.results import Options, Outcome, update_result
from mixrformer.enhancing.sharing import best_match, shared_field
from mixrformer.errors import FILE_ERRORS, UserError, explain, is_disk_full
from mixrformer.parallel import in_parallel
from mixrformer.pictures.kinds import is_video
from mixrformer.text import counted


@dataclass
class Tally:
    jobs: dict[Outcome, list[Job]] = field(default_factory=lambda: defaultdict(list))
    failures: list[str] = field(default_factory=list)
    """Each names its file and the cause."""

    @property
    def finished(self) -> list[Job]:
        """The jobs whose result is now current, in order of their names."""
        jobs = self.jobs[Outcome.ENHANCED] + self.jobs[Outcome.UP_TO_DATE]
        return sorted(jobs, key=lambda job: job.target)

    @property
    def edits(self) -> list[str]:
        return [
            f"{job.target} was edited or damaged, and is kept; move or delete it to have it redone"
            for job in self.jobs[Outcome.EDITED]
        ]

    def add(self, other: "Tally") -> None:
        self.failures += other.failures
        for outcome, jobs in other.jobs.items():
            self.jobs[outcome] += jobs

    def __str__(self) -> str:
        parts = [f"{counted(len(self.jobs[Outcome.ENHANCED]), 'file')} enhanced"]
        for outcome in (Outcome.UP_TO_DATE, Outcome.EDITED, Outcome.A_RESULT):
            if self.jobs[outcome]:
                parts.append(f"{len(self.jobs[outcome])} {outcome}")
        if self.failures:
            parts.append(f"{len(self.failures)} failed")
        return ", ".join(parts)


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
        tally.add(_with_one_look(own, matched, options))
    return tally


def _with_one_look(jobs: Sequence[Job], engine: Engine, options: Options) -> Tally:
    threads = engine.threads
    photos = [job for job in jobs if not is_video(job.source)]
    fields = _shared_fields(photos, engine) if options.transect else {}
    for_photos = engine.on_one_thread() if len(photos) >= threads else engine

    def attempt(job: Job) -> Outcome | Exception:
        try:
            if is_video(job.source):
                return update_result(job, engine, options, None)
            return update_result(job, for_photos, options, fields.get(job.source.parent))
        except FILE_ERRORS as error:
            if is_disk_full(error):
                raise
            return UserError(explain(error))  # The error itself would keep its photo in memory.

    def outcomes() -> Iterator[tuple[Job, Outcome | Exception]]:
        results = in_parallel(attempt, photos, threads + (threads > 1))  # One waits for the disk.
        yield from zip(events.progress(photos, "Enhancing", len(photos)), results, strict=True)
        # Videos go one at a time: the encoder uses all cores.
        yield from ((job, attempt(job)) for job in jobs if is_video(job.source))

    tally = Tally()
    for job, outcome in outcomes():
        if isinstance(outcome, Exception):
            tally.failures.append(f"{job.source}: {outcome}")
        else:
            tally.jobs[outcome].append(job)
    return tally


def _shared_fields(jobs: list[Job], engine: Engine) -> dict[Path, np.ndarray | None]:
    folders = defaultdict(list)
    for job in jobs:
        folders[job.source.parent].append(job.source)
    return {folder: shared_field(paths, engine) for folder, paths in folders.items()}
