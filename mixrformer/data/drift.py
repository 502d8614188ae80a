"""How far a dive's water is from what a model knows, and which frames would teach it most."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

_PERCENTILES = (5, 50, 95)
_SIZE = 3 * len(_PERCENTILES)
_MAX_CONSIDERED = 2000


def water_of(thumbnail: np.ndarray) -> bytes:
    """The dark, middle and bright level of each channel: veil, cast and exposure."""
    return np.percentile(thumbnail, _PERCENTILES, axis=(0, 1)).round().astype(np.uint8).tobytes()


def stack_waters(waters: Sequence[bytes | None]) -> np.ndarray:
    joined = b"".join(water or bytes(_SIZE) for water in waters)
    return np.frombuffer(joined, np.uint8).reshape(-1, _SIZE)


def distances(waters: np.ndarray, known: np.ndarray) -> np.ndarray:
    """From each water to the nearest known one, as a root mean square in 8-bit levels."""
    return KDTree(known).query(waters)[0] / np.sqrt(_SIZE)


def strangeness(waters: np.ndarray, known: np.ndarray) -> np.ndarray:
    """From each water to the two nearest known ones, by the ratios of their levels.

    A few levels matter more in a dark channel, which a grade lifts further. Twice every level of
    a bright water is about 2 away.
    """
    nearest = [1, min(2, len(known))]
    return KDTree(np.log(known + 8.0)).query(np.log(waters + 8.0), nearest)[0].mean(1)


def most_instructive(
    waters: np.ndarray, known: np.ndarray, count: int, weights: np.ndarray | None = None
) -> list[int]:
    """The frames that, once graded, bring the whole dive nearest to known water.

    Chosen greedily by the sum over the dive, so a typical frame wins over a single odd one.
    `weights` say how much each frame counts in that sum. There may be no `known` waters.
    """
    frames = np.arange(len(waters))[:: 1 + len(waters) // _MAX_CONSIDERED]
    counts = np.ones(len(frames)) if weights is None else weights[frames]
    between = cdist(waters[frames], waters[frames]) / np.sqrt(_SIZE)
    gaps = distances(waters[frames], known)  # Infinite, if none is known.
    chosen: list[int] = []
    while len(chosen) < count and gaps.any():
        best = (np.minimum(between, gaps) @ counts).argmin()
        chosen.append(int(frames[best]))
        gaps = np.minimum(gaps, between[best])
    return chosen
