"""Student's t over scenes. On few scenes it keeps its error rate; a plain bootstrap does not."""

import math
from dataclasses import dataclass

import pandas as pd
from scipy.special import stdtrit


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
