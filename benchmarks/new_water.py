"""How a model does in water that it never saw: as it is, with 40 pairs, and with no pairs."""

import statistics
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer

from benchmarks import sets
from benchmarks.measuring import header, row
from mixrformer.data.fingerprints import THUMBNAIL, fingerprint, has_twin, stack
from mixrformer.evaluation.baselines import BASELINES, stretch
from mixrformer.evaluation.metrics import psnr
from mixrformer.model.stored import StoredModel
from mixrformer.params import PairParams
from mixrformer.pictures.levels import resize
from mixrformer.training.batches import Batches
from mixrformer.training.grids import grids_of
from mixrformer.training.loop import TrainingJob, train
from mixrformer.training.recipes import RECIPES
from mixrformer.training.trainer import Trainer

CPU, QUICK = torch.device("cpu"), RECIPES["quick"]
Weights = dict[str, torch.Tensor]


def weights_of(model: StoredModel) -> Weights:
    return {name: torch.tensor(value) for name, value in model.weights.items()}


def scored(weights: Weights, pairs: torch.Tensor) -> float:
    trainer = Trainer(QUICK, 0, CPU)
    trainer.start_from(weights)
    return float(trainer.psnr(pairs).mean())


def pictures_of(grids: torch.Tensor) -> np.ndarray:
    """(N, 2, side, side, 3) uint8: each raw picture and its reference."""
    return np.stack(np.split((255 * grids[..., :6].float()).round().byte().numpy(), 2, -1), 1)


def unseen(pairs: torch.Tensor, model: StoredModel) -> torch.Tensor:
    prints = stack([fingerprint(resize(raw, (THUMBNAIL,) * 2)) for raw, _ in pictures_of(pairs)])
    return pairs[~has_twin(prints, model.seen, PairParams().duplicate_similarity)]


def everything(data: sets.Splits) -> torch.Tensor:
    return torch.cat([data.train, data.validation, data.test])


def with_full_contrast(pairs: torch.Tensor) -> torch.Tensor:
    return grids_of([(raw, stretch(reference)) for raw, reference in pictures_of(pairs)])


app = typer.Typer()
Model = Annotated[Path, typer.Argument(help="A model that was not trained on the set.")]


@app.command()
def full_contrast(model: Model, dive: Path) -> None:
    """Against the set's references, with their levels stretched to the full range."""
    stored = StoredModel.load(model)
    pairs = with_full_contrast(unseen(everything(sets.load(dive)), stored))
    header("Pictures", "Model", *BASELINES)
    means = [
        np.mean([psnr(f(raw), graded) for raw, graded in pictures_of(pairs)])
        for f in BASELINES.values()
    ]
    ours = scored(weights_of(stored), pairs)
    row(len(pairs), *(f"{score:.2f}" for score in (ours, *means)))


@app.command()
def forty_pairs(
    model: Model,
    dive: Path,
    seeds: int = 3,
    stretched: Annotated[bool, typer.Option(help="Give the references full contrast.")] = False,
) -> None:
    """Train on 36 pairs and validate on 4, from the model and from scratch; score the rest."""
    stored = StoredModel.load(model)
    pairs = unseen(everything(sets.load(dive)), stored)
    pairs = with_full_contrast(pairs) if stretched else pairs
    header("Start", f"PSNR on the other {len(pairs) - 40}", "Seeds")
    for name, start in (("Scratch", None), ("Pre-trained", weights_of(stored))):
        task = TrainingJob(QUICK.sized(40, bool(start)), 0, pairs[:36], pairs[36:40], start)
        results = (train(replace(task, seed=seed), CPU).best for seed in range(seeds))
        scores = [scored(weights, pairs[40:]) for weights in results]
        row(name, f"{statistics.mean(scores):.2f}", ", ".join(f"{score:.2f}" for score in scores))


@app.command()
def no_pairs(model: Model, known: Path, dive: Path, steps: int = 300) -> None:
    """Fine-tune on known references put in the new dive's water. Its own references stay hidden."""
    stored, old = StoredModel.load(model), sets.load(known)
    new = unseen(everything(sets.load(dive)), stored)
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
        row(name, f"{scored(weights, new):.2f}", f"{scored(weights, old.validation):.2f}")


if __name__ == "__main__":
    app()
