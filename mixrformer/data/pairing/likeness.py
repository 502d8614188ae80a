"""Whether a reference shows its raw picture's scene, in the same frame, and what grading did."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from mixrformer.data.fingerprints import THUMBNAIL, structure, unit_vectors

_INNER = np.s_[2:-2, 2:-2]


@dataclass(frozen=True)
class Likeness:
    match: float
    """Correlation of the two pictures' structure: near 1 for a true pair."""
    shift: float
    """The furthest that a slight crop, turn or lens correction has moved a place, as a share."""
    difference: float
    """Mean absolute difference in 8-bit levels."""
    contrast_gain: float
    """How much wider the reference's range of levels is, as a share of white."""
    cast_removed: float
    """How much nearer its channels' means lie to each other, relative to their mean."""


def compare(raw: np.ndarray, reference: np.ndarray) -> Likeness:
    """Measure a reference against a raw picture, both as (64, 64, 3) uint8 thumbnails."""
    ours, theirs = structure(raw), structure(reference)
    return Likeness(
        match=float(unit_vectors(ours.ravel()) @ unit_vectors(theirs.ravel())),
        shift=_shift(ours, theirs),
        difference=float(np.abs(raw.astype(int) - reference).mean()),
        contrast_gain=_contrast(reference) - _contrast(raw),
        cast_removed=_cast(raw) - _cast(reference),
    )


def _shift(ours: np.ndarray, theirs: np.ndarray) -> float:
    """One least-squares step of optical flow, made of the motions that an editor causes."""
    down, across = (slope[_INNER].ravel() for slope in np.gradient((ours + theirs) / 2))
    effects = _motions()[:, 0] * across + _motions()[:, 1] * down
    change = (theirs - ours)[_INNER].ravel()
    normal = effects @ effects.T + 1e-3 * np.eye(len(effects))
    flow = np.tensordot(np.linalg.solve(normal, effects @ change), _motions(), 1)
    return float(np.hypot(*flow).max() / THUMBNAIL)


@cache
def _motions() -> np.ndarray:
    """(6, 2, pixels): two shifts, two stretches, a turn and a barrel, each across and down."""
    y, x = (axis[_INNER].ravel() for axis in np.indices((THUMBNAIL,) * 2) / (THUMBNAIL - 1) - 0.5)
    still, squared = 0 * x, x * x + y * y
    shifts = [(still + 1, still), (still, still + 1)]
    return np.array([*shifts, (x, still), (still, y), (-y, x), (x * squared, y * squared)], "f4")


def _contrast(thumbnail: np.ndarray) -> float:
    values = np.sort(thumbnail.reshape(-1, 3).T, kind="stable")
    tail = values.shape[1] // 100
    return float((values[:, -tail] - values[:, tail]).mean() / 255)


def _cast(thumbnail: np.ndarray) -> float:
    means = thumbnail.mean((0, 1)) / 255
    return float(means.std() / (means.mean() + 0.02))
