"""Finding the frames that a candidate harms, with no reference to compare them with.

Nothing here knows what a good picture looks like. A frame is harmed if the candidate moves it
from the incumbent's result much further than it moves the rest of the dive, or than it moves the
graded pictures; or if it takes it past everything that the grades show.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mixrformer.data.thumbnails import Grade
from mixrformer.data.tones import BANDS, distance, nearest, tones
from mixrformer.evaluation.baselines import Method

_HUES = ["red", "orange", "yellow", "lime", "green", "teal"]
_HUES += ["cyan", "azure", "blue", "violet", "magenta", "pink"]
HARMS = ("clips or washes out", "crushes or darkens", *(f"casts {hue} over" for hue in _HUES))
"""The columns of every table of harm."""
_ENDS = slice(2)  # Those for the two ends of the range.
_ANGLES = 2 * np.pi * (np.arange(len(_HUES))[:, None] / len(_HUES) - np.arange(3) / 3)
_TOWARDS_HUES = np.cos(_ANGLES) * np.sqrt(2) / 3  # A cast's size is then its root mean square.

_LIMITS = ((0.02, 3.6), (0.035, 2.9))
"""A candidate is stopped if either share of the frames has that much of one harm."""
_FEWEST_HARMED = 3
_FEWEST_FOR_A_TREND = 30  # Frames of a dive.
_TRUSTED = 0.85  # The share of the frames that a trend is fitted to: those that follow it best.
_RIDGES = np.geomspace(3e-2, 1e-4, 6)  # A stiff fit comes first, and cannot follow the harm.
_ROUNDING = 0.5  # In 8-bit levels, as are the next three.
_FAINT_BLOT = 1.0
_PLAIN_CHANGE = 6.0
_BLATANT_CAST = 22.0
_BLATANT_SHARE = 0.25  # Of a picture's pixels, turned white or black.
_SLACK = 0.2  # Of `Taste.gain`.
_NEWLY_LOST = 0.01  # Of a picture's pixels, with a channel that has newly run out of range.
_WEIGHTS = np.array([0.5, 0.75, 1.0])  # By the number of signs that a change is for the worse.
_ALIKE, _SIMILAR = 3, 12  # Grades: of pictures much like a frame, and of its wider kind.


@dataclass(frozen=True)
class Measured:
    """One version of each of N pictures."""

    tones: np.ndarray
    """(N, BANDS, 3)."""
    lost: np.ndarray
    """(N, 2): the shares of pixels with a channel at the top, and at the bottom, of its range."""
    blank: np.ndarray
    """(N, 2): the shares of pixels that are nearly white, and nearly black."""
    blotted: np.ndarray
    """(N, 2): how far those pixels are from the incumbent's, as a root mean square over all."""

    @property
    def extremes(self) -> np.ndarray:
        """(N, HARMS), in units of what would be blatant."""
        casts = _towards_harms(self.tones)[:, 2:]
        return np.hstack([self.blank / _BLATANT_SHARE, casts.clip(0) / _BLATANT_CAST])


@dataclass(frozen=True)
class Taste:
    """What the grades show, and how far the candidate moves their pictures."""

    raw: Measured
    graded: Measured
    usual_change: np.ndarray
    """(HARMS,): nine in ten of them lie this near to the incumbent's results."""
    gain: float
    """How much nearer to the grades than the incumbent it typically comes, in levels."""

    @classmethod
    def of(cls, grades: Sequence[Grade], incumbents: Sequence[Method], candidate: Method) -> Taste:
        """`incumbents` has one for each grade."""
        raw, before, after, graded = _measure(
            [
                [p[g.shared] for p in (g.raw, incumbent(g.raw), candidate(g.raw), g.reference)]
                for g, incumbent in zip(grades, incumbents, strict=True)
            ]
        )
        change = np.quantile(abs(_towards_harms(after.tones - before.tones)), 0.9, 0)
        gains = distance(before.tones, graded.tones) - distance(after.tones, graded.tones)
        return cls(raw, graded, change, max(0, np.median(gains)))


@dataclass(frozen=True)
class Harm:
    name: str
    """One of `HARMS`."""
    frames: list[int]
    """The worst first."""


def harm_to(frames: Iterable[Sequence[np.ndarray]], taste: Taste) -> np.ndarray:
    """(N, HARMS) for the frames of one dive. Up to about 2 is usual.

    A frame is three uint8 thumbnails: raw, the incumbent's result, and the candidate's.
    """
    raw, before, after = _measure(list(frames))
    similar = nearest(raw.tones, taste.raw.tones, _SIMILAR)
    change = _towards_harms(after.tones - before.tones)
    # An incumbent that is far from the team's taste is a poor yardstick.
    slack = _SLACK * taste.gain
    harm = change / (np.maximum(taste.usual_change, _PLAIN_CHANGE) + 2 * slack)
    if len(harm) >= _FEWEST_FOR_A_TREND:
        harm = np.maximum(harm, _against_the_trend(raw.tones, before.tones, after.tones, slack))

    # A better model changes some frames a lot too, but towards the grades and within the range.
    wanted = taste.graded.tones[similar[:, :_ALIKE]].mean(1)
    strays = distance(after.tones, wanted) > distance(before.tones, wanted)
    loses = np.ones(harm.shape, int)
    loses[:, _ENDS] = after.lost - before.lost > _NEWLY_LOST
    harm *= _WEIGHTS[loses + strays[:, None]]

    # A small patch of white or black hardly moves a picture's tones.
    usual = np.maximum(
        np.quantile(after.blotted, _TRUSTED, 0), taste.graded.blotted[similar].max(1)
    )
    harm[:, _ENDS] = np.maximum(harm[:, _ENDS], after.blotted / (_FAINT_BLOT + usual))

    known = np.max([raw.extremes, before.extremes, taste.graded.extremes[similar].max(1)], 0)
    excess = (after.extremes - known) / (1 + slack / _BLATANT_CAST)
    return np.where(excess > 1, np.maximum(harm, excess * _LIMITS[0][1]), harm)


