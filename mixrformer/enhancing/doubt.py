"""How likely a result is to be wrong, with no reference to compare it with.

Its signs are all read from thumbnails. docs/doubt.md says what they are worth.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

from mixrformer.data import drift
from mixrformer.data.thumbnails import Grade
from mixrformer.enhancing.second_opinion import SecondOpinion, sampled

_SIGNS = {  # Doubt is their product, each to its power. A fit on the development looks gave those.
    "water": (0.08, "Its light and water are unlike those that the model learnt from"),
    "cast": (0.14, "Your grades suggest another cast or brightness for it"),
    "dissent": (0.05, "Your grades suggest other colours for it"),
    "folds": (0.24, "Leaving out some of your grades changes its result much"),
    "misses": (0.25, "It has colours that the model often misses in your grades"),
    "colours": (0.12, "It has colours that none of your grades has"),
    "tones": (0.12, "Its result is lighter, darker or of another cast than your grades"),
    "change": (0.22, "It needed a large correction"),
    "oddness": (0.08, "It was corrected unlike the rest of its dive"),
    "burnt": (0.12, "The camera has burnt out some of its highlights"),
}
_NO_REASON = "Nothing sets it apart from the rest of its dive"
_APART = 1.1  # Times the dive's median doubt.
_CELLS = 16  # Along each side of the cube of colours.
_MOST_COLOURS = 3000  # Of the grades, to compare with.
_BURNT = 245
_LEAST = 0.05  # Keeps every sign and error above zero.

_FAR_WATER = 2.0  # Such as every level being twice, or half, that of the nearest grades.
_VISIBLE, _GLARING = 8.0, 25.5  # Errors in levels: 30 and 20 dB.
_SHARE_OF_DISSENT = 0.6  # The rest is the second opinion's own error.
_WORSE = 2.0  # Times the error at home: 6 dB.


def decibels(error: float) -> float:
    """The PSNR of an error in 8-bit levels."""
    return 20 * np.log10(255 / error)


def typical_error(grades: Sequence[Grade], results: Sequence[np.ndarray]) -> float:
    """The median picture's, as a root mean square in levels."""
    pairs = zip(grades, results, strict=True)
    errors = [_size(g.reference[g.shared].astype(float) - result[g.shared]) for g, result in pairs]
    return float(np.median(errors)) + _LEAST


@dataclass(frozen=True)
class Doubts:
    """Of the results of one dive."""

    signs: dict[str, list[float]]
    """For each result, by name. A sign that cannot be read for this model is left out."""
    home_error: float | None
    """The model's `typical_error` on the grades that taught it. None if none of them is here."""

    @property
    def scores(self) -> np.ndarray:
        """(N,): about each result's error over that of the dive's typical result."""
        return np.exp(self._excess.sum(1) - np.median(self._excess.sum(1)))

    @property
    def reasons(self) -> list[str]:
        strongest = np.array([*self.signs])[self._excess.argmax(1)]
        found = zip(self.scores, strongest, strict=True)
        return [_SIGNS[sign][1] if score > _APART else _NO_REASON for score, sign in found]

    @property
    def likely_error(self) -> float | None:
        """Of the typical result, in levels. A fit to dives whose references were hidden."""
        if self.home_error is None:
            return None
        dissent, misses = (np.median(self.signs[name]) for name in ("dissent", "misses"))
        return float(0.6 * (dissent + _LEAST) ** 0.6 * misses**0.67)

    def trouble(self, measured_error: float | None = None) -> str | None:
        """Why the whole dive is in doubt, if it is. `measured_error` is on its own grades."""
        if self.home_error is None:
            return None
        limit = np.clip(_WORSE * self.home_error, _VISIBLE, _GLARING)
        at_home = f"against {decibels(self.home_error):.0f} dB on the grades that taught it"
        if measured_error and measured_error > limit:
            return f"scores {decibels(measured_error):.0f} dB on this dive's grades, {at_home}"
        if self.likely_error and self.likely_error > limit:
            return f"probably scores about {decibels(self.likely_error):.0f} dB here, {at_home}"
        # A model that is very good at home hardly misses, so its likely error is too low elsewhere.
        if _SHARE_OF_DISSENT * np.median(self.signs["dissent"]) > limit:
            return "gives other colours here than your grades suggest"
        if np.median(self.signs["water"]) > _FAR_WATER:
            return "learnt from no grade in light and water like this"
        return None

    @property
    def _excess(self) -> np.ndarray:
        logs = np.log(np.column_stack([*self.signs.values()]) + _LEAST)
        return [_SIGNS[name][0] for name in self.signs] * (logs - np.median(logs, 0))


