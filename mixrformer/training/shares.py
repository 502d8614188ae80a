"""The rule behind a team's exposure and white balance: which statistics they follow, how far."""

import torch
from torch import Tensor

# How large a share of each of `photo_statistics` is to be expected before any grade is seen.
_LIKELY = torch.tensor([0.3, 0.6, 0.5, 0.15, 0.15, 0.15])
_OF_BALANCE = 2  # The first so many bear on white balance, and the others on exposure.
_TUNINGS = torch.logspace(-2.3, -0.3, 12).double()  # Spreads of a person's own, in log gain.


def shares_of(statistics: Tensor, gains: Tensor) -> Tensor:
    """From photos' (N, 3, K) statistics and the (N, 3) gains that they got, both centred."""
    x, y, free = (statistics * _LIKELY).double(), gains.double(), len(gains) - 1
    casts = (x - x.mean(1, keepdim=True)).flatten(0, 1), (y - y.mean(1, keepdim=True)).flatten()
    balance = _regressed(casts[0][:, :_OF_BALANCE], casts[1], 2 * free)
    exposure = _regressed(x.mean(1)[:, _OF_BALANCE:], y.mean(1), free)
    return torch.cat([balance, exposure]).float() * _LIKELY


def _regressed(x: Tensor, y: Tensor, observations: int) -> Tensor:
    """Bayesian linear regression, averaged over the sizes that its noise may have.

    The noise is the tuning that a person gives each photo. Grades that follow a rule exactly
    give that rule from a few photos, and grades that follow none give none.
    """
    answers, evidence = [], []
    for noise in _TUNINGS:
        precision = x.t() @ x / noise**2 + torch.eye(x.shape[1])
        answers.append(torch.linalg.solve(precision, x.t() @ y / noise**2))
        misfit = y @ (y - x @ answers[-1]) / noise**2
        evidence.append(-(misfit + precision.logdet()) / 2 - observations * noise.log())
    return torch.stack(evidence).softmax(0) @ torch.stack(answers)
