"""Augmented batches. A batch depends on the seed and the step alone, so training can resume."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from mixrformer.training.grids import CHANNELS, channels
from mixrformer.training.recipes import Recipe

_MIN_CROP = 0.95  # Tighter crops change the colour statistics that the reference was graded by.
_BLOTCHES = 24  # Along each side.
_PATCH = 128  # For networks at native size.
_Limit = float | tuple[float, float, float]


@dataclass(frozen=True)
class Batch:
    raw: Tensor
    reference: Tensor
    weight: Tensor
    """(B, 1, H, W): how much each pixel counts."""
    small: Tensor | None
    """The raw picture's working copy."""


class Batches:
    def __init__(self, pairs: Tensor, recipe: Recipe, seed: int, share: slice) -> None:
        """`pairs` are grids, as in `Samples`. `share` is this process's part of each batch."""
        self.pairs, self.recipe, self.seed, self.share = pairs, recipe, seed, share
        self.size = recipe.batch_size * recipe.arch.members

    def __getitem__(self, step: int) -> Batch:
        size, side = self.size, self.recipe.arch.working_size
        rng = np.random.default_rng([self.seed, 1, step])
        epochs, places = np.divmod(np.arange(step * size, (step + 1) * size), len(self.pairs))
        orders = (_order(self.seed, int(epoch), len(self.pairs)) for epoch in epochs)
        chosen = np.array([order[place] for order, place in zip(orders, places, strict=True)])
        rows, columns = self._axis(rng), self._axis(rng)
        columns = np.where(rng.random((size, 1)) < self.recipe.mirrored, columns[:, ::-1], columns)

        stored = self.pairs.shape[1]
        index = self._sent((chosen[:, None] * stored + rows) * stored)[:, :, None]
        index = index + self._sent(columns)[:, None]
        grids = self.pairs.view(-1, CHANNELS).index_select(0, index.flatten())
        grids = grids.view(*index.shape, CHANNELS)
        # Single pixels, not means: their error is an unbiased sample of the full-size error.
        raw, reference, _, weight = channels(grids[:, ::2, ::2] if side else grids)
        raw = self._changed(raw, reference, step)
        if not side:
            return Batch(raw, reference, weight, None)
        _, graded, smooth, _ = channels(grids)
        small = F.avg_pool2d(self._changed(smooth, graded, step), 2)
        return Batch(raw, reference, weight, small)

    def _changed(self, raw: Tensor, reference: Tensor, step: int) -> Tensor:
        """The step's changes of water and tint, which are the same at any size."""
        rng = np.random.default_rng([self.seed, 2, step])
        if self.recipe.varied_water:
            raw = self._in_other_water(raw, reference, rng)
        if not (self.recipe.tint or self.recipe.varied_water):
            return raw
        tint = rng.uniform(-self.recipe.tint, self.recipe.tint, (self.size, 3, 1, 1))
        return (raw * self._sent(255 * np.exp(tint))).round().clamp(0, 255) / 255

    def _axis(self, rng: np.random.Generator) -> np.ndarray:
        """(B, L): the stored rows or columns that make up each crop."""
        size, stored = self.size, self.pairs.shape[1]
        if side := self.recipe.arch.working_size:
            length = rng.uniform(_MIN_CROP, 1, (size, 1))
            along = (np.arange(2 * side) + 0.5) / (2 * side)
            return ((rng.random((size, 1)) * (1 - length) + length * along) * stored).astype(int)
        patch = min(_PATCH, stored)
        return rng.integers(stored - patch + 1, size=(size, 1)) + np.arange(patch)

    def _in_other_water(self, raw: Tensor, reference: Tensor, rng: np.random.Generator) -> Tensor:
        """Some pictures lose their water, or get far more of it.

        Moderate changes would teach the model to ignore real differences between dives.
        """
        shape = (self.size, 1, 1, 1)
        varied = rng.random(shape) < self.recipe.varied_water
        cleared = varied & (rng.random(shape) < 1 / 4)
        murky = varied & ~cleared

        def drawn(low: _Limit, high: _Limit, channels: int = 1) -> Tensor:
            values = rng.uniform(low, high, (self.size, channels))
            return self._sent(murky * values[..., None, None])

        raw = raw.lerp(reference, self._sent(cleared))
        raw = raw.lerp(raw.mean((2, 3), keepdim=True), drawn(0, 0.6))
        raw = raw.lerp(raw * raw, drawn(-1, 1).relu())  # Dark, but for its bright subjects.
        absorbed, darkness = drawn((-1.5, -0.1, -0.5), (0.1, 0.1, 0.2), 3), drawn(-1.3, 0.5)
        raw = raw * (absorbed + darkness.clamp(max=0)).exp()
        # Cameras clip a faint red, and compression leaves blotches in it: it cannot be trusted.
        blotches = self._sent(rng.uniform(-1, 1, (self.size, 3, _BLOTCHES, _BLOTCHES)))
        blotches = F.interpolate(blotches * drawn(0, (0.03, 0.005, 0.01), 3), raw.shape[2:])
        return raw - drawn((-0.1, 0, 0), (0.15, 0, 0), 3).relu() + blotches

    def _sent(self, values: np.ndarray) -> Tensor:
        dtype = torch.int64 if values.dtype.kind == "i" else torch.float32
        tensor = torch.from_numpy(values[self.share]).to(dtype)
        if self.pairs.is_cuda:  # From pinned memory, the copy does not wait for the device.
            return tensor.pin_memory().to(self.pairs.device, non_blocking=True)
        return tensor.to(self.pairs.device)


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(count)
