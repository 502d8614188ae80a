"""Augmented batches. A batch depends on the seed and the step alone, so training can resume."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from mixrformer.training.recipes import Recipe

_MIN_CROP = 0.85  # Tighter crops change the colour statistics that the reference was graded by.
_PATCH = 128  # For networks at native size.


@dataclass(frozen=True)
class Batch:
    raw: Tensor
    reference: Tensor
    small: Tensor | None
    """The raw picture's working copy."""


class Batches:
    def __init__(self, pairs: Tensor, recipe: Recipe, seed: int, share: slice) -> None:
        """`share` is this process's part of each batch."""
        self.pairs, self.recipe, self.seed, self.share = pairs, recipe, seed, share

    def __getitem__(self, step: int) -> Batch:
        size, side = self.recipe.batch_size, self.recipe.arch.working_size
        rng = np.random.default_rng([self.seed, 1, step])
        epochs, places = np.divmod(np.arange(step * size, (step + 1) * size), len(self.pairs))
        orders = (_order(self.seed, int(epoch), len(self.pairs)) for epoch in epochs)
        chosen = np.array([order[place] for order, place in zip(orders, places, strict=True)])
        rows, columns = self._axis(rng), self._axis(rng)
        columns = np.where(rng.random((size, 1)) < 0.5, columns[:, ::-1], columns)

        stored = self.pairs.shape[1]
        index = self._sent((chosen[:, None] * stored + rows) * stored)[:, :, None]
        index = index + self._sent(columns)[:, None]
        both = self.pairs.view(-1, 6).index_select(0, index.flatten()).view(*index.shape, 6)
        raw, reference = (both.permute(0, 3, 1, 2).contiguous() / 255).chunk(2, 1)
        if self.recipe.varied_water:
            raw = self._in_other_water(raw, reference, rng)
        if not side:
            return Batch(raw, reference, None)
        small = F.avg_pool2d(raw, 2)
        if not self.recipe.through_transfer:
            return Batch(small, F.avg_pool2d(reference, 2), small)
        # Single pixels, not means: their error is an unbiased sample of the full-size error.
        return Batch(raw[..., ::2, ::2], reference[..., ::2, ::2], small)

    def _axis(self, rng: np.random.Generator) -> np.ndarray:
        """(B, L): the stored rows or columns that make up each crop."""
        size, stored = self.recipe.batch_size, self.pairs.shape[1]
        if side := self.recipe.arch.working_size:
            length = rng.uniform(_MIN_CROP, 1, (size, 1))
            along = (np.arange(2 * side) + 0.5) / (2 * side)
            return ((rng.random((size, 1)) * (1 - length) + length * along) * stored).astype(int)
        patch = min(_PATCH, stored)
        return rng.integers(stored - patch + 1, size=(size, 1)) + np.arange(patch)

    def _in_other_water(self, raw: Tensor, reference: Tensor, rng: np.random.Generator) -> Tensor:
        """Some pictures get less water, up to none; others more veil, cast or darkness."""
        shape = (self.recipe.batch_size, 1, 1, 1)
        varied = rng.random(shape) < self.recipe.varied_water
        cleared = varied & (rng.random(shape) < 1 / 3)
        murky = varied & ~cleared
        clearing = cleared * rng.uniform(0.4, 1.3, shape).clip(max=1)
        veiling = murky * rng.uniform(-0.15, 0.45, shape)
        attenuation = rng.uniform((-0.7, -0.1, -0.25), (0.15, 0.1, 0.15), (shape[0], 3))
        gain = np.exp(murky * (rng.uniform(-0.6, 0.2, shape) + attenuation[..., None, None]))
        raw = raw.lerp(reference, self._sent(clearing.astype(np.float32)))
        raw = raw.lerp(raw.mean((2, 3), keepdim=True), self._sent(veiling.astype(np.float32)))
        return (raw * self._sent(gain.astype(np.float32))).clamp(0, 1)

    def _sent(self, values: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(values[self.share])
        if self.pairs.is_cuda:  # From pinned memory, the copy does not wait for the device.
            return tensor.pin_memory().to(self.pairs.device, non_blocking=True)
        return tensor.to(self.pairs.device)


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(count)
