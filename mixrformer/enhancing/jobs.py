"""Which files to enhance, and where each result goes without harming another file."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from mixrformer.enhancing.outcomes import Entry, Outcome
from mixrformer.errors import UserError
from mixrformer.files import access_problem, walk
from mixrformer.pictures.containers import added_suffix
from mixrformer.pictures.kinds import (
    JPEG_SUFFIXES,
    READ_ONLY_SUFFIXES,
    TIFF_SUFFIXES,
    is_video,
    suffix_of,
    why_no_picture,
)
from mixrformer.pictures.records import record_in
from mixrformer.pictures.twins import Source, passed_over, twin_reason
from mixrformer.text import folded

Format = Literal["same", "jpeg", "tiff"]


@dataclass(frozen=True)
class Job:
    source: Path
    target: Path
    problem: str | None = None
    """Why it cannot be done."""
    source_hash: str = ""
    """The SHA-256 of `source`, where it is known already."""
    twin: Path | None = None
    """The RAW or JPEG of the same shot, which is passed over for this one."""


def ending_for(source: Path, format: Format = "same") -> str:
    """What a result in another format gains after its original's whole name. Else ""."""
    if is_video(source):
        return added_suffix(source)
    suffix = suffix_of(source)
    if format == "jpeg":
        return "" if suffix in JPEG_SUFFIXES else ".jpg"
    as_tiff = format == "tiff" or suffix in READ_ONLY_SUFFIXES
    return ".tif" if as_tiff and suffix not in TIFF_SUFFIXES else ""


def job_for(source: Path, target: Path, format: Format = "same") -> Job:
    return Job(source, target.with_name(target.name + ending_for(source, format)))


def listed(paths: Sequence[Path], out: Path) -> dict[Path, Path]:
    """Each of the files given or in the folders given, with its place in `out`."""
    if out.exists() and not out.is_dir():
        raise UserError(f"{out} is a file. Give a folder for the results.")
    places, results = {}, out.resolve()
    for path in paths:
        if not path.exists():
            raise UserError(f"{path} does not exist.")
        if results == (path if path.is_dir() else path.parent).resolve():
            raise UserError(f"Results in {out} would replace the originals. Choose another folder.")
        if not path.is_dir():
            places[path] = out / path.name
            continue
        nested = results.is_relative_to(path.resolve())
        for file in walk(path):
            if not (nested and file.resolve().is_relative_to(results)):
                places[file] = out / file.relative_to(path)
    return places


def plan(
    places: Mapping[Path, Path], format: Format, source: Source | Literal["both"]
) -> tuple[list[Job], list[Entry]]:
    """The jobs, and an entry for each of the `listed` files that needs none."""
    twins = {} if source == "both" else passed_over(places, source)
    twins = {file: twin for file, twin in twins.items() if not _is_a_result(twin)}
    spare = {twin: file for file, twin in twins.items()}
    jobs, others = [], []
    for file, place in places.items():
        if problem := access_problem(file):
            jobs.append(Job(file, place, problem))
        elif reason := why_no_picture(file):
            others.append(Entry(file, Outcome.NOT_A_PICTURE, reason=reason))
        elif file in twins:
            others.append(Entry(file, Outcome.A_TWIN, reason=twin_reason(file, "--source")))
        else:
            jobs.append(replace(job_for(file, place, format), twin=spare.get(file)))
    return without_clashes(jobs), others


def _is_a_result(file: Path) -> bool:
    with suppress(OSError):
        return bool(record_in(file))
    return False


def without_clashes(jobs: Sequence[Job]) -> list[Job]:
    """Names that differ only in case clash too: they do on most laptops' disks."""
    by_target: dict[str, dict[Path, Job]] = defaultdict(dict)
    for job in jobs:
        by_target[folded(str(job.target))].setdefault(job.source.resolve(), job)
    planned = []
    for first, *others in (group.values() for group in by_target.values()):
        problem = f"its result would replace that of {first.source}; give it another output folder"
        planned += [first, *(replace(job, problem=problem) for job in others)]
    return planned
