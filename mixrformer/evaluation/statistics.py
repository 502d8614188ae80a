"""Confidence limits over scenes, and the share of the significance that each try may spend."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

_MAX_SCENES = 200  # More than a team would grade for the sake of a verdict.
_LEAST_SPREAD_DB = 1.05
"""Of gains between scenes. Two seeds differ by 1.3, and a few scenes may agree by chance."""
_OUTLYING = 2  # Spreads from the median, at 20 scenes.


def share_of_try(number: int) -> float:
    """A quarter for the first, a seventh for each of the next four; in all, they add up to one."""
    if number <= 5:
        return 1 / 4 if number == 1 else 1 / 7
    return (1 - 1 / 4 - 4 / 7) * 5 / (number * (number - 1))


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float
    count: int

    @classmethod
    def over_scenes(cls, values: pd.Series) -> Estimate:
        """`values` has a `scene` index level. The frames of one scene count once."""
        scenes = values.groupby("scene").mean()
        return cls(float(scenes.mean()), float(scenes.sem()), len(scenes))

    @classmethod
    def of_gains(cls, gains: pd.Series) -> Estimate:
        """As `over_scenes`, in dB, for the heavy tails that two models' differences have.

        Outlying scenes are winsorised. With more scenes, less so, and it tends to the plain mean.
        """
        scenes = gains.groupby("scene").mean().to_numpy()
        middle, count = np.median(scenes), len(scenes)
        spread = max(math.sqrt(math.pi / 2) * np.abs(scenes - middle).mean(), _LEAST_SPREAD_DB)
        reach = _OUTLYING * spread * (count / 20) ** (0.5 if count > 20 else 0.25)
        kept = scenes.clip(middle - reach, middle + reach)
        deviation = max(kept.std(ddof=1) if count > 1 else 0, _LEAST_SPREAD_DB)
        return cls(float(kept.mean()), float(deviation / math.sqrt(count)), count)

    def margin(self, significance: float) -> float:
        """By Student's t: the truth lies more than this to one side with this probability."""
        if self.count < 2:
            return math.inf
        return float(stdtrit(self.count - 1, 1 - significance)) * self.error

    def at_least(self, significance: float) -> float:
        return self.mean - self.margin(significance)

    def margin_for_fresh_scenes(self) -> float:
        """Half the 95% prediction interval for the mean of as many other scenes."""
        return math.sqrt(2) * self.margin(0.025)

    def count_to_show(self, level: float, significance: float) -> int | None:
        """How many scenes with this mean and spread would put the lower limit above `level`."""
        for count in range(self.count, _MAX_SCENES):
            more = Estimate(self.mean, self.error * math.sqrt(self.count / count), count)
            if more.at_least(significance) > level:
                return count
        return None
