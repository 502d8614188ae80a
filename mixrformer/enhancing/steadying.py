"""A video's correction: steady within a shot, and started afresh at each cut."""

import math
from typing import TYPE_CHECKING

import numpy as np

from mixrformer.enhancing.engine import Engine

if TYPE_CHECKING:
    from mixrformer.pictures.gamut import Space

_GRID = 16  # Frames are compared at this size, where sensor noise has averaged out.
_STILL = 1.5 / 255  # A change under this is noise, and the correction is left exactly as it is.
_CUT = 10 / 255
_CUT_OVER_MOTION = 4  # A cut changes this many times more than recent frames did.
_RELIT = 0.025  # A share of the brightness, from one frame to the next.
_INTERVAL = 0.15  # Seconds between runs of the network, at least.
_TIME_CONSTANT = 0.5  # Seconds.


class SteadyField:
    def __init__(self, engine: Engine, space: Space | None = None) -> None:
        self._engine, self._space = engine, space
        self._sets_exposure = engine.model.arch.look or engine.model.arch.lifts
        self._previous: np.ndarray | None = None

    def __call__(self, picture: np.ndarray, time: float) -> np.ndarray:
        """The field for the next upright frame, shown at `time` seconds."""
        small = self._engine.working_copy(picture, self._space)
        cell = small.shape[1] // _GRID
        look = small.reshape(3, _GRID, cell, _GRID, cell).mean((2, 4))
        step = math.inf if self._previous is None else _change(look, self._previous)
        if self._previous is None or step > max(_CUT, _CUT_OVER_MOTION * self._motion):
            self._aim(small, look, time)
            # After a false alarm in fast motion, the next frames are not taken for cuts too.
            self._field, self._motion = self._target, min(step, _CUT)
        elif self._sets_exposure and _relit(look, self._previous):
            # Its exposure for the darker frames would overshoot on the brighter ones.
            self._aim(small, look, time)
            self._field = self._target
        else:
            if time - self._aimed_at >= _INTERVAL and _change(look, self._aimed_by) > _STILL:
                self._aim(small, look, time)
            weight = -math.expm1(-abs(time - self._time) / _TIME_CONSTANT)
            self._field = self._field + weight * (self._target - self._field)
            self._motion += 0.5 * (step - self._motion)
        self._previous, self._time = look, time
        return self._field

    def _aim(self, small: np.ndarray, look: np.ndarray, time: float) -> None:
        self._target, self._aimed_by, self._aimed_at = self._engine.field(small), look, time

    _motion: float
    _time: float
    _field: np.ndarray


def _relit(look: np.ndarray, previous: np.ndarray) -> bool:
    """Whether nearly all of the frame became brighter, or darker, as in a fade."""
    low, high = np.percentile(np.log((look.sum(0) + 0.02) / (previous.sum(0) + 0.02)), (20, 80))
    return bool(low > _RELIT or high < -_RELIT)


def _change(look: np.ndarray, other: np.ndarray) -> float:
    """How much most of the frame changed: a blinking light or a passing fish does not count."""
    return float(np.median(np.abs(look - other).max(0)))
