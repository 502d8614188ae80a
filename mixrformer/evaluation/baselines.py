"""What users have without a model. A model must beat both."""

import math
from collections.abc import Callable

import numpy as np

from mixrformer.pictures.levels import from_unit, to_unit, white

Method = Callable[[np.ndarray], np.ndarray]
_ENOUGH_PIXELS = 2_000_000  # For percentiles.


def stretch(picture: np.ndarray) -> np.ndarray:
    """Each channel from its 0.5th and 99.5th percentiles to the full range."""
    return np.dstack([_stretched(picture[..., channel]) for channel in range(3)])


def _stretched(plane: np.ndarray) -> np.ndarray:
    step = 1 + math.isqrt(plane.size // _ENOUGH_PIXELS)
    levels = np.sort(to_unit(plane[::step, ::step]), None)
    low, high = np.percentile(levels, [0.5, 99.5]).astype(np.float32)
    if high - low < 1e-6:
        return plane
    if plane.dtype.kind != "u":
        return from_unit((plane - low) / (high - low), plane.dtype)
    every_level = to_unit(np.arange(white(plane.dtype) + 1).astype(plane.dtype))
    return from_unit((every_level - low) / (high - low), plane.dtype)[plane]


BASELINES: dict[str, Method] = {"input": lambda picture: picture, "stretch": stretch}
