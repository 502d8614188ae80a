"""Results whose originals were renamed or removed."""

from collections.abc import Sequence
from pathlib import Path

from mixrformer.enhancing.jobs import Job
from mixrformer.enhancing.records import DIGEST_LENGTH, Record, is_intact, place_digest, record_in
from mixrformer.files import remove_empty_folders, walk
from mixrformer.pictures.kinds import is_photo, is_video


def follow_renames(folder: Path, jobs: Sequence[Job]) -> list[Path]:
    """Move each result in `folder` to where its original now wants it. Jobs have their hashes.

    Returns the orphans: pictures that no job accounts for. An edited result stays where it is.
    """
    targets = {job.target for job in jobs}
    vacant = {
        (job.source_hash[:DIGEST_LENGTH], job.target.suffix.lower()): job
        for job in jobs
        if job.source_hash and not job.target.exists()
    }
    orphans = []
    for path in list(walk(folder)):
        if path in targets or not (is_photo(path) or is_video(path)):
            continue
        record = record_in(path) if vacant else None
        job = vacant.get((record.source, path.suffix.lower())) if record else None
        if record and job and not job.target.exists() and _should_follow(path, record, job):
            job.target.parent.mkdir(parents=True, exist_ok=True)
            path.rename(job.target)
            remove_empty_folders(path.parent, folder)
        else:
            orphans.append(path)
    return orphans


def _should_follow(path: Path, record: Record, job: Job) -> bool:
    """Not if it is the result that a person has moved, or if they may have edited it."""
    if record.source_path == place_digest(job.source):
        return False
    return is_intact(path, record) if record.seal else path.name == job.target.name
