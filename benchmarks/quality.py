"""Train from scratch on one dive, as a user would, and score the result at 256x256."""

import shutil
import tempfile
import time
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from benchmarks.making import new_workspace
from benchmarks.measuring import MIXRFORMER, header, row, run
from mixrformer.registry.runs import recent_runs
from mixrformer.registry.store import Store
from mixrformer.workspace import Workspace


def training_seconds(root: Path) -> float:
    """From the run's start to its last validation."""
    store = Store(Workspace.around(root))
    (found,) = recent_runs(store)
    points = store.client.get_metric_history(found.info.run_id, "loss")
    return (max(point.timestamp for point in points) - found.info.start_time) / 1000


def main(
    dive: Path,
    recipe: str = "quick",
    seeds: int = 3,
    steps: int | None = None,
    start_from: str = "scratch",
    keep: Annotated[Path | None, typer.Option(help="Write the first seed's model here.")] = None,
) -> None:
    # With a test.txt, all of its pictures count; without one, the pipeline's test split.
    scored = [dive.resolve()] if (dive / "test.txt").exists() else []
    header("Seed", "PSNR", "SSIM", "Input", "Stretch", "Pictures", "Training", "Whole run", "Gate")
    means = []
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as scratch:
            settings = {"recipe": recipe, "seed": seed, "steps": steps, "start_from": start_from}
            root = new_workspace(Path(scratch), **settings)
            shutil.copytree(dive, root / "data" / dive.name, copy_function=shutil.copyfile)
            start = time.perf_counter()
            verdict = (
                "promoted" if "was promoted" in run(MIXRFORMER, "run", cwd=root) else "rejected"
            )
            whole = time.perf_counter() - start
            run(MIXRFORMER, "evaluate", *scored, "--model", 1, "--size", 256, "-o", "out", cwd=root)
            methods = pd.read_csv(root / "out/pictures.csv").groupby("method", sort=False)
            over_pictures = methods[["psnr", "ssim"]].mean().assign(pictures=methods.size())
            ours, unchanged, stretch = over_pictures.itertuples()
            scores = f"{ours.psnr:.2f}", f"{ours.ssim:.3f}", f"{unchanged.psnr:.2f}"
            times = f"{training_seconds(root):.0f} s", f"{whole:.0f} s"
            row(seed, *scores, f"{stretch.psnr:.2f}", ours.pictures, *times, verdict)
            means.append(ours.psnr)
            if keep and not seed:
                run(MIXRFORMER, "export", "--model", 1, "-o", keep.resolve(), cwd=root)
    print(f"\nMean PSNR: {sum(means) / seeds:.2f} dB")


if __name__ == "__main__":
    typer.run(main)