class Doubter:
    """For one model, from the team's grades that taught it and its results for them.

    `waters` are those that it knows. `start` gives what the grades were made from, for a raw one.
    """

    def __init__(
        self,
        grades: Sequence[Grade],
        results: Sequence[np.ndarray],
        waters: np.ndarray,
        start: Callable[[np.ndarray], np.ndarray] = np.asarray,
    ) -> None:
        self._waters, self._start = waters, start
        grades = [replace(grade, raw=start(grade.raw)) for grade in grades]
        self._grades = _Grades(grades, results) if grades else None

    def doubts(self, frames: Iterable[Sequence[np.ndarray]]) -> Doubts:
        """A frame is a uint8 thumbnail, the model's result for it, and those of any folds."""
        signs, waters, shifts = defaultdict(list), [], []
        for raw, result, *by_folds in frames:
            change = result.astype(np.float32) - raw
            found = {"change": _size(change), "burnt": 0.02 + np.mean(raw.max(2) >= _BURNT)}
            if by_folds:
                found["folds"] = _size(np.array(by_folds, np.float32) - result)
            if self._grades:
                found |= self._grades.signs(self._start(raw), result)
            for name, value in found.items():
                signs[name].append(float(value))
            waters.append(drift.water_of(raw))
            shifts.append(change.mean((0, 1)))
        if waters:
            signs["water"] = drift.strangeness(drift.stack_waters(waters), self._waters).tolist()
            signs["oddness"] = [1 + _size(each) for each in shifts - np.median(shifts, 0)]
        return Doubts(dict(signs), self._grades.error if self._grades else None)


class _Grades:
    """The signs that take the team's grades."""

    def __init__(self, grades: Sequence[Grade], results: Sequence[np.ndarray]) -> None:
        self.error = typical_error(grades, results)
        self._opinion = SecondOpinion(grades)
        self._misses = _misses_by_colour(grades, results)
        graded = [grade.reference[grade.shared] for grade in grades]
        self._tones = drift.stack_waters([drift.water_of(pixels[None]) for pixels in graded])
        colours = np.concatenate(graded)
        self._colours = KDTree(colours[:: 1 + len(colours) // _MOST_COLOURS])

    def signs(self, raw: np.ndarray, result: np.ndarray) -> dict[str, float]:
        colours, tones = sampled(result), drift.stack_waters([drift.water_of(result)])
        dissent = self._opinion(raw) - colours
        nearest_tones = np.sort(np.linalg.norm(self._tones - tones.astype(float), axis=1))[:2]
        return {
            "cast": 0.5 + _size(dissent.mean(0)),
            "dissent": _size(dissent),
            "misses": self._misses[_cells(colours)].mean(),
            "colours": 1 + _size(self._colours.query(colours[::4], [3])[0]),
            "tones": nearest_tones.mean(),
        }


def _misses_by_colour(grades: Sequence[Grade], results: Sequence[np.ndarray]) -> np.ndarray:
    """A cube: the mean error where a result has each colour. Twice the usual, where none has."""
    shared = np.concatenate([grade.shared for grade in grades])
    colours = np.concatenate(results)[shared]
    wanted = np.concatenate([grade.reference for grade in grades])[shared]
    errors = np.sqrt(np.square(wanted.astype(np.float32) - colours).mean(1))
    sums, counts = np.zeros((2, _CELLS, _CELLS, _CELLS))
    np.add.at(sums, _cells(colours), errors)
    np.add.at(counts, _cells(colours), 1)
    return (gaussian_filter(sums, 0.7) + 2 * _size(errors)) / (gaussian_filter(counts, 0.7) + 1)


def _cells(colours: np.ndarray) -> tuple[np.ndarray, ...]:
    return tuple(colours.T // (256 // _CELLS))


def _size(differences: np.ndarray) -> float:
    return float(np.sqrt(np.square(differences).mean()))
