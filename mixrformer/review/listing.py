"""A dive's photos and videos, as its files and the latest run's reports tell of them.

No picture is opened, so a dive can be looked at before its first run, and however large it is.
"""

import csv
import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from mixrformer.data.layout import LOOSE, RAW, REFERENCE, place_of
from mixrformer.data.pairing.names import without_suffixes
from mixrformer.errors import UserError
from mixrformer.files import access_problem, is_system_file, walk
from mixrformer.pictures.containers import VIDEO_SUFFIXES
from mixrformer.pictures.kinds import JPEG_SUFFIXES, RAW_SUFFIXES, suffix_of, why_no_picture
from mixrformer.text import folded, printable
from mixrformer.workspace import Workspace

CORRECTIONS = "corrections"
"""The folder among a dive's references that holds the grades made here."""
_OF_PICTURES = "path", "captured_at", "problem", "unused"


@dataclass
class Shot:
    path: str
    """Relative to `data/`, as all paths here are."""
    video: bool = False
    captured_at: float | None = None
    problem: str | None = None
    export: str | None = None
    """The user's own grade of it."""
    corrected: bool = False
    doubt: float | None = None
    reason: str = ""
    """For the doubt."""


@dataclass
class Dive:
    name: str
    shots: list[Shot] = field(default_factory=list)
    """In the order of their capture; and before a first run, of their names."""
    exports: int = 0
    graded: int = 0
    """Shots that have an export or a correction."""
    has_results: bool = False
    new: int = 0
    """Photos, exports and corrections that no run has read yet."""
    flagged: bool = False
    problems: list[str] = field(default_factory=list)


def dive_names(data: Path) -> list[str]:
    if not data.is_dir():
        return []
    return sorted({dive for dive, _ in _top_level(data)}, key=folded)


def _top_level(data: Path) -> Iterator[tuple[str, Path]]:
    for path in data.iterdir():
        if not is_system_file(path.name) and path.name == printable(path.name):
            if not os.path.isfile(path):  # noqa: PTH113  (A link to an unplugged disk is a dive.)
                yield place_of(f"{path.name}/a").dive, path
            elif not why_no_picture(path):
                yield LOOSE, path


def inside(path: str) -> str:
    """`path` comes from a request, and must not lead out of `data/`."""
    parts = Path(path).parts
    if not parts or "\0" in path or Path(path).anchor or any(map(is_system_file, parts)):
        raise UserError(f"{path!r} is no picture of a dive.")
    return path


def file_in(data: Path, path: str) -> Path:
    if problem := access_problem(file := data / inside(path)):
        raise UserError(problem)
    return file


def correction_of(path: str) -> str:
    """Where the correction of this raw photo lies, if it has one."""
    place, raw = place_of(path), PurePosixPath(inside(path))
    top = "." if place.dive == LOOSE else raw.parts[0]
    name = raw.name if raw.suffix.lower() in JPEG_SUFFIXES else f"{raw.name}.jpg"
    return str(PurePosixPath(top, REFERENCE, CORRECTIONS, *place.folder, name))


def list_dive(workspace: Workspace, name: str) -> Dive:
    dive, files = Dive(name), _Files(workspace.data, name)
    dive.problems = files.problems
    known = {row["path"]: row for row in manifest_rows(workspace, "pictures", name, *_OF_PICTURES)}
    exports = _exports_by_raw(workspace, name, files)
    corrections = {path for path in files.references if _is_correction(path)}
    corrected_names = {path.rpartition("/")[2] for path in corrections}
    doubts = _doubts(workspace, name)
    for path, suffix in _without_twins(files.raws, workspace.params().ingest.source).items():
        row, file = known.get(path, {}), path.rpartition("/")[2]
        if row.get("unused"):
            continue
        shot = Shot(path, suffix in VIDEO_SUFFIXES, row.get("captured_at"), row.get("problem"))
        shot.export = exports.get(path)
        if file in corrected_names or f"{file}.jpg" in corrected_names:
            shot.corrected = correction_of(path) in corrections
        if doubt := next(filter(None, (doubts.get(path + e) for e in ("", ".jpg", ".tif"))), None):
            shot.doubt, shot.reason = float(doubt["doubt"]), doubt["reason"]
            dive.flagged = doubt["dive_flagged"] == "yes"
        dive.shots.append(shot)
        dive.new += not row and not shot.video
    dive.shots.sort(key=lambda s: (s.captured_at or math.inf, _in_counting_order(s.path)))
    dive.graded = sum(bool(shot.export or shot.corrected) for shot in dive.shots)
    dive.has_results = (workspace.enhanced / dive.name).is_dir()
    dive.exports = len(files.references) - len(corrections)
    dive.new += sum(p not in known and s not in VIDEO_SUFFIXES for p, s in files.references.items())
    return dive


