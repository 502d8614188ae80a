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


def familiar_distance(known: np.ndarray) -> float:
    """Nineteen in twenty known waters lie this near to another known one."""
    distinct = np.unique(known, axis=0)
    nearest_other = KDTree(distinct).query(distinct, k=2)[0][:, 1] / np.sqrt(_SIZE)
    return float(np.percentile(nearest_other, 95, method="lower"))


def most_instructive(waters: np.ndarray, known: np.ndarray, count: int) -> list[int]:
    """The frames that, once graded, bring the whole dive nearest to known water.

    Chosen greedily by the sum over the dive, so a typical frame wins over a single odd one.
    """
    frames = np.arange(len(waters))[:: 1 + len(waters) // _MAX_CONSIDERED]
    between = cdist(waters[frames], waters[frames]) / np.sqrt(_SIZE)
    gaps = distances(waters[frames], known)
    chosen: list[int] = []
    while len(chosen) < count and gaps.any():
        best = np.minimum(between, gaps).sum(1).argmin()
        chosen.append(int(frames[best]))
        gaps = np.minimum(gaps, between[best])
    return chosen
