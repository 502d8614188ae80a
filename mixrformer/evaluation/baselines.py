"""What users have without a model. A model must beat both."""

from collections.abc import Callable

import numpy as np

from mixrformer.pictures.levels import from_unit, to_unit

Method = Callable[[np.ndarray], np.ndarray]


def stretch(picture: np.ndarray) -> np.ndarray:
    """Each channel from its 0.5th and 99.5th percentiles to the full range."""
    return np.dstack([_stretched(picture[..., channel]) for channel in range(3)])


def _stretched(plane: np.ndarray) -> np.ndarray:
    unit = to_unit(plane)
    low, high = np.percentile(np.sort(unit, None), [0.5, 99.5]).astype(np.float32)
    return from_unit(unit if high - low < 1e-6 else (unit - low) / (high - low), plane.dtype)


BASELINES: dict[str, Method] = {"input": lambda picture: picture, "stretch": stretch}
