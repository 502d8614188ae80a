"""A card of RAW and JPEG twins with five exports, from `init` to results, with each as the source.

    python -m benchmarks.raw_card DATA PROFILE.pp3 [--keep FOLDER]

The RAW files are DNGs made from the JPEGs of survey/transect, and camera/GOPR0024.GPR is the one
real RAW. RawTherapee makes the exports from the DNGs. It needs rawtherapee-cli and gpr_tools.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import typer
from PIL import Image

from benchmarks.grading import exported, grade
from benchmarks.making import new_workspace
from benchmarks.measuring import MIXRFORMER, cost, header, row, run, shown
from mixrformer.evaluation.metrics import psnr
from mixrformer.pictures.levels import to_uint8
from mixrformer.pictures.reading import read_picture
from tests.shooting import light_of, write_dng
from tests.workspaces import set_params

_GRADED, _HELD_OUT = (0, 3, 6, 9, 11), slice(21, None)
_BORDER = 4  # Pixels of a RAW file that RawTherapee leaves out.


def make_card(data: Path, card: Path) -> list[Path]:
    card.mkdir(parents=True)
    shutil.copyfile(data / "camera/GOPR0024.GPR", card / "GOPR0024.GPR")
    raws = []
    for photo in sorted((data / "survey/transect").iterdir()):
        shutil.copyfile(photo, card / photo.name)
        with Image.open(photo) as image:
            light = light_of(np.asarray(image))
            raws.append(write_dng(card / f"{photo.stem}.dng", light, image.getexif()))
    return raws


def grades_of(raws: list[Path], dive: Path, profile: Path, as_exports: bool) -> Path:
    (dive / "raw").mkdir(parents=True)
    for raw in raws:
        shutil.copy(raw, dive / "raw")
    grade(dive, [profile], exported(lambda _: "") if as_exports else lambda _: "", bits=16)
    return dive / "reference"


def score(results: Path, references: Path, ending: str) -> float:
    scores = []
    for reference in references.iterdir():
        (result,) = (
            p for p in results.glob(f"{reference.stem}.*") if p.name.lower().endswith(ending)
        )
        inner = read_picture(result)[_BORDER:-_BORDER, _BORDER:-_BORDER]
        scores.append(psnr(to_uint8(inner), to_uint8(read_picture(reference))))
    return float(np.mean(scores))


def main(data: Path, profile: Path, keep: Path | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep or Path(scratch)
        raws = make_card(data, folder / "card")
        exports = grades_of([raws[i] for i in _GRADED], folder / "five", profile, as_exports=True)
        held_out = grades_of(raws[_HELD_OUT], folder / "held out", profile, as_exports=False)
        header("Source", "First run", "Promoted", "Results", "GPR enhanced", "Held out, dB")
        for source, ending in ("raw", ".dng.tif"), ("jpeg", ".jpg"):
            root = new_workspace(folder / source)
            set_params(root, ingest={"source": source})
            shutil.copytree(folder / "card", root / "data/survey/raw")
            shutil.copytree(exports, root / "data/survey/reference")
            seconds, _ = cost(MIXRFORMER, "run", cwd=root)
            results = root / "enhanced/survey/raw"
            made = [path for path in results.iterdir() if ".graded." not in path.name]
            promoted = "champion" in run(MIXRFORMER, "models", cwd=root)
            row(
                source,
                shown(seconds),
                promoted,
                len(made),
                (results / "GOPR0024.GPR.tif").exists(),
                f"{score(results, held_out, ending):.1f}",
            )


if __name__ == "__main__":
    typer.run(main)
