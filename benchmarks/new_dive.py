"""A second dive in other water and another taste, graded as a user would: from to-grade/.

    python -m benchmarks.new_dive DATA FIRST.pp3 SECOND.pp3...

DATA holds survey/transect and ruie/. Five of the transect's first twelve photos are graded with
FIRST, and its last four are a stretch that shares no seabed with them. It needs rawtherapee-cli.
"""

import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import typer

from benchmarks.grading import grade, new_dive
from benchmarks.making import new_workspace
from benchmarks.measuring import MIXRFORMER, header, row, run
from mixrformer import Enhancer
from mixrformer.evaluation.metrics import psnr
from mixrformer.pictures.reading import read_picture


def graded_dive(dive: Path, raws: Iterable[Path], profile: Path) -> Path:
    grade(new_dive(dive, {raw.stem: raw for raw in raws}), [profile], lambda _raw: "")
    return dive


def hand_in(truth: Path, root: Path, names: Iterable[str]) -> None:
    (folder := root / "data" / truth.name / "reference").mkdir()
    for name in names:
        shutil.copy(truth / "reference" / f"{name}.tif", folder)


def score(truth: Path, root: Path, raws: Iterable[Path]) -> float:
    """With the look that Python picks for them, before a JPEG's own loss."""
    pictures = {raw.stem: read_picture(raw) for raw in raws}
    enhance = Enhancer.load(workspace=root).matching(pictures.values())
    grades = (read_picture(truth / "reference" / f"{name}.tif") for name in pictures)
    return float(np.mean([*map(psnr, map(enhance, pictures.values()), grades, strict=True)]))


def results(root: Path) -> list[bytes]:
    return [path.read_bytes() for path in sorted(root.glob("enhanced/transect/raw/*"))]


def main(data: Path, first: Path, seconds: list[Path], water: str = "green") -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch, transect = Path(folder), sorted((data / "survey/transect").iterdir())
        frames, start = sorted((data / "ruie" / water).iterdir()), new_workspace(scratch / "start")
        truth = graded_dive(scratch / "transect", transect, first)
        shutil.copytree(truth / "raw", start / "data/transect/raw")
        hand_in(truth, start, (transect[i].stem for i in (0, 3, 6, 9, 11)))
        new_dive(start / "data" / water, {frame.stem: frame for frame in frames})
        verdict = run(MIXRFORMER, "run", cwd=start)
        print(*re.findall("It scores.*", verdict))
        print(f"The held-out stretch scores {score(truth, start, transect[21:]):.1f} dB.\n")

        chosen = {path.stem for path in start.glob(f"to-grade/{water}/*")}
        ungraded = [frame for frame in frames if frame.stem not in chosen]
        header("Taste", "Grades", "Ungraded, before", "After", "First dive", "The verdict expects")
        for number, profile in enumerate(seconds):
            root = shutil.copytree(start, scratch / f"workspace-{number}", symlinks=True)
            truth = graded_dive(scratch / f"truth-{number}" / water, frames, profile)
            hand_in(truth, root, chosen)
            verdict = run(MIXRFORMER, "run", cwd=root)
            scores = (f"{score(truth, each, ungraded):.1f}" for each in (start, root))
            kept = "same bytes" if results(root) == results(start) else "changed"
            row(profile.stem, len(chosen), *scores, kept, *re.findall("expect (.*) dB", verdict))


if __name__ == "__main__":
    typer.run(main)
