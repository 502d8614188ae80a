"""The rule behind a team's exposure and white balance: which statistics they follow, how far."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Expected:
    """What is likely before any grade is seen, for one of the two in `photo_statistics`."""

    of_cast: tuple[float, ...]
    of_brightness: tuple[float, ...]
    """Both are the sizes of the statistics' shares."""
    most_tuning: float
    """The spread of what a person sets beside the rule. It may be a hundred times less."""


FOR_GAINS = Expected((0.3, 0.6, 0.2), (0.5, 0.2, 0.15, 0.15, 0.15), 0.5)
FOR_VEIL = Expected((0.4, 0.05), (0.4, 0.05), 0.1)


def shares_of(statistics: Tensor, settings: Tensor, expected: Expected) -> Tensor:
    """From photos' (N, 3, K) statistics and the (N, 3) settings that they got."""
    likely, split = torch.tensor(expected.of_cast + expected.of_brightness), len(expected.of_cast)
    x, y = ((values - values.mean(0)).double() for values in (statistics * likely, settings))
    noises, free = expected.most_tuning * torch.logspace(-2, 0, 12).double(), len(y) - 1
    casts = [(values - values.mean(1, keepdim=True)).flatten(0, 1) for values in (x, y)]
    of_cast = _regressed(casts[0][:, :split], casts[1], 2 * free, noises)
    rest = (y - x[..., :split] @ of_cast).mean(1)
    return torch.cat([of_cast, _regressed(x[:, 0, split:], rest, free, noises)]).float() * likely


def _regressed(x: Tensor, y: Tensor, observations: int, noises: Tensor) -> Tensor:
    """Bayesian linear regression, averaged over the sizes that its noise may have.

    The noise is the tuning that a person gives each photo. Grades that follow a rule exactly
    give that rule from a few photos, and grades that follow none give none.
    """
    answers, evidence = [], []
    for noise in noises:
        precision = x.t() @ x / noise**2 + torch.eye(x.shape[1])
        answers.append(torch.linalg.solve(precision, x.t() @ y / noise**2))
        misfit = y @ (y - x @ answers[-1]) / noise**2
        evidence.append(-(misfit + precision.logdet()) / 2 - observations * noise.log())
    return torch.stack(evidence).softmax(0) @ torch.stack(answers)
