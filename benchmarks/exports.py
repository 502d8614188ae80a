"""Pairing and registering exports of real survey photos, against their known geometry.

    python -m benchmarks.exports DATA --looks FOLDER

DATA holds survey/transect and camera/202*.JPG, and FOLDER RawTherapee's profiles. It needs
rawtherapee-cli. Where RawTherapee changes the geometry, the truth is what the same settings make of
a picture whose colours are its coordinates.
"""

import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import tifffile
import typer
from PIL import Image

from benchmarks.measuring import header, row, run
from mixrformer.data.cache import Cache
from mixrformer.data.ingest.pictures import ingest
from mixrformer.data.inventory import Inventory
from mixrformer.data.pairing.alignment import Alignment
from mixrformer.data.pairing.pairs import pair
from mixrformer.data.validation.validate import validate
from mixrformer.params import Params
from tests.exporting import Geometry, errors, retouched

_RAMP = 12_000, 40_000  # The first level and the span of the coordinates, clear of black and white.


@dataclass(frozen=True)
class Export:
    raw: Path
    file: Path
    sources: np.ndarray
    """As `Geometry.sources` gives them."""


def develop(source: Path, target: Path, *profiles: Path | str) -> Path:
    """A profile is a file, or its text."""
    arguments: list[object] = []
    for number, profile in enumerate(profiles):
        if isinstance(profile, str):
            (file := target.with_name(f".{number}.pp3")).write_text(profile)
            profile = file
        arguments += ["-p", profile]
    kind = ["-t", "-b16"] if target.suffix == ".tif" else ["-j92"]
    run("rawtherapee-cli", "-q", "-o", target, *arguments, *kind, "-Y", "-c", source)
    return target


def by_rawtherapee(raw: Path, look: Path, file: Path, rng: np.random.Generator) -> Export:
    width, height = Image.open(raw).size
    w, h = (round(side * rng.uniform(0.7, 1)) for side in (width, height))
    geometry = (
        f"[Crop]\nEnabled=true\nFixedRatio=false\nW={w}\nH={h}\n"
        f"X={rng.integers(width - w + 1)}\nY={rng.integers(height - h + 1)}\n"
        f"[Rotation]\nDegree={rng.uniform(-5, 5):.2f}\n"
        f"[Distortion]\nAmount={rng.choice([0, 1]) * rng.uniform(-0.25, 0.1):.3f}\n"
        "[Common Properties for Transformations]\nAutoFill=true\n"
    )
    space = rng.choice(["RTv4_Large", "RTv4_Medium"])  # ProPhoto's and Adobe RGB's primaries.
    detail = [look.with_name("detail.pp3")] if rng.random() < 0.3 else []
    develop(raw, file, look, *detail, geometry + f"[Color Management]\nOutputProfile={space}\n")

    return Export(raw, file, moved_coordinates(height, width, geometry, file.parent))


def moved_coordinates(height: int, width: int, geometry: str, folder: Path) -> np.ndarray:
    y, x = np.indices((height, width), np.float32)
    ramps = np.dstack([x / width, y / height, 0 * x + 0.5]) * _RAMP[1] + _RAMP[0]
    tifffile.imwrite(chart := folder / ".chart.tif", ramps.round().astype(np.uint16))
    # Colour management bends the levels a little. The chart as it comes back unmoved says how.
    still, moved = (
        tifffile.imread(develop(chart, folder / ".moved.tif", profile))
        for profile in ("[Rotation]\nDegree=0\n", geometry)
    )
    levels = still[..., 0].mean(0), still[..., 1].mean(1)
    places = [np.interp(moved[..., i], levels[i], np.arange(len(levels[i]))) for i in (0, 1)]
    return cv2.blur(np.dstack(places).astype(np.float32), (3, 3))


def by_formula(raw: Path, look: Path, file: Path, rng: np.random.Generator) -> Export:
    """What RawTherapee's sliders do not do: a fisheye, tight crops, flips and local edits."""
    crop = rng.uniform(0.45, 1)
    geometry = Geometry(
        fisheye=rng.choice([0, 1]) * rng.uniform(0.5, 1),
        degrees=rng.uniform(-12, 12),
        crop=crop,
        offset=tuple(rng.uniform(-0.4, 0.4, 2) * (1 - crop)),
        scale=rng.choice([1, 0.75, 0.4]),
        mirror=bool(rng.integers(2)),
        quarters=int(rng.integers(4)),
    )
    graded = np.asarray(Image.open(develop(raw, file.with_name(".graded.jpg"), look)))
    pixels = retouched(geometry.export(graded), int(rng.integers(1000)))
    Image.fromarray(pixels).save(file := file.with_suffix(".jpg"), quality=90)
    return Export(raw, file, geometry.sources(*graded.shape[:2]))


