"""Which files to enhance, and where each result goes without harming another file."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mixrformer.errors import UserError
from mixrformer.files import access_problem, real_path, walk
from mixrformer.pictures.kinds import is_camera_raw, is_photo, is_video
from mixrformer.text import folded


@dataclass(frozen=True)
class Job:
    source: Path
    target: Path
    problem: str | None = None
    """Why it cannot be done."""
    source_hash: str = ""
    """The SHA-256 of `source`, where it is known already."""


def job_for(source: Path, target: Path) -> Job:
    """Camera RAW cannot be written: its result is a TIFF, named after the whole RAW name."""
    return Job(source, target.with_name(target.name + ".tif") if is_camera_raw(source) else target)


def plan(paths: Sequence[Path], out: Path) -> list[Job]:
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file. Give a folder for the results.")
    jobs, results = [], out.resolve()
    for path in paths:
        if not path.exists():
            raise UserError(f"{path} does not exist.")
        if results == (path if path.is_dir() else path.parent).resolve():
            raise UserError(f"Results in {out} would replace the originals. Choose another folder.")
        if not path.is_dir():
            jobs.append(job_for(path, out / path.name))
            continue
        nested = results.is_relative_to(path.resolve())
        jobs += [
            replace(job_for(file, out / file.relative_to(path)), problem=problem)
            for file in walk(path)
            if ((problem := access_problem(file)) or is_photo(file) or is_video(file))
            and not (nested and real_path(file).is_relative_to(results))
        ]
    if not jobs:
        raise UserError(f"There are no photos or videos in {', '.join(map(str, paths))}.")
    return without_clashes(jobs)


def without_clashes(jobs: Sequence[Job]) -> list[Job]:
    """Names that differ only in case clash too: they do on most laptops' disks."""
    by_target: dict[str, dict[Path, Job]] = defaultdict(dict)
    for job in jobs:
        by_target[folded(str(job.target))].setdefault(real_path(job.source), job)
    planned = []
    for first, *others in (group.values() for group in by_target.values()):
        problem = f"its result would replace that of {first.source}; give it another output folder"
        planned += [first, *(replace(job, problem=problem) for job in others)]
    return planned
