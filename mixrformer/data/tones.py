"""A picture in 24 numbers: the mean colours of eight bands, from its shadows to its highlights."""

from collections.abc import Sequence

import numpy as np

BANDS = 8


def tones(raw: np.ndarray, versions: Sequence[np.ndarray]) -> np.ndarray:
    """(versions, BANDS, 3) in 8-bit levels, of a raw picture's versions, all (..., 3) uint8.

    The bands are equal shares of the pixels, by their brightness in `raw`, so a band is the same
    part of the scene in each version.
    """
    order = raw.reshape(-1, 3).sum(1, dtype=np.uint16).argsort(kind="stable")
    bands = order[len(order) % BANDS :].reshape(BANDS, -1)
    return np.stack([version.reshape(-1, 3)[bands].mean(1) for version in versions])


def distance(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Between tones (..., BANDS, 3), as a root mean square."""
    return np.sqrt(np.square(one - other).mean((-2, -1)))


def nearest(raws: np.ndarray, known: np.ndarray, count: int) -> np.ndarray:
    """(raws, up to `count`): the indices of the known tones that are most like each of `raws`."""
    return distance(raws[:, None], known).argsort(1)[:, :count]
