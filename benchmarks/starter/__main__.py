"""Make a starter model, from simulated pairs and from published sets."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks import sets
from benchmarks.starter.pairs import training_grids
from benchmarks.starter.sources import load_published
from mixrformer import __version__
from mixrformer.data.drift import stack_waters, water_of
from mixrformer.model.devices import choose_device
from mixrformer.model.export import with_graph
from mixrformer.model.stored import StoredModel
from mixrformer.training.loop import TrainingJob, train
from mixrformer.training.recipes import RECIPES

RECIPE = replace(RECIPES["quick"], tint=0.02, varied_water=0, range_penalty=3)
_PAIRS_PER_STEP = 2  # So each is seen eight times.
_VALIDATION_PAIRS = 100


def main(
    out: Annotated[Path, typer.Option("--out", "-o")],
    folders: Annotated[list[Path] | None, typer.Argument(help="Published sets, or none.")] = None,
    steps: int = 6000,
    seed: int = 0,
    device: str = "auto",
) -> None:
    recipe, published = replace(RECIPE, steps=steps), load_published(folders or [])
    grids = training_grids(published, _VALIDATION_PAIRS + _PAIRS_PER_STEP * steps, seed)
    job = TrainingJob(recipe, seed, grids[_VALIDATION_PAIRS:], grids[:_VALIDATION_PAIRS])
    progress = train(job, choose_device(device), report=lambda rows: print(rows[-1], flush=True))
    if progress.diverged:
        raise SystemExit("Training diverged. Try another seed.")

    raws = [raw for each in published for raw in each.pairs[:, 0]]
    waters = stack_waters([water_of(thumbnail) for thumbnail in sets.thumbnails(raws)])
    weights = {name: np.ascontiguousarray(value) for name, value in progress.best.items()}
    facts = {"recipe": asdict(recipe), "seed": seed, "code_version": __version__}
    with_graph(StoredModel(recipe.arch, weights, sets.fingerprints(raws), waters, facts)).save(out)


if __name__ == "__main__":
    typer.run(main)