def worst_harm(harm: np.ndarray) -> Harm | None:
    """The harm that goes furthest past a limit, in rows of `harm_to`. None if none does."""
    ranked, found = -np.sort(-harm, 0), []
    for share, limit in _LIMITS:
        needed = max(_FEWEST_HARMED, math.ceil(share * len(harm)))
        if needed <= len(harm):
            found += [(size / limit, limit, kind) for kind, size in enumerate(ranked[needed - 1])]
    times_the_limit, limit, kind = max(found, default=(0, 0, 0))
    if times_the_limit <= 1:
        return None
    return Harm(HARMS[kind], (-harm[:, kind]).argsort()[: (harm[:, kind] > limit).sum()].tolist())


def _measure(pictures: Sequence[Sequence[np.ndarray]]) -> list[Measured]:
    """Each picture comes as its versions: raw, the incumbent's result, and any others."""
    by_picture = [(tones(versions[0], versions), *_range_ends(versions)) for versions in pictures]
    by_version = [np.stack(measure, 1) for measure in zip(*by_picture, strict=True)]
    return [Measured(*measures) for measures in zip(*by_version, strict=True)]


def _range_ends(versions: Sequence[np.ndarray]) -> list[np.ndarray]:
    """`lost`, `blank` and `blotted` of one picture, each (versions, 2)."""
    red, green, blue = np.stack([version.reshape(-1, 3).T for version in versions], 1)
    grey = (red.astype(np.float32) + green + blue) / 3
    top, bottom = (f(f(red, green), blue) for f in (np.maximum, np.minimum))
    lost, blank = np.stack([top >= 250, bottom <= 5], 1), np.stack([grey >= 235, grey <= 12], 1)
    towards_ends = np.stack([grey - grey[1], grey[1] - grey], 1).clip(0)
    return [lost.mean(2), blank.mean(2), np.sqrt(np.square(towards_ends * blank).mean(2))]


def _towards_harms(change: np.ndarray) -> np.ndarray:
    """Tones (N, BANDS, 3) -> (N, HARMS): brighter highlights, darker shadows, and each cast."""
    brighter, darker = change[:, 2:].mean((1, 2)), -change[:, :-2].mean((1, 2))
    return np.column_stack([brighter, darker, change.mean(1) @ _TOWARDS_HUES.T])


def _against_the_trend(
    raw: np.ndarray, before: np.ndarray, after: np.ndarray, slack: float
) -> np.ndarray:
    """(N, HARMS): how far each result lies off the dive's trend, in standard deviations."""
    expected, leverage = _trend(raw, before, after)
    surprise = _towards_harms(after - expected)
    deviation = np.hypot(1.48 * np.median(abs(surprise), 0), max(_ROUNDING, slack))
    new = np.minimum(surprise, _towards_harms(after - before))  # The incumbent may do it too.
    return new / deviation / np.sqrt(1 + leverage)[:, None]


def _trend(raw: np.ndarray, before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The candidate's tones as the others predict them, and each frame's leverage on that.

    A trimmed ridge regression over all bands of all frames. It absorbs a change of taste.
    """
    logs, mean_log = (np.log((x + 8) / 128) for x in (raw, raw.mean(1, keepdims=True)))
    raw, before, after = (x / 128 - 1 for x in (raw, before, after))
    of_band = [raw, raw**2, logs, raw * mean_log, before, before**2]
    of_frame = [mean_log, raw[:, :1], raw[:, -1:], *(x.mean(1)[:, None] for x in (raw, before))]
    rank = np.linspace(-1, 1, BANDS)[:, None]
    terms = np.dstack([np.broadcast_to(x, raw.shape) for x in (*of_band, *of_frame, rank)])
    terms = np.dstack([terms - terms.mean((0, 1)), np.full(raw.shape[:2], 30)])  # A free constant.

    trusted = np.ones(len(raw), bool)
    for ridge in _RIDGES:
        x, y = np.concatenate(terms[trusted]), np.concatenate(after[trusted])
        inverse = np.linalg.inv(x.T @ x + ridge * len(x) * np.eye(x.shape[1]))
        expected = terms @ (inverse @ (x.T @ y))
        errors = distance(after, expected)
        trusted = errors <= np.quantile(errors, _TRUSTED)
    return (expected + 1) * 128, (terms @ inverse * terms).sum((1, 2))
