"""The rows of the Parquet manifests. The same rows always give the same bytes."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, get_args

import pyarrow as pa
import pyarrow.parquet as pq

from mixrformer.errors import UserError
from mixrformer.files import written_whole

TRAIN, VALIDATION, TEST = SPLITS = ("train", "validation", "test")
GAP = "gap"
"""In place of a split, for a scene that shares seabed with a test scene."""
USE, SKIP = "use", "skip"


@dataclass(frozen=True)
class Picture:
    """A row of `pictures`. Paths are relative to `data/`."""

    path: str
    dive: str
    role: str
    """raw, reference, or other."""
    problem: str | None = None
    sha256: str | None = None
    file_bytes: int | None = None
    format: str | None = None
    height: int | None = None
    width: int | None = None
    bit_depth: int | None = None
    camera: str | None = None
    captured_at: float | None = None
    water_depth_m: float | None = None
    focal_length_mm: float | None = None
    exposure_s: float | None = None
    iso: float | None = None
    fingerprint: bytes | None = None
    water: bytes | None = None
    simulated: bool = False
    listed: bool | None = None
    """Whether the dive's test.txt names it; None where the dive has no such file."""
    graded_from: str | None = None
    """Its raw picture, for a video's frame or a correction, and where pairs.txt names one."""
    ruling: str | None = None
    """`USE` or `SKIP`, where the dive's pairs.txt says so."""
    unused: str | None = None
    """Why a file with no problem is not read: it is no picture, or its twin is the source."""
    started_from: str | None = None
    """For a reference that was made from a result: the id of that result's model."""
    correction: str | None = None
    """Names what a person changed in that result, and in its copies. None if they only approved."""

    @property
    def was_read(self) -> bool:
        return not (self.problem or self.unused)


@dataclass(frozen=True)
class Pair:
    """A row of `pairs` and of `valid`: a raw picture with its reference, or either alone."""

    dive: str
    raw: str | None
    reference: str | None
    problem: str | None = None
    raw_sha256: str | None = None
    reference_sha256: str | None = None
    height: int | None = None
    width: int | None = None
    reference_height: int | None = None
    reference_width: int | None = None
    fingerprint: bytes | None = None
    water: bytes | None = None
    simulated: bool = False
    match: float | None = None
    """This and the next three are as in `Likeness`."""
    difference: float | None = None
    contrast_gain: float | None = None
    cast_removed: float | None = None
    scene: str | None = None
    """This and the next two are filled in by `validate`."""
    split: str | None = None
    conflict: str | None = None
    """Why the splitting rules keep this pair from both training and scoring."""
    alignment: bytes | None = None
    """As `Alignment.of` reads it. None where the reference shows the raw picture's very frame."""
    overlaps: str = ""
    """The hashes of the other graded raw pictures that share seabed with this one, space apart."""
    layout: str = ""
    """JSON, with few grades: by those hashes, the 2x3 map from places here to places there."""
    captured_at: float | None = None
    """The raw picture's time, as in `Picture`."""
    agreement: float | None = None
    """This and the next are as in `Registration`. None for a pair that was not registered."""
    overhang: float | None = None
    raw_editor: str | None = None
    """The editor that saved the raw picture, where the reference is straight from a camera."""
    suspect: str | None = None
    """For a reference without a raw picture: the one that it most likely shows."""
    ruling: str | None = None
    """As in `Picture`, for either of the two."""
    late: bool = False
    """As in `Placement`."""
    started_from: str | None = None
    """This and the next are the reference's, as in `Picture`."""
    correction: str | None = None

    @property
    def only_approved(self) -> bool:
        """Its reference is a model's own result, so it teaches, and is no test of any model."""
        return bool(self.started_from and not self.correction)


@dataclass(frozen=True)
class Placement:
    """A row of `splits`: where a raw picture was put. Rows outlive their pictures."""

    sha256: str
    fingerprint: bytes
    camera: str | None
    captured_at: float | None
    scene: str
    split: str
    by_seabed: bool = False
    """False in the rows of releases up to 0.4.0, which did not look for overlap."""
    late: bool = False
    """It came after the splits were drawn, so it teaches, and tests by cross-validation alone."""


def unused_by_reason(pictures: Sequence[Picture]) -> dict[str, list[str]]:
    paths: dict[str, list[str]] = {}
    for picture in pictures:
        if picture.unused:
            paths.setdefault(picture.unused, []).append(picture.path)
    return paths


_TYPES = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    bytes: pa.binary(),
}


def as_table[Row: (Picture, Pair, Placement)](kind: type[Row], rows: Sequence[Row]) -> Any:
    columns = [(f.name, _TYPES[(get_args(f.type) or (f.type,))[0]]) for f in fields(kind)]
    return pa.Table.from_pylist([vars(row) for row in rows], pa.schema(columns))


def write_manifest[Row: (Picture, Pair, Placement)](
    path: Path, kind: type[Row], rows: Sequence[Row]
) -> None:
    with written_whole(path) as partial:
        pq.write_table(as_table(kind, rows), partial, write_page_checksum=True)


def read_manifest[Row: (Picture, Pair, Placement)](path: Path, kind: type[Row]) -> list[Row]:
    if not path.exists():
        raise UserError(f"{path} is missing. Make it with: mixrformer run")
    try:
        table = pq.ParquetFile(pa.BufferReader(path.read_bytes()), page_checksum_verification=True)
        rows = table.read().to_pylist()
    except pa.ArrowException, OSError, ValueError:
        raise UserError(f"{path} is damaged. Make it again with: mixrformer run") from None
    known = {field.name for field in fields(kind)}  # An earlier release's file may have others.
    return [kind(**{name: row[name] for name in known.intersection(row)}) for row in rows]
