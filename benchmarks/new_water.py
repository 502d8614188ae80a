"""How a model does in water that it never saw: as it is, with 40 pairs, and with no pairs."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from benchmarks import sets
from benchmarks.measuring import header, paired_gain, row
from mixrformer.enhancing.engine import Engine
from mixrformer.evaluation.baselines import BASELINES, stretch
from mixrformer.evaluation.metrics import psnr
from mixrformer.model.stored import StoredModel
from mixrformer.training.batches import Batches
from mixrformer.training.grids import grids_of
from mixrformer.training.loop import TrainingJob, train
from mixrformer.training.recipes import RECIPES
from mixrformer.training.trainer import Trainer

CPU, QUICK = torch.device("cpu"), RECIPES["quick"]
Weights = dict[str, torch.Tensor]


def weights_of(model: StoredModel) -> Weights:
    return {name: torch.tensor(value) for name, value in model.weights.items()}


def new_to(model: StoredModel, dive: Path) -> np.ndarray:
    """All of the set's pairs that the model never saw."""
    data = sets.load(dive)
    return sets.unseen(sets.pictures_of(data.train, data.validation, data.test), model.seen)


def scores_of(weights: Weights, pairs: torch.Tensor) -> np.ndarray:
    trainer = Trainer(QUICK, 0, CPU)
    trainer.start_from(weights)
    return trainer.psnr(pairs).numpy()


app = typer.Typer()
Model = Annotated[Path, typer.Argument(help="A model that was not trained on the set.")]


@app.command()
def full_contrast(model: Model, dive: Path) -> None:
    """Against the set's references, with their levels stretched to the full range."""
    stored = StoredModel.load(model)
    pairs = [(raw, stretch(reference)) for raw, reference in new_to(stored, dive)]
    methods = {"model": Engine(stored), **BASELINES}
    scores = {name: [psnr(f(raw), graded) for raw, graded in pairs] for name, f in methods.items()}
    header("Pictures", *scores, "The model, less the stretch")
    means = (f"{np.mean(own):.2f}" for own in scores.values())
    row(len(pairs), *means, paired_gain(scores["model"], scores["stretch"]))


@app.command()
def forty_pairs(model: Model, dive: Path, seeds: int = 2) -> None:
    """Train on 36 pairs and validate on 4, from the model and from scratch; score the rest."""
    stored = StoredModel.load(model)
    pairs, scores = grids_of(new_to(stored, dive)), []
    for start in (None, weights_of(stored)):
        task = TrainingJob(QUICK.sized(40, bool(start)), 0, pairs[:36], pairs[36:40], start)
        results = (train(replace(task, seed=seed), CPU).best for seed in range(seeds))
        scores.append(np.mean([scores_of(weights, pairs[40:]) for weights in results], 0))
    header("Scored pairs", "From scratch", "From the model", "Gain")
    row(len(pairs) - 40, *(f"{own.mean():.2f}" for own in scores), paired_gain(*scores[::-1]))


@app.command()
def no_pairs(model: Model, known: Path, dive: Path, steps: int = 300) -> None:
    """Fine-tune on known references put in the new dive's water. Its own references stay hidden."""
    stored, old = StoredModel.load(model), sets.load(known)
    new = grids_of(new_to(stored, dive))
    waters = new[
        torch.randint(len(new), (len(old.train),), generator=torch.manual_seed(0)), ..., :3
    ]
    degraded = old.train.clone()
    for pair, water in zip(degraded, waters.float(), strict=True):
        # Attenuation and a veil in each channel, such that its mean and spread become the frame's.
        clean = pair[..., 3:6].float()
        passed = (water.std((0, 1)) / clean.std((0, 1))).clamp(max=1)
        veiled = (clean - clean.mean((0, 1))) * passed + water.mean((0, 1))
        pair[..., :3] = pair[..., 6:9] = veiled.clamp(0, 1)

    header("Model", "PSNR in the new water", "PSNR on the known validation pairs")
    results = {"As it is": (start := weights_of(stored))}
    recipe = replace(QUICK, steps=steps, learning_rate=QUICK.learning_rate / 4)
    for name, pairs in (
        ("Trained on, as a control", old.train),
        ("Adapted", torch.cat([old.train, degraded])),
    ):
        trainer, batches = Trainer(recipe, 0, CPU), Batches(pairs, recipe, 0, slice(None))
        trainer.start_from(start)
        for step in range(steps):  # No checkpoint is chosen: known validation would undo adapting.
            trainer.step(step, batches[step])
        results[name] = trainer.kept_weights()
    for name, weights in results.items():
        row(name, *(f"{scores_of(weights, pairs).mean():.2f}" for pairs in (new, old.validation)))


if __name__ == "__main__":
    app()
