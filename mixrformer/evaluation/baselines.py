"""What users have without a model. A model must beat both."""

from collections.abc import Callable

import numpy as np

from mixrformer.pictures.levels import from_unit, to_unit

Method = Callable[[np.ndarray], np.ndarray]


def stretch(picture: np.ndarray) -> np.ndarray:
    """Each channel from its 0.5th and 99.5th percentiles to the full range."""
    unit = to_unit(picture)
    low, high = np.percentile(unit, [0.5, 99.5], axis=(0, 1)).astype(np.float32)
    flat = high - low < 1e-6
    return from_unit(np.where(flat, unit, (unit - low) / (high - low + flat)), picture.dtype)


BASELINES: dict[str, Method] = {"input": lambda picture: picture, "stretch": stretch}
