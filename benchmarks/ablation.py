"""What each part of the paper, and each of our additions, is worth on validation pictures."""

import statistics
from concurrent.futures import ProcessPoolExecutor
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


def variants(vgg: str) -> dict[str, Recipe]:
    quick = RECIPES["quick"]

    def network(**changes: Any) -> Recipe:
        return replace(quick, arch=replace(quick.arch, **changes))

    side = round((quick.arch.window[0] * quick.arch.window[1]) ** 0.5)
    return {
        "`quick`": quick,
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
        "With a tint": replace(quick, tint=0.05),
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
    steps: int = 200,
    seeds: int = 2,
    vgg: str = "timm/vgg19.tv_in1k",
    processes: int = cores(),
    only: Annotated[str, typer.Option(help="Just the rows with this in their name.")] = "",
) -> None:
    data = sets.load(dive, validation_fraction=0.25)
    chosen = {name: recipe for name, recipe in variants(vgg).items() if only in name}
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
        pending = {
            name: [
                pool.submit(
                    validated,
                    TrainingJob(replace(recipe, steps=steps), seed, data.train, data.validation),
                )
                # VGG costs many times the network itself.
                for seed in range(1 if recipe.perceptual_weights else seeds)
            ]
            for name, recipe in chosen.items()
        }
        print(f"{len(data.train)} pairs, {steps} steps, {len(data.validation)} for validation.\n")
        header("Variant", "PSNR (dB)", "Change", "Seeds")
        first = None
        for name, futures in pending.items():
            scores = [future.result() for future in futures]
            mean = statistics.mean(scores)
            first = first or mean
            row(name, f"{mean:.2f}", f"{mean - first:+.2f}", ", ".join(f"{s:.2f}" for s in scores))


if __name__ == "__main__":
    typer.run(main)
