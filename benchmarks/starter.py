"""Make the starter model: restyle published references to full contrast, and run the pipeline."""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image

from benchmarks.making import new_workspace
from benchmarks.measuring import MIXRFORMER, run
from mixrformer.data.layout import RAW, REFERENCE, place_of
from mixrformer.files import walk
from mixrformer.pictures.kinds import is_photo
from mixrformer.pictures.levels import from_unit, to_unit
from mixrformer.pictures.reading import read_picture

SETTINGS = {"start_from": "scratch", "steps": 1200, "varied_water": 0.3}
_SHARE = 0.8  # Of the way to the full range: all of it tints sand pink.
_MIN_RANGE = 0.5  # A reference's nearly absent channel is not stretched into a cast.
_MAX_PAIRS = {"euvp-dark": 150}  # Its inputs are synthetic, and would outnumber all the rest.


def full_contrast(reference: np.ndarray) -> np.ndarray:
    unit = to_unit(reference)
    low, high = np.percentile(unit, [0.5, 99.5], axis=(0, 1))
    stretched = ((unit - low) / np.maximum(high - low, _MIN_RANGE)).clip(0, 1)
    return from_unit(unit + _SHARE * (stretched - unit), np.uint8)


def restyled(source: Path, dive: Path) -> None:
    """Only a set's own test.txt holds pictures out; the pipeline holds out their twins too."""
    files: dict[str, dict[str, Path]] = {RAW: {}, REFERENCE: {}}
    for path in filter(is_photo, walk(source)):
        files[place_of(path.relative_to(source.parent).as_posix()).role][path.name] = path
    for role in files:
        (dive / role).mkdir(parents=True)
    names = sorted(files[REFERENCE])
    for name in names[:: -(-len(names) // _MAX_PAIRS.get(source.name, len(names)))]:
        shutil.copyfile(files[RAW][name], dive / RAW / name)
        graded = Image.fromarray(full_contrast(read_picture(files[REFERENCE][name])))
        graded.save((dive / REFERENCE / name).with_suffix(".png"), compress_level=1)
    listed = source / "test.txt"
    (dive / "test.txt").write_bytes(listed.read_bytes() if listed.exists() else b"")


def main(
    sets: Annotated[list[Path], typer.Argument(help="One of them must have a test.txt.")],
    out: Annotated[Path, typer.Option("--out", "-o")],
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = new_workspace(Path(scratch), **SETTINGS)
        for source in sets:
            restyled(source.resolve(), root / "data" / source.name)
        print(run(MIXRFORMER, "run", cwd=root))
        print(run(MIXRFORMER, "export", "--model", 1, "-o", out.resolve(), cwd=root))


if __name__ == "__main__":
    typer.run(main)
