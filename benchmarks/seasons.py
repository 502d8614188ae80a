"""Seasons of candidates before the real gate, with simulated scores.

    python -m benchmarks.seasons

`two_seeds.csv` has the PSNR of two seeds of the quick recipe on 70 test scenes of LSUI.
`benchmarks.ruin` does the same for ungraded frames.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from benchmarks.measuring import header, row
from mixrformer.evaluation import gate
from mixrformer.evaluation.statistics import Estimate
from mixrformer.params import GateParams

SCORES = pd.read_csv(Path(__file__).with_name("two_seeds.csv"))
_GAINS = (SCORES.seed_1 - SCORES.seed_0).to_numpy()
_CENTRED = _GAINS - _GAINS.mean()
Noise = Callable[[np.random.Generator, int], np.ndarray]
NOISES: dict[str, Noise] = {  # Gains of mean zero.
    "real": lambda rng, n: rng.choice(_GAINS, n) * rng.choice([-1, 1], n),
    "real, with its tail of gains": lambda rng, n: rng.choice(_CENTRED, n),
    "real, with its tail of losses": lambda rng, n: -rng.choice(_CENTRED, n),
    "exponential losses": lambda rng, n: _GAINS.std() * (1 - rng.exponential(size=n)),
}


def passes(gains: np.ndarray, tries: int = 1) -> bool:
    scenes = np.tile(np.arange(len(gains)), 2)
    table = {"method": np.repeat([gate.CANDIDATE, gate.CHAMPION], len(gains)), "dive": "dive"}
    table |= {"scene": scenes, "picture": scenes, "psnr": np.r_[gains, 0 * gains], "ssim": 0.9}
    return gate.judge(pd.DataFrame(table), GateParams(), tries).passed


def _may_pass(gains: np.ndarray) -> bool:
    """The gate asks for more than this, and is slow to ask."""
    if gains.mean() <= 0:
        return False
    estimate = Estimate.of_gains(pd.Series(gains).rename_axis("scene"))
    return estimate.at_least(GateParams().significance) > 0


def lucky_seasons(noise: Noise, scenes: int, seasons: int, tries: int = 20) -> float:
    """The share with any promotion. Each try has fresh luck, which is the hardest case."""
    rng = np.random.default_rng(scenes)

    def is_lucky() -> bool:
        season = [noise(rng, scenes) for _ in range(tries)]
        return any(_may_pass(g) and passes(g, number) for number, g in enumerate(season, 1))

    return float(np.mean([is_lucky() for _ in range(seasons)]))


def delivered(noise: Noise, gain: float, scenes: int, tries: int, seasons: int) -> float:
    rng = np.random.default_rng(scenes)
    return float(np.mean([passes(gain + noise(rng, scenes), tries) for _ in range(seasons)]))


def interval_holds(scenes: int, resamples: int) -> float:
    """How often the verdict's interval holds the score on as many other scenes."""
    rng, held = np.random.default_rng(scenes), 0
    for _ in range(resamples):
        tested, fresh = rng.choice(SCORES.seed_0, (2, scenes))
        score = Estimate.over_scenes(pd.Series(tested).rename_axis("scene"))
        held += abs(fresh.mean() - score.mean) <= score.margin_for_fresh_scenes()
    return held / resamples


def main(seasons: int = 1000) -> None:
    lucky = [f"Lucky, {scenes} scenes" for scenes in (8, 20, 80)]
    header("Errors", *lucky, "2 dB, 8 scenes", "1 dB, 20 scenes, fifth try")
    for name, noise in NOISES.items():
        shares = [lucky_seasons(noise, scenes, seasons) for scenes in (8, 20, 80)]
        shares += [delivered(noise, 2, 8, 1, seasons), delivered(noise, 1, 20, 5, seasons)]
        row(name, *(f"{share:.1%}" for share in shares))
    print()
    for scenes in (3, 5, 8, 20):
        print(f"The interval from {scenes} scenes holds in {interval_holds(scenes, seasons):.1%}.")


if __name__ == "__main__":
    typer.run(main)
