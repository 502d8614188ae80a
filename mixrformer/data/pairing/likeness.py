"""Whether a reference shows its raw picture's scene, in the same frame, and what grading did."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from mixrformer.data.fingerprints import THUMBNAIL, structure, unit_vectors
from mixrformer.pictures.orientation import upright

SAME_FRAMING = "the same"
_CLEAR_GAIN = 0.04  # How much better a crop must fit than the whole frame to be believed.
# The (start, length) of a crop along one axis, as fractions. The first is the whole.
_SPANS = [(0.0, 1.0)] + [
    ((1 - length) * anchor, length)
    for length, anchor in product((0.97, 0.94, 0.9, 0.85, 0.8, 0.72, 0.64, 0.5), (0, 0.5, 1))
]


@dataclass(frozen=True)
class Likeness:
    match: float
    """Correlation of the two pictures' structure: near 1 for a true pair."""
    turned_match: float
    """The best match after rotating or mirroring the reference."""
    cropped_match: float
    """The best match after cropping the raw picture."""
    difference: float
    """Mean absolute difference in 8-bit levels."""
    contrast_gain: float
    """How much wider the reference's range of levels is, as a share of white."""
    cast_removed: float
    """How much nearer its channels' means lie to each other, relative to their mean."""

    @property
    def best_fit(self) -> float:
        return max(self.match, self.turned_match, self.cropped_match)

    def framing(self, min_match: float) -> str:
        """In words, the change of framing that makes the two match, and clearly better."""
        convincing = max(min_match, self.match + _CLEAR_GAIN)
        if self.turned_match >= convincing:
            return "rotated or mirrored"
        return "cropped or shifted" if self.cropped_match >= convincing else SAME_FRAMING


def compare(raw: np.ndarray, reference: np.ndarray) -> Likeness:
    """Measure a reference against a raw picture, both as (64, 64, 3) uint8 thumbnails."""
    ours, theirs = structure(raw), structure(reference)
    source, target = unit_vectors(ours.ravel()), unit_vectors(theirs.ravel())
    match = turned = cropped = float(source @ target)
    if match < 1 - _CLEAR_GAIN:  # Above that, no other framing can fit clearly better.
        turns = np.stack([upright(theirs, turn).ravel() for turn in range(2, 9)])
        turned = float((unit_vectors(turns) @ source).max())
        crops = (_croppers() @ ours)[:, None] @ _croppers().transpose(0, 2, 1)
        cropped = float((unit_vectors(crops.reshape(-1, THUMBNAIL**2)) @ target).max())
    return Likeness(
        match,
        turned,
        cropped,
        difference=float(np.abs(raw.astype(int) - reference).mean()),
        contrast_gain=_contrast(reference) - _contrast(raw),
        cast_removed=_cast(raw) - _cast(reference),
    )


@cache
def _croppers() -> np.ndarray:
    """(spans, side, side): matrices that cut out a span and enlarge it linearly."""
    pixels = np.arange(THUMBNAIL)
    centres = np.array([start * THUMBNAIL + (pixels + 0.5) * size - 0.5 for start, size in _SPANS])
    distance = np.abs(centres.clip(0, THUMBNAIL - 1)[..., None] - pixels)
    return (1 - distance).clip(0).astype(np.float32)


def _contrast(thumbnail: np.ndarray) -> float:
    values = np.sort(thumbnail.reshape(-1, 3).T, kind="stable")
    tail = values.shape[1] // 100
    return float((values[:, -tail] - values[:, tail]).mean() / 255)


def _cast(thumbnail: np.ndarray) -> float:
    means = thumbnail.mean((0, 1)) / 255
    return float(means.std() / (means.mean() + 0.02))
