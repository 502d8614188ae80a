"""Results whose originals were renamed or removed."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from mixrformer.enhancing.jobs import Job
from mixrformer.files import remove_empty_folders, walk
from mixrformer.pictures.kinds import is_photo, is_video
from mixrformer.pictures.records import (
    DIGEST_LENGTH,
    Record,
    is_intact,
    is_resized,
    place_digest,
    record_in,
)


def follow_renames(folder: Path, jobs: Sequence[Job], others: Iterable[Path] = ()) -> list[str]:
    """Move each result in `folder` to where its original now wants it. Jobs have their hashes.

    Returns a line on each orphan, a picture that no job accounts for and that is not one of the
    `others`. An edit stays where it is.
    """
    targets = {*others, *(job.target for job in jobs)}
    vacant = {
        (job.source_hash[:DIGEST_LENGTH], job.target.suffix.lower()): job
        for job in jobs
        if job.source_hash and not job.target.exists()
    }
    orphans = []
    for path in list(walk(folder)):
        if path in targets or not (is_photo(path) or is_video(path)):
            continue
        record = record_in(path)
        job = vacant.get((record.source, path.suffix.lower())) if record else None
        if record and job and not job.target.exists() and _should_follow(path, record, job):
            job.target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(job.target)
            remove_empty_folders(path.parent, folder)
        else:
            ours = record and not is_resized(path, record)
            caution = "" if ours else ", and it may hold your own work"
            orphans.append(
                f"{path} is an orphan: no original in use has a result of that name{caution}"
            )
    return orphans


def _should_follow(path: Path, record: Record, job: Job) -> bool:
    """Not if it is the result that a person has moved, or if they may have edited it."""
    if record.source_path == place_digest(job.source):
        # The original lies where it did, so only a link on the way to it can have been renamed.
        alike = (path.name, len(path.parts)) == (job.target.name, len(job.target.parts))
        if not alike or job.source == job.source.resolve():
            return False
    return is_intact(path, record) if record.seal else path.name == job.target.name