def manifest_rows(workspace: Workspace, name: str, dive: str, *columns: str) -> list[Any]:
    """None while the manifest is missing, as it is before a run and during its stage."""
    with suppress(OSError, pa.ArrowException):
        file, wanted = workspace.manifest(name), [("dive", "=", dive)]
        return pq.read_table(file, columns=list(columns), filters=wanted).to_pylist()
    return []


def _exports_by_raw(workspace: Workspace, dive: str, files: _Files) -> dict[str, str]:
    """As the latest run paired them; and those that it has not met, by their names."""
    exports = {path for path in files.references if not _is_correction(path)}
    rows = manifest_rows(workspace, "pairs", dive, "raw", "reference")
    paired = {row["raw"]: row["reference"] for row in rows if row["reference"] in exports}
    named, new = {}, exports - {row["reference"] for row in rows}
    raws = {_stem(raw): raw for raw in files.raws} if new else {}
    for path in new:
        stems = _stem(path), *without_suffixes(_stem(path))
        if raw := next(filter(None, map(raws.get, stems)), None):
            named[raw] = path
    return named | paired


def _stem(path: str) -> str:
    return folded(path.rpartition("/")[2].rpartition(".")[0])


def _in_counting_order(path: str) -> str:
    """So that p99 comes before p100."""
    return re.sub(r"\d+", lambda number: number[0].zfill(12), path)


def _is_correction(reference: str) -> bool:
    return f"/{REFERENCE}/{CORRECTIONS}/" in f"/{reference}"


class _Files:
    """The pictures of a dive, each with the suffix that tells its kind."""

    def __init__(self, data: Path, dive: str) -> None:
        self.raws, self.references = dict[str, str](), dict[str, str]()
        self.problems: list[str] = []
        tops = [path for name, path in _top_level(data) if name == dive] if data.is_dir() else []
        if not tops:
            raise UserError(f"There is no dive {dive}.")
        sides, roles = {RAW: self.raws, REFERENCE: self.references}, dict[str, str]()
        for file in (file for top in sorted(tops) for file in walk(top)):
            path = file.as_posix()[len(data.as_posix()) + 1 :]
            if not why_no_picture(file):
                if (folder := path.rpartition("/")[0]) not in roles:
                    roles[folder] = place_of(path).role
                if path.isprintable() or path == printable(path):
                    sides.get(roles[folder], {})[path] = suffix_of(file)
            elif problem := access_problem(file):
                self.problems.append(f"data/{printable(path)}: {printable(problem)}")


def _without_twins(raws: dict[str, str], source: str) -> dict[str, str]:
    """By their names alone. A run looks closer, and marks twins in other folders as unused."""
    kept, dropped = (RAW_SUFFIXES, JPEG_SUFFIXES)[:: 1 if source == "raw" else -1]
    stems = {path.rpartition(".")[0] for path, suffix in raws.items() if suffix in kept}
    return {p: s for p, s in raws.items() if s not in dropped or p.rpartition(".")[0] not in stems}


def _doubts(workspace: Workspace, dive: str) -> dict[str, dict[str, str]]:
    """The rows of `doubt.csv`, by their results' paths in `enhanced/`."""
    with (
        suppress(OSError, ValueError, KeyError, csv.Error),
        workspace.report("doubt.csv").open(encoding="utf-8", newline="") as file,
    ):
        rows = (row for row in csv.DictReader(file) if row["dive"] in (dive, f"'{dive}"))
        return {row["result"].removeprefix("enhanced/"): row for row in rows}
    return {}
