"""Student's t over scenes. On few scenes it keeps its error rate; a plain bootstrap does not."""

import math
from dataclasses import dataclass

import pandas as pd
from scipy.special import stdtrit

_MAX_SCENES = 200  # More than a team would grade for the sake of a verdict.


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float
    count: int

    @classmethod
    def over_scenes(cls, values: pd.Series) -> "Estimate":
        """`values` has a `scene` index level. The frames of one scene count once."""
        scenes = values.groupby("scene").mean()
        return cls(float(scenes.mean()), float(scenes.sem()), len(scenes))

    def margin(self, significance: float) -> float:
        """The truth lies more than this below the mean (or above it) with this probability."""
        if self.count < 2:
            return math.inf
        return float(stdtrit(self.count - 1, 1 - significance)) * self.error

    def count_to_show(self, level: float, significance: float) -> int | None:
        """How many scenes with this mean and spread would put the lower limit above `level`."""
        for count in range(self.count, _MAX_SCENES):
            more = Estimate(self.mean, self.error * math.sqrt(self.count / count), count)
            if more.mean - more.margin(significance) > level:
                return count
        return None
