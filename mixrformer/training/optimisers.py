"""AdamW, with Muon for the hidden weight matrices, and their schedule."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from mixrformer.training.recipes import Recipe

_MUON_RATE = 3  # Relative to AdamW's.
_MOMENTUM = 0.95
_WEIGHT_DECAY = 0.01
_WARM_UP = 50
_MIN_RANK = 12


class Muon(torch.optim.Optimizer):
    """Momentum made orthogonal by Newton-Schulz iteration (Jordan et al. 2024).

    torch's own takes no convolutions, and works in bfloat16 a matrix at a time, which is slow
    on a CPU. Here the matrices of one shape form a group, and a batch.
    """

    def __init__(self, parameters: list[nn.Parameter], lr: float) -> None:
        by_shape = defaultdict(list)
        for parameter in parameters:
            by_shape[parameter.flatten(1).shape].append(parameter)
        super().__init__([{"params": group} for group in by_shape.values()], {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            weights = group["params"]
            gradient = torch.stack([weight.grad.flatten(1) for weight in weights])
            momentum = self.state[weights[0]].setdefault("momentum", torch.zeros_like(gradient))
            momentum.lerp_(gradient, 1 - _MOMENTUM)
            updates = _orthogonal(gradient.lerp(momentum, _MOMENTUM))
            rate = group["lr"] * max(1, updates.shape[1] / updates.shape[2]) ** 0.5
            shaped = [update.reshape_as(w) for update, w in zip(updates, weights, strict=True)]
            torch._foreach_mul_(weights, 1 - group["lr"] * _WEIGHT_DECAY)
            torch._foreach_add_(weights, shaped, alpha=-rate)


def _orthogonal(x: Tensor) -> Tensor:
    if x.shape[1] > x.shape[2]:
        return _orthogonal(x.mT).mT
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def make_optimisers(network: nn.Module, recipe: Recipe) -> list[torch.optim.Optimizer]:
    hidden: list[nn.Parameter] = []
    rest: list[nn.Parameter] = []
    for name, parameter in network.named_parameters():
        is_matrix = parameter.ndim > 1 and min(parameter.flatten(1).shape) >= _MIN_RANK
        starts_at_zero = not {"head", "slopes", "modulations"}.isdisjoint(name.split("."))
        (hidden if recipe.muon and is_matrix and not starts_at_zero else rest).append(parameter)
    adam = torch.optim.AdamW(rest, betas=(0.9, 0.99), weight_decay=_WEIGHT_DECAY, fused=True)
    return [adam, Muon(hidden, 0)] if hidden else [adam]


def set_rates(optimisers: list[torch.optim.Optimizer], recipe: Recipe, step: int) -> float:
    """A short warm-up, then linearly down to zero. Returns AdamW's rate."""
    warm_up = min(_WARM_UP, 1 + recipe.steps // 10)
    rate = recipe.learning_rate * min((step + 1) / warm_up, 1 - step / recipe.steps)
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"] = rate * (_MUON_RATE if isinstance(optimiser, Muon) else 1)
    return rate