def judged(dive: Path, exports: list[Export], threads: int) -> Iterator[object]:
    """The cells of a row. An export whose raw picture is not in the dive must stay unused."""
    with tempfile.TemporaryDirectory() as scratch, Cache(Path(scratch, "cache")) as cache:
        pictures = ingest(Inventory.take(dive.parent, within=dive), cache, threads)
        start = time.perf_counter()
        rows = pair(pictures, dive.parent, cache, Params().pair.min_match, threads)
        seconds = time.perf_counter() - start
    used = [r for r in validate(pictures, rows, [], Params()).rows if r.split and not r.problem]
    by_name = {Path(str(found.reference)).name: found for found in used}
    wrong, worst, left_out = 0, [], []
    for export in exports:
        if found := by_name.get(export.file.name):
            if Path(str(found.raw)).name != export.raw.name:
                wrong += 1
                continue
            missed = errors(Alignment.of(found), export.sources, found.height, found.width)
            worst.append(np.nanmax(missed))
            left_out.append(np.isnan(missed).mean())
    yield from (len(exports), len(worst), sum(error < 1 for error in worst), wrong)
    yield f"{np.median(worst):.2f}, {max(worst):.2f}" if worst else ""
    yield f"{max(left_out):.1%}" if worst else ""
    yield f"{seconds:.1f} s"


def new_dive(folder: Path, raws: list[Path]) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    for role in ("raw", "reference"):
        (folder / role).mkdir(parents=True)
    for raw in raws:
        shutil.copy(raw, folder / "raw")
    return folder


def enlarged(raws: list[Path], folder: Path) -> list[Path]:
    """Back at 27 megapixels, for the timing: their detail is still that of a quarter."""
    for raw in raws:
        with Image.open(raw) as image:
            large = image.resize((4 * image.width, 4 * image.height))
            large.save(folder / raw.name, quality=92, exif=image.getexif())
    return [folder / raw.name for raw in raws]


def main(
    data: Path,
    looks: Annotated[
        Path, typer.Option(help="The folder with auto-balance, pasted and detail.pp3.")
    ],
    seed: int = 100,
    threads: int = 2,
    large: Annotated[bool, typer.Option(help="Include the 27-megapixel photos.")] = True,
) -> None:
    rng = np.random.default_rng(seed)
    transect = sorted((data / "survey/transect").iterdir())
    profiles = [looks.resolve() / name for name in ("auto-balance.pp3", "pasted.pp3")]
    columns = "Paired", "Within a pixel", "Wrong raw", "Worst error: median, most"
    header("Exports", "Number", *columns, "Most left out", "Pair stage")
    with tempfile.TemporaryDirectory() as scratch:
        dive = Path(scratch, "data/dive")

        def exported(make, raws: list[Path], names: list[str]) -> list[Export]:
            files = [dive / "reference" / f"{name}.tif" for name in names]
            both = zip(raws, files, strict=True)
            return [make(raw, profiles[i % 2], file, rng) for i, (raw, file) in enumerate(both)]

        def numbered(raws: list[Path]) -> list[str]:
            return [f"export-{number}" for number in rng.permutation(len(raws))]

        new_dive(dive, transect)
        exports = exported(by_rawtherapee, transect, numbered(transect))
        row("Transect, by RawTherapee, renamed", *judged(dive, exports, threads))
        new_dive(dive, transect)
        exports = exported(by_formula, transect, [raw.stem for raw in transect[1:] + transect[:1]])
        row("Transect, by formula, no EXIF, a neighbour's name", *judged(dive, exports, threads))
        for export in exports[::2]:
            (dive / "raw" / export.raw.name).unlink()
        for export in exports[1::2]:
            export.file.unlink()
        row("The same, without their raw pictures", *judged(dive, exports[::2], threads))
        if not large:
            return
        photos = sorted(data.glob("camera/202*.JPG"))
        for title, make in (("RawTherapee", by_rawtherapee), ("formula", by_formula)):
            new_dive(dive, photos + transect)
            exports = exported(make, photos, numbered(photos))
            row(f"27 MP, by {title}, renamed", *judged(dive, exports, threads))
        raws = enlarged(transect, Path(scratch))
        new_dive(dive, raws)
        exports = exported(by_rawtherapee, raws[::6], numbered(raws[::6]))
        row("Transect enlarged to 27 MP, by RawTherapee", *judged(dive, exports, threads))
        for export in exports:
            tifffile.imwrite(export.file, tifffile.imread(export.file))
        row("The same, without EXIF", *judged(dive, exports, threads))


if __name__ == "__main__":
    typer.run(main)
