"""Augmented batches. A batch depends on the seed and the step alone, so training can resume."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from mixrformer.training.recipes import Recipe

_MIN_CROP = 0.95  # Tighter crops change the colour statistics that the reference was graded by.
_TINT = 0.05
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
        """All pictures get a slight tint; some lose their water, or get far more of it.

        Moderate changes would teach the model to ignore real differences between dives.
        """
        shape = (self.recipe.batch_size, 1, 1, 1)
        channels = (self.recipe.batch_size, 3, 1, 1)
        varied = rng.random(shape) < self.recipe.varied_water
        cleared = varied & (rng.random(shape) < 1 / 4)
        murky = varied & ~cleared
        veil = murky * rng.uniform(0, 0.6, shape)
        absorbed = rng.uniform((-1.5, -0.1, -0.5), (0.1, 0.1, 0.2), channels[:2]).reshape(channels)
        darkness = rng.uniform(-1.3, 0.5, shape).clip(max=0)
        gain = np.exp(murky * (absorbed + darkness) + rng.uniform(-_TINT, _TINT, channels))
        raw = raw.lerp(reference, self._sent(cleared.astype(np.float32)))
        raw = raw.lerp(raw.mean((2, 3), keepdim=True), self._sent(veil.astype(np.float32)))
        # Rounded as a camera would: what little red is left must not be trusted too far.
        return (raw * self._sent(255 * gain.astype(np.float32))).round().clamp(0, 255) / 255

    def _sent(self, values: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(values[self.share])
        if self.pairs.is_cuda:  # From pinned memory, the copy does not wait for the device.
            return tensor.pin_memory().to(self.pairs.device, non_blocking=True)
        return tensor.to(self.pairs.device)


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(count)
