"""Levenberg-Marquardt, for models of a few hundred numbers. It needs only tens of steps."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor
from torch.func import jacrev, vmap

Weights = dict[str, Tensor]
_OUTLIER = 4  # A sample whose error is this many times the median counts half.
_TRIES = 8
_FIRST_DAMPING = 1e-4


class LeastSquares:
    """Fits `predict(weights, *inputs)`, which gives pixels' colours, to the `targets`.

    The inputs have a row for each target. A spring of its `stiffness` draws each weight toward
    its `rest`, which is at first where it starts. All three may be changed between steps.
    """

    def __init__(
        self,
        predict: Callable[..., Tensor],
        inputs: tuple[Tensor, ...],
        targets: Tensor,
        start: Weights,
        stiffness: Mapping[str, Tensor | float],
    ) -> None:
        self._predict, self.inputs, self._targets = predict, inputs, targets
        self._shapes = {name: value.shape for name, value in start.items()}
        self._flat, self._damping = self._flattened(start), _FIRST_DAMPING
        self.rest, self.stiffness = self._named(self._flat), dict(stiffness)

    @property
    def weights(self) -> Weights:
        return self._named(self._flat)

    def errors(self) -> Tensor:
        return self._errors(self._flat)

    def step(self) -> None:
        rest, springs = self._flattened(self.rest), self._flattened(self.stiffness)
        errors = self.errors()
        sizes = errors.norm(dim=1)
        trust = 1 / (1 + (sizes / (_OUTLIER * sizes.median() + 1e-4)) ** 2) / len(sizes)

        def cost(flat: Tensor, errors: Tensor) -> Tensor:
            return trust @ errors.square().sum(1) + springs @ (flat - rest).square()

        rows = (None, *[0] * len(self.inputs))
        slopes = vmap(jacrev(self._predict), rows)(self.weights, *self.inputs)
        jacobian = torch.cat([slope.flatten(2) for slope in slopes.values()], 2)
        jacobian = jacobian.mul_(((errors != 0) * trust.sqrt()[:, None])[..., None]).flatten(0, 1)
        gradient = jacobian.t() @ (errors * trust.sqrt()[:, None]).flatten()
        gradient = (gradient + springs * (self._flat - rest)).double()
        curvature = (jacobian.t() @ jacobian).double()
        for _ in range(_TRIES):
            system = curvature + (springs + self._damping).diag()
            tried = self._flat - torch.linalg.solve(system, gradient).float()
            if cost(tried, self._errors(tried)) < cost(self._flat, errors):
                self._flat, self._damping = tried, max(self._damping / 10, 1e-8)
                return
            self._damping *= 5

    def _errors(self, flat: Tensor) -> Tensor:
        return unclipped_errors(self._predict(self._named(flat), *self.inputs), self._targets)

    def _flattened(self, weights: Mapping[str, Tensor | float]) -> Tensor:
        shaped = (torch.as_tensor(weights[n]).expand(shape) for n, shape in self._shapes.items())
        return torch.cat([values.flatten() for values in shaped])

    def _named(self, flat: Tensor) -> Weights:
        parts = flat.split([shape.numel() for shape in self._shapes.values()])
        shaped = zip(self._shapes.items(), parts, strict=True)
        return {name: part.view(shape) for (name, shape), part in shaped}


def unclipped_errors(predicted: Tensor, reference: Tensor) -> Tensor:
    """Where the reference is clipped at black or white, anything beyond that is right."""
    white, black = (reference - 1).abs() < 0.003, reference.abs() < 0.003
    return (predicted - reference) * ~((white & (predicted > 1)) | (black & (predicted < 0)))
