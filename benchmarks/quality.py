"""Train on one dive, as a user would, and score the result at 256x256."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated
from unittest import mock

import pandas as pd
import typer

from benchmarks.making import new_workspace
from benchmarks.measuring import MIXRFORMER, header, paired_gain, row, run
from mixrformer.model.stored import STARTER
from mixrformer.registry.runs import recent_runs
from mixrformer.registry.store import Store
from mixrformer.workspace import Workspace


def training_seconds(root: Path) -> float:
    """From the run's start to its last validation."""
    store = Store(Workspace.around(root))
    (found,) = recent_runs(store)
    points = store.client.get_metric_history(found.info.run_id, "loss")
    return (max(point.timestamp for point in points) - found.info.start_time) / 1000


@contextmanager
def shipping(starter: Path | None) -> Iterator[None]:
    """Commands run a copy of the package, which has that starter in place of its own."""
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ):
        if starter:
            shutil.copytree(STARTER.parents[1], Path(folder, "mixrformer"))
            shutil.copyfile(starter, Path(folder, STARTER.relative_to(STARTER.parents[2])))
            os.environ["PYTHONPATH"] = folder
        yield


def main(
    dive: Path,
    recipe: str = "quick",
    seeds: int = 3,
    steps: int | None = None,
    starter: Annotated[Path | None, typer.Option(help="Start from this, not from scratch.")] = None,
    peer: Annotated[Path | None, typer.Option(help="A CSV of a peer's picture and psnr.")] = None,
    keep: Annotated[Path | None, typer.Option(help="Write the first seed's model here.")] = None,
) -> None:
    # With a test.txt, all of its pictures count; without one, the pipeline's test split.
    scored = [dive.resolve()] if (dive / "test.txt").exists() else []
    header("Seed", "PSNR", "SSIM", "Input", "Stretch", "Pictures", "Training", "Whole run", "Gate")
    results, start_from = [], "starter" if starter else "scratch"
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as scratch, shipping(starter):
            settings = {"recipe": recipe, "seed": seed, "steps": steps, "start_from": start_from}
            root = new_workspace(Path(scratch), **settings)
            shutil.copytree(dive, root / "data" / dive.name, copy_function=shutil.copyfile)
            start = time.perf_counter()
            verdict = (
                "promoted" if "was promoted" in run(MIXRFORMER, "run", cwd=root) else "rejected"
            )
            whole = time.perf_counter() - start
            run(MIXRFORMER, "evaluate", *scored, "--model", 1, "--size", 256, "-o", "out", cwd=root)
            table = pd.read_csv(root / "out/pictures.csv")
            methods = table.groupby("method", sort=False)
            over_pictures = methods[["psnr", "ssim"]].mean().assign(pictures=methods.size())
            ours, unchanged, stretch = over_pictures.itertuples()
            scores = f"{ours.psnr:.2f}", f"{ours.ssim:.3f}", f"{unchanged.psnr:.2f}"
            times = f"{training_seconds(root):.0f} s", f"{whole:.0f} s"
            row(seed, *scores, f"{stretch.psnr:.2f}", ours.pictures, *times, verdict)
            results.append(table[table.method == ours.Index])
            if keep and not seed:
                run(MIXRFORMER, "export", "--model", 1, "-o", keep.resolve(), cwd=root)
    by_picture = pd.concat(results).groupby("picture").psnr.mean()
    print(f"\nMean PSNR: {by_picture.mean():.2f} dB")
    if peer:
        theirs = pd.read_csv(peer, index_col="picture").psnr
        theirs = theirs[[Path(picture).name for picture in by_picture.index]]
        print(f"Less the peer's {theirs.mean():.2f}: {paired_gain(by_picture, theirs)} dB")


if __name__ == "__main__":
    typer.run(main)
