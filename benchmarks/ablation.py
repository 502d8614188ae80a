"""What each part of the paper, and each of our additions, is worth on validation pictures."""

import statistics
import sys
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated, Any

import torch
import typer

from benchmarks import sets
from benchmarks.measuring import header, row
from mixrformer.parallel import cores
from mixrformer.training.loop import TrainingJob, train
from mixrformer.training.recipes import RECIPES, Recipe

_CLOSE = 0.3  # dB. Seeds differ by about this much.
_BASE, _WITH_VGG = "`quick`", ("VGG)", "`paper`")
_OUR_ADDITIONS = ("statistics", "slopes", "tone curve", "Muon", "averaged", "varied water")


def variants(vgg: str) -> dict[str, Recipe]:
    quick = RECIPES["quick"]

    def network(**changes: Any) -> Recipe:
        return replace(quick, arch=replace(quick.arch, **changes))

    side = round((quick.arch.window[0] * quick.arch.window[1]) ** 0.5)
    return {
        _BASE: quick,
        "Without wavelets (pixel shuffle)": network(wavelets=False),
        "Without the convolution branch": network(conv_branch=False),
        "Without the attention branch": network(attention_branch=False),
        f"Square windows ({side}x{side})": network(window=(side, side)),
        "Without the axial shift": network(shift=False),
        "An MLP for ConvGLU": network(conv_glu=False),
        "Without coarse skips": network(coarse_skips=False),
        "Without whole-picture statistics": network(statistics=False),
        "Without the slopes": network(slopes=False),
        "Without the tone curve": network(tone_curve=False),
        "AdamW alone, without Muon": replace(quick, muon=False),
        "Without averaged weights": replace(quick, averaged_weights=False),
        "Without varied water": replace(quick, varied_water=0),
        "The paper's loss without its VGG term (MSE)": replace(quick, paper_loss=True),
        "The paper's loss (MSE + VGG)": replace(quick, paper_loss=True, perceptual_weights=vgg),
        "`paper` without its VGG term": RECIPES["paper"],
        "`paper`": replace(RECIPES["paper"], perceptual_weights=vgg),
    }


def validated(task: TrainingJob) -> float:
    """At the last step, so that no choice of checkpoint flatters a noisy variant."""
    torch.set_num_threads(1)
    return train(task, torch.device("cpu")).history[-1]["validation_psnr"]


def main(
    dive: Path,
    steps: Annotated[int, typer.Option(help="By default, the length of `quick`.")] = 0,
    seeds: Annotated[int, typer.Option(help="For our additions that are close calls.")] = 2,
    vgg: Annotated[str, typer.Option(help="Weights for the rows with VGG, which are slow.")] = "",
    processes: int = cores(),
) -> None:
    data = sets.load(dive, validation_fraction=0.25)
    steps = steps or RECIPES["quick"].sized(len(data.train)).steps
    recipes = {name: r for name, r in variants(vgg).items() if vgg or not name.endswith(_WITH_VGG)}
    print(f"{len(data.train)} pairs, {steps} steps, {len(data.validation)} for validation.\n")
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:

        def begun(name: str, seed: int) -> Future[float]:
            recipe = replace(recipes[name], steps=steps)
            return pool.submit(validated, TrainingJob(recipe, seed, data.train, data.validation))

        runs = {name: [begun(name, 0)] for name in recipes}
        for name, (first,) in runs.items():
            print(f"{name}: {first.result():.2f}", file=sys.stderr, flush=True)
            ours = name == _BASE or any(addition in name for addition in _OUR_ADDITIONS)
            if ours and abs(first.result() - runs[_BASE][0].result()) < _CLOSE:
                runs[name] += [begun(name, seed) for seed in range(1, seeds)]
        scores = {name: [run.result() for run in own] for name, own in runs.items()}

    header("Variant", "PSNR (dB), by seed", "Change, for the same seeds")
    for name, own in scores.items():
        change = statistics.mean(own) - statistics.mean(scores[_BASE][: len(own)])
        row(name, ", ".join(f"{score:.2f}" for score in own), f"{change:+.2f}")


if __name__ == "__main__":
    typer.run(main)
