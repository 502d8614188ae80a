"""Fitting an `Alignment` to places that were found in both pictures.

`theirs` are (N, 2) places in the reference, and `ours` the same in the raw picture.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares

from mixrformer.data.pairing.alignment import Alignment, Lens, project

_CLEAR_GAIN = 1.08  # A simpler shape is kept unless its squared error is this much larger.


@dataclass(frozen=True)
class Shape:
    """What a fit may vary, besides an affine map."""

    powers: tuple[int, ...] = ()
    """Of the radius, in the lens's polynomial."""
    perspective: bool = False
    """Also frees the lens's centre."""


AFFINE = Shape()
ROUGH = Shape((2, 4))
GENERAL = Shape((1, 2, 3, 4), perspective=True)
# The simplest first. RawTherapee's slider is the first power; Adobe's profiles use the even ones,
# and Lensfun's the first three.
_SHAPES = (
    *(AFFINE, Shape((1,)), Shape((2,)), Shape(perspective=True), ROUGH, Shape((1, 2, 3))),
    *(Shape((2, 4, 6)), Shape((2, 4), perspective=True), Shape((1, 2, 3, 4, 5)), GENERAL),
    Shape((1, 2, 3, 4, 5, 6), perspective=True),
)


def misses(alignment: Alignment, theirs: np.ndarray, ours: np.ndarray) -> np.ndarray:
    """How far each place is from where `alignment` puts it, in the raw picture's longer sides."""
    return np.hypot(*_errors(alignment, theirs, ours).T)


def robust_fit(
    start: Alignment, theirs: np.ndarray, ours: np.ndarray, shape: Shape, tolerance: float
) -> Alignment:
    """Places that miss by much more than most do, and than `tolerance`, count for little."""
    for _ in range(2):
        missed = misses(start, theirs, ours)
        scale = max(tolerance, 1.5 * float(np.median(missed)))
        start = _fit(start, theirs, ours, shape, 1 / (1 + (missed / scale) ** 2))
    return start


def simplest_fit(start: Alignment, theirs: np.ndarray, ours: np.ndarray) -> Alignment:
    """For places without outliers. A simple shape holds best where there were none to fit."""
    shapes = [s for s in _SHAPES if s == AFFINE or len(ours) >= 3 * (10 + len(s.powers))]
    weights = np.ones(len(ours))
    richest = _fit(start, theirs, ours, shapes[-1], weights)
    limit = (_CLEAR_GAIN + 10 / len(ours)) * np.sum(misses(richest, theirs, ours) ** 2)
    fits = (_fit(start, theirs, ours, shape, weights) for shape in shapes[:-1])
    return next((fit for fit in fits if np.sum(misses(fit, theirs, ours) ** 2) <= limit), richest)


def _errors(alignment: Alignment, theirs: np.ndarray, ours: np.ndarray) -> np.ndarray:
    return _offsets(np.linalg.inv(alignment.homography), alignment.lens, theirs, ours)


def _offsets(back: np.ndarray, lens: Lens, theirs: np.ndarray, ours: np.ndarray) -> np.ndarray:
    sides = np.array([lens.aspect, 1]) / max(lens.aspect, 1)
    offsets = (np.stack(lens.distort(*project(back, *theirs.T)), 1) - ours) * sides
    return np.where(np.isfinite(offsets), offsets, 1)


def _fit(
    start: Alignment, theirs: np.ndarray, ours: np.ndarray, shape: Shape, weights: np.ndarray
) -> Alignment:
    # The unknowns: eight of the inverse homography, the lens's centre, and six terms of the lens.
    plain = np.array([1, 0, 0, 0, 1, 0, 0, 0, 0.5, 0.5, 0, 0, 0, 0, 0, 0])
    free = [*range(6), *(9 + power for power in shape.powers)]
    if shape.perspective:
        free += [6, 7, 8, 9] if shape.powers else [6, 7]
    back, lens = np.linalg.inv(start.homography), start.lens
    first = np.r_[(back / back[2, 2]).ravel()[:8], lens.centre_x, lens.centre_y, lens.terms]
    first = np.pad(first, (0, len(plain) - len(first)))

    def unpacked(values: np.ndarray) -> tuple[np.ndarray, Lens]:
        numbers = plain.copy()
        numbers[free] = values
        terms = tuple(numbers[10 : 10 + max(shape.powers, default=0)].tolist())
        moved = replace(lens, centre_x=float(numbers[8]), centre_y=float(numbers[9]), terms=terms)
        return np.append(numbers[:8], 1).reshape(3, 3), moved

    # A faint pull towards no distortion settles what the places leave open.
    pull = np.array([0] * 6 + [1e-4] * 2 + [1e-3] * 2 + [2e-5] * 6)[free]

    def residuals(values: np.ndarray) -> np.ndarray:
        offsets = _offsets(*unpacked(values), theirs, ours) * weights[:, None]
        return np.append(offsets, pull * (values - plain[free]))

    # One is added because the solver's steps are relative to each value, and many are near zero.
    solved = least_squares(lambda v: residuals(v - 1), first[free] + 1, method="lm", ftol=1e-4)
    back, lens = unpacked(solved.x - 1)
    return replace(start, homography=np.linalg.inv(back), lens=lens)
