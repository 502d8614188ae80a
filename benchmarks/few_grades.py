"""Train on each dive that `benchmarks.grading` made, as a user would, and score it at full size.

python -m benchmarks.few_grades OUT/*/exports-5 OUT/*/quarters-25
"""

import json
import shutil
import tempfile
import time
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.making import new_workspace
from benchmarks.measuring import MIXRFORMER, header, row, run
from mixrformer import Enhancer
from mixrformer.evaluation.metrics import psnr
from mixrformer.pictures.reading import read_picture


def scores(dive: Path, method) -> dict[str, float]:
    """On the look's test pictures that the dive does not hold."""
    test = dive.with_name("test")
    raws = [raw for raw in sorted(test.glob("raw/*")) if not (dive / "raw" / raw.name).exists()]
    return {
        raw.stem: psnr(method(raw), read_picture(test / "reference" / f"{raw.stem}.tif"))
        for raw in raws
    }


def measure(dive: Path, keep: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = new_workspace(Path(scratch))
        shutil.copytree(dive, root / "data/dive")
        start = time.time()
        run(MIXRFORMER, "run", cwd=root)
        first = min(path.stat().st_mtime for path in root.glob("enhanced/dive/raw/*")) - start
        metrics = json.loads((root / "reports/metrics.json").read_text())
        enhancer = Enhancer.load(metrics.get("version") or "starter", workspace=root)
    found = scores(dive, lambda raw: enhancer(read_picture(raw)))
    camera = [score for name, score in found.items() if name.startswith("camera")]
    arch = vars(enhancer.model.arch)
    parts = [part for part in ("look", "network", "detail") if arch.get(part)]
    means = [f"{np.mean(values):.1f}" if values else "" for values in ([*found.values()], camera)]
    verdict = f"{metrics['verdict']}, {metrics.get('test_psnr', np.nan):.1f}"
    row(dive.parent.name, dive.name, *means, verdict, ", ".join(parts), f"{first:.0f} s")
    if (plain := dive.with_name("plain")).exists():
        found = scores(dive, lambda raw: read_picture(plain / "reference" / f"{raw.stem}.tif"))
        row(dive.parent.name, "the editor's colours alone", f"{np.mean([*found.values()]):.1f}")
    if keep:
        enhancer.model.save(keep / f"{dive.parent.name}-{dive.name}.safetensors")


def main(
    dives: list[Path],
    keep: Annotated[Path | None, typer.Option(help="A folder for the models.")] = None,
) -> None:
    header("Look", "Dive", "PSNR", "On the camera's", "Gate, its PSNR", "Parts", "First result")
    for dive in dives:
        measure(dive.resolve(), keep)


if __name__ == "__main__":
    typer.run(main)
