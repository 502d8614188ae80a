"""Ways to ruin a result, and seeded trials of the screening on results that are known already."""

import numpy as np

from mixrformer.evaluation.screening import Taste, harm_to, worst_harm
from tests.thumbnailing import whole_grades


def _burnt_out(unit, amount, _hue):
    """That share of the pixels, the brightest, turn white."""
    grey = unit.mean(-1, keepdims=True)
    return np.where(grey > np.quantile(grey, 1 - amount), 1, unit)


RUINS = {
    "clipped": _burnt_out,
    "overexposed": lambda unit, amount, _hue: unit * (1 + 3 * amount),
    "crushed": lambda unit, amount, _hue: (unit - 0.9 * amount) / (1 - 0.9 * amount),
    "cast": lambda unit, amount, hue: unit * (1 + 2 * amount * hue),
}
VICTIMS = ("random", "darkest", "brightest", "greenest")


def ruined(result, rival, reference, ruin, hue):
    """Just enough of that ruin to put the result 6 dB below its rival."""

    def spoilt(picture, amount):
        return 255 * RUINS[ruin](picture / 255, amount, hue).clip(0, 1)

    def error(picture, amount):
        return np.square(spoilt(picture[::3, ::3], amount) - reference[::3, ::3]).mean()

    low, high, wanted = 0, 1, 10**0.6 * error(rival, 0)
    for _ in range(10):
        middle = (low + high) / 2
        low, high = (middle, high) if error(result, middle) < wanted else (low, middle)
    return spoilt(result, high).round().astype(np.uint8)


def with_ruin(raws, references, rivals, results, ruin, victims, rng):
    """`results`, with a twentieth of them ruined in one way."""
    means = raws.mean((1, 2))
    order = {
        "random": rng.random(len(raws)),
        "darkest": means.sum(1),
        "brightest": -means.sum(1),
        "greenest": -means[:, 1] / means.sum(1),
    }[victims].argsort()
    hue, results = np.cos(2 * np.pi * (rng.random() + np.arange(3) / 3)), results.copy()
    for i in order[: round(len(raws) / 20)]:
        results[i] = ruined(results[i], rivals[i], references[i], ruin, hue)
    return results


def taste_of(raws, references, incumbent, candidate):
    return Taste.of(whole_grades(raws, references), [incumbent] * len(raws), candidate)


def screened(raws, before, after, taste):
    """The harm that the screening finds, given the incumbent's and the candidate's results."""
    return worst_harm(harm_to(zip(raws, before, after, strict=True), taste))
