"""Check every accelerator path against the CPU, and time it beside plain eager fp32.

It needs no data, and none of the pipeline's tools.
"""

import argparse
import sys
import time
from dataclasses import replace

import numpy as np
import torch

from mixrformer.data.demo.reef import simulate_pair
from mixrformer.enhancing.torch_runner import TorchRunner
from mixrformer.model.stored import StoredModel
from mixrformer.pictures.levels import resize
from mixrformer.training.batches import Batches
from mixrformer.training.grids import grids_of
from mixrformer.training.recipes import RECIPES, Recipe
from mixrformer.training.trainer import Trainer

CPU = torch.device("cpu")
_MAX_PSNR_GAP = 0.5  # Between two trainings that differ in rounding alone.


def trained(
    recipe: Recipe, pairs: torch.Tensor, device: torch.device, steps: int, plain: bool
) -> tuple[Trainer, float, float]:
    """The trainer, its PSNR, and pictures a second over the later half of the steps."""
    pairs = pairs.to(device)
    trainer, batches = Trainer(recipe, 0, device, plain), Batches(pairs, recipe, 0, slice(None))
    for half in (range(steps // 2), range(steps // 2, steps)):
        start = time.perf_counter()
        for step in half:
            terms = trainer.step(step, batches[step])
        next(iter(terms.values())).item()  # Waits for the device.
        rate = len(half) * batches.size / (time.perf_counter() - start)
    return trainer, float(trainer.psnr(pairs).mean()), rate


def main(device: torch.device, steps: int) -> int:
    scenes = [simulate_pair(np.random.default_rng(seed), 344) for seed in range(16)]
    pairs = grids_of([(raw[:256, :256], graded[:256, :256]) for raw, graded in scenes])
    frames = [resize(raw, (1080, 1920)) for raw, _ in scenes]
    print(
        "| Recipe | PSNR: CPU, plain, fast | Pictures/s: plain, fast | Ratio | Levels | 1080p/s |"
    )
    print("| --- " * 6 + "|")
    failures = 0
    for name, recipe in RECIPES.items():
        # Long enough to be compiled; only the start is run.
        recipe = replace(recipe, steps=100_000)
        _, expected, _ = trained(recipe, pairs, CPU, steps, plain=True)
        _, plain, plain_rate = trained(recipe, pairs, device, steps, plain=True)
        trainer, fast, fast_rate = trained(recipe, pairs, device, steps, plain=False)

        weights = {key: value.numpy() for key, value in trainer.kept_weights().items()}
        model = StoredModel(recipe.arch, weights, np.zeros(0), np.zeros(0))
        runner = TorchRunner(model, device.type)
        ours, theirs = runner(frames[0], 1), TorchRunner(model, "cpu")(frames[0], 1)
        assert ours is not None and theirs is not None
        levels = np.abs(ours.astype(int) - theirs).max()
        start, timed = time.perf_counter(), (frames * steps)[:steps]
        for frame in timed:
            runner(frame, 1)
        rate = len(timed) / (time.perf_counter() - start)

        print(
            f"| {name} | {expected:.2f}, {plain:.2f}, {fast:.2f} "
            f"| {plain_rate:.0f}, {fast_rate:.0f} "
            f"| {fast_rate / plain_rate:.1f} | {levels} | {rate:.1f} |"
        )
        close = all(abs(psnr - expected) < _MAX_PSNR_GAP for psnr in (plain, fast))
        failures += not close or levels > 1
    print(f"\n{failures} of {len(RECIPES)} recipes disagree with the CPU.")
    return bool(failures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", type=torch.device)
    parser.add_argument("--steps", default=60, type=int)
    sys.exit(main(**vars(parser.parse_args())))
