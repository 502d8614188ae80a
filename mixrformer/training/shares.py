"""The rule behind a team's settings for each photo: which statistics they follow, and how far."""

import math
from dataclasses import dataclass
from itertools import product

import torch
from torch import Tensor


@dataclass(frozen=True)
class Expected:
    """What is likely before any grade is seen, for one of the settings in `photo_statistics`."""

    of_cast: tuple[float, ...]
    of_brightness: tuple[float, ...]
    """Both are the sizes of the shares, for those statistics that the setting follows at all."""
    tuning: tuple[float, float]
    """The least and the most spread of what a person sets beside the rule."""


FOR_GAINS = Expected((0.3, 1.2, 0.45), (0.4, 0.2, 0.1, 0.25, 0.2), (0.003, 0.5))
FOR_VEIL = Expected((0.6, 0.04), (0.6, 0.04), (0.001, 0.1))
FOR_CONTRAST = Expected((), (0.12, 0.12), (0.006, 0.2))
_ODDS_OF_FOLLOWING = 0.35  # That a setting follows any one statistic.
_ODD_SIZE, _ODD_AT_LEAST = 0.5, 0.25  # An odd grade's gains, as logarithms, beside the rule's.
_ODDS_OF_AN_ODD_GRADE = 0.05
_SUSPECTS = 5


def shares_of(statistics: Tensor, settings: Tensor, expected: Expected) -> Tensor:
    """From photos' (N, C, K) statistics and the (N, C) settings that they got."""
    return _rule(statistics, settings, expected)[0]


def odd_one_out(statistics: Tensor, gains: Tensor) -> int | None:
    """The photo, if any, whose gains lie far from a rule that the others keep."""
    shares, evidence = _rule(statistics, gains, FOR_GAINS)
    misses = _centred(gains - statistics @ shares).norm(dim=1)
    best, odd = evidence - math.log(_ODDS_OF_AN_ODD_GRADE), None
    for suspect in misses.argsort(descending=True)[:_SUSPECTS].tolist():
        others = torch.arange(len(gains)) != suspect
        shares, evidence = _rule(statistics[others], gains[others], FOR_GAINS)
        rests = gains - statistics @ shares
        miss = rests[suspect] - rests[others].mean(0)
        evidence -= float((miss / _ODD_SIZE).square().sum()) / 2 + 3 * math.log(_ODD_SIZE)
        if evidence > best and miss.abs().max() > _ODD_AT_LEAST:
            best, odd = evidence, suspect
    return odd


def _rule(statistics: Tensor, settings: Tensor, expected: Expected) -> tuple[Tensor, float]:
    """The shares, and the logarithm of how likely these settings are under any such rule."""
    likely, split = torch.tensor(expected.of_cast + expected.of_brightness), len(expected.of_cast)
    x, y = (_centred(values).double() for values in (statistics * likely, settings))
    least, most = map(math.log10, expected.tuning)
    noises, free = torch.logspace(least, most, 12).double(), len(y) - 1
    casts = [(values - values.mean(1, keepdim=True)).flatten(0, 1) for values in (x, y)]
    of_cast, for_cast = _regressed(casts[0][:, :split], casts[1], (y.shape[1] - 1) * free, noises)
    rest = (y - x[..., :split] @ of_cast).mean(1)
    of_brightness, for_brightness = _regressed(x[:, 0, split:], rest, free, noises)
    return torch.cat([of_cast, of_brightness]).float() * likely, for_cast + for_brightness


def _regressed(x: Tensor, y: Tensor, observations: int, noises: Tensor) -> tuple[Tensor, float]:
    """Bayesian linear regression, averaged over each choice of x's columns and size of noise.

    The noise is the tuning that a person gives each photo. Grades that follow a rule exactly
    give that rule from a few photos, and grades that follow none give none. The second result is
    the logarithm of the evidence.
    """
    choices = torch.tensor(list(product((0, 1), repeat=x.shape[1]))).double()
    chosen, variances = x * choices[:, None], noises[:, None, None, None] ** 2
    precisions = chosen.mT @ chosen / variances + torch.eye(x.shape[1])
    pulls = chosen.mT @ y[:, None] / variances
    answers = torch.linalg.solve(precisions, pulls)
    misfits = y @ y / variances[..., 0, 0] - (answers * pulls).sum((2, 3))
    evidence = -(misfits + precisions.logdet()) / 2 - observations * noises.log()[:, None]
    evidence = (evidence + choices.sum(1) * math.log(_ODDS_OF_FOLLOWING)).flatten()
    return evidence.softmax(0) @ answers.flatten(0, 1)[..., 0], float(evidence.logsumexp(0))


def _centred(values: Tensor) -> Tensor:
    return values - values.mean(0)
