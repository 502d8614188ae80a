"""Levenberg-Marquardt, for models of a few hundred numbers. It needs only tens of steps."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.func import jacrev, vmap

Weights = dict[str, Tensor]
_OUTLIER = 4  # A sample whose error is this many times the median counts half.
_TRIES = 8


class LeastSquares:
    """Fits `predict(weights, *inputs)`, which gives a pixel's (3,) colour, to the `targets`.

    Each weight is held toward its start by a spring of its `stiffness`.
    """

    def __init__(
        self, predict: Callable[..., Tensor], start: Weights, stiffness: Weights, targets: Tensor
    ) -> None:
        self._predict, self._targets = predict, targets
        self._shapes = {name: value.shape for name, value in start.items()}
        self._start = self._flat = torch.cat([value.flatten() for value in start.values()])
        springs = [stiffness[name].expand(value.shape).flatten() for name, value in start.items()]
        self._springs, self._damping = torch.cat(springs), 1e-4

    @property
    def weights(self) -> Weights:
        return self._named(self._flat)

    def step(self, *inputs: Tensor) -> None:
        """`inputs` have a row for each target."""
        errors, counts = self._errors(self._flat, inputs)
        sizes = errors.norm(dim=1)
        trust = 1 / (1 + (sizes / (_OUTLIER * sizes.median() + 1e-4)) ** 2) / len(sizes)

        def cost(flat: Tensor, errors: Tensor) -> Tensor:
            return trust @ errors.square().sum(1) + self._springs @ (flat - self._start).square()

        slopes = vmap(jacrev(self._predict), (None, *[0] * len(inputs)))(self.weights, *inputs)
        jacobian = torch.cat([slope.flatten(2) for slope in slopes.values()], 2)
        jacobian = (jacobian * (counts * trust.sqrt()[:, None])[..., None]).flatten(0, 1)
        gradient = jacobian.t() @ (errors * trust.sqrt()[:, None]).flatten()
        gradient = (gradient + self._springs * (self._flat - self._start)).double()
        curvature = (jacobian.t() @ jacobian).double()
        for _ in range(_TRIES):
            system = curvature + (self._springs + self._damping).diag()
            tried = self._flat - torch.linalg.solve(system, gradient).float()
            if cost(tried, self._errors(tried, inputs)[0]) < cost(self._flat, errors):
                self._flat, self._damping = tried, max(self._damping / 10, 1e-8)
                return
            self._damping *= 5

    def _errors(self, flat: Tensor, inputs: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
        predicted = self._predict(self._named(flat), *inputs)
        counts = ~both_clipped(predicted, self._targets)
        return (predicted - self._targets) * counts, counts

    def _named(self, flat: Tensor) -> Weights:
        parts = flat.split([shape.numel() for shape in self._shapes.values()])
        return {
            n: part.view(shape)
            for (n, shape), part in zip(self._shapes.items(), parts, strict=True)
        }


def both_clipped(predicted: Tensor, reference: Tensor) -> Tensor:
    """Where the reference is at black or white, anything beyond that is right."""
    white, black = (reference - 1).abs() < 0.003, reference.abs() < 0.003
    return (white & (predicted > 1)) | (black & (predicted < 0))
