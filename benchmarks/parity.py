"""The fast path's quality beside plain torch's, on a dive's test pictures at 256x256."""

from pathlib import Path

import numpy as np
import typer

from benchmarks.measuring import header, row
from mixrformer import Enhancer
from mixrformer.enhancing.torch_runner import TorchRunner
from mixrformer.evaluation.metrics import psnr
from mixrformer.evaluation.sets import folder_pairs
from mixrformer.evaluation.viewing import Viewing
from mixrformer.parallel import cores


def main(model: Path, dive: Path) -> None:
    fast, dive = Enhancer.load(model), dive.resolve()
    plain, scores = TorchRunner(fast.model, "cpu"), []
    for pair in folder_pairs(dive, cores()):
        view = Viewing(256, square=256).view(dive.parent, pair)
        scores.append(
            [psnr(view.scored(r), view.reference) for r in (fast(view.raw), plain(view.raw, 1))]
        )
    header("Pictures", "Fast path (dB)", "Plain torch (dB)")
    row(len(scores), *(f"{mean:.4f}" for mean in np.mean(scores, 0)))


if __name__ == "__main__":
    typer.run(main)
