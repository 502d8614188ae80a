"""Pairs decoded once, and kept small in memory: as samples of their full-size pixels."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from mixrformer import events
from mixrformer.data.aligned import AlignedPair
from mixrformer.data.manifests import Pair
from mixrformer.data.splitting.folds import Fold
from mixrformer.data.splitting.seabed import shows_seabed_of
from mixrformer.model.architecture import Architecture
from mixrformer.model.picture_model import working_copy
from mixrformer.parallel import in_parallel
from mixrformer.pictures.levels import to_uint8
from mixrformer.training.grids import CHANNELS

_SIDE = 192
_MEMORY = 1_500_000_000  # Bytes. Beyond 2,000 pairs the side shrinks to stay within it.
_MAX_CROPS = 16  # Of one pair, for a network at native size.
_WINDOW, _WINDOWS, _PAIRS_WITH_WINDOWS = 72, 16, 32
_BLOCKS, _BLOCK = 64, 10  # Along each side of a picture, and pixels along each side of a block.


@dataclass(frozen=True)
class Windows:
    """Small squares of one pair at native scale, to learn detail from."""

    raw: Tensor
    reference: Tensor
    """Both are (T, 3, side, side)."""
    places: Tensor
    """(T, side, side, 2): x and y in the raw picture, from -1 to 1."""
    small: Tensor
    """(1, 3, S, S): the raw picture's working copy."""
    resampled: bool
    """Whether the reference was laid over the raw picture by interpolation."""

    def apart_from(self, tests: Sequence[Pair], own: Pair) -> "Windows":
        x, y = np.moveaxis((self.places.numpy() + 1) / 2, -1, 0)
        kept = torch.from_numpy(~shows_seabed_of(tests, own, x, y).any((1, 2)))
        return replace(
            self, raw=self.raw[kept], reference=self.reference[kept], places=self.places[kept]
        )


@dataclass(frozen=True)
class Samples:
    grids: Tensor
    """(M, side, side, CHANNELS) float16, in extended sRGB, as `channels` parts them.

    A pair has one grid of single pixels, spread over the whole raw picture. For a network at
    native size it has several, each a crop.
    """
    owners: list[Pair]
    """The pair of each grid."""
    places: np.ndarray
    """(M, 2, side): where each grid's rows and columns lie in its raw picture, in 0..1."""
    windows: dict[Pair, Windows]
    averaged: "Samples | None" = None
    """Of the pairs that have windows: grids of small blocks' means, which have little noise."""

    def of(self, pairs: Iterable[Pair]) -> "Samples":
        wanted = set(pairs)
        rows = [i for i, owner in enumerate(self.owners) if owner in wanted]
        grids = self.grids if len(rows) == len(self.owners) else self.grids[rows]
        windows = {pair: found for pair, found in self.windows.items() if pair in wanted}
        averaged = self.averaged and self.averaged.of(wanted)
        return Samples(grids, [self.owners[i] for i in rows], self.places[rows], windows, averaged)

    def teaching(self, fold: Fold) -> "Samples":
        """Those of its teachers, with nothing left of the grades where they show its tests."""
        kept = self.of(fold.teachers)
        if not fold.partly:
            return kept
        grids = kept.grids.clone()
        for grid, pair, (y, x) in zip(grids, kept.owners, kept.places, strict=True):
            hidden = torch.from_numpy(shows_seabed_of(fold.tests, pair, x[None], y[:, None]))
            grid[hidden, 3:6], grid[hidden, -1] = grid[hidden, :3], 0
        windows = {pair: w.apart_from(fold.tests, pair) for pair, w in kept.windows.items()}
        windows = {pair: found for pair, found in windows.items() if len(found.raw)}
        averaged = kept.averaged and kept.averaged.teaching(fold)
        return Samples(grids, kept.owners, kept.places, windows, averaged)


def stored_side(grids: int) -> int:
    return min(_SIDE, math.isqrt(_MEMORY // (2 * CHANNELS * grids)) // 16 * 16)


def load_samples(
    data: Path,
    pairs: Sequence[Pair],
    arch: Architecture,
    side: int,
    threads: int,
    detail: bool = True,
) -> Samples:
    """Without `detail`, no windows or blocks' means are taken. Pairs that validate need none."""
    most = min(_MAX_CROPS, _MEMORY // (2 * CHANNELS * side**2 * max(1, len(pairs))))
    areas = [(pair.height or 0) * (pair.width or 0) for pair in pairs]
    counts = [1 if arch.working_size else max(1, min(most, area // side**2)) for area in areas]
    starts = np.cumsum([0, *counts])
    grids = np.empty((starts[-1], side, side, CHANNELS), np.float16)
    places, windows = np.empty((starts[-1], 2, side)), {}
    blocks = {}

    def load(i: int) -> None:
        aligned, rng = AlignedPair.read(data, pairs[i]), np.random.default_rng(i)
        smooth = None
        if arch.working_size:
            smooth = to_uint8(aligned.raw.resized((side, side)).shown()) / 255
            fits = aligned.native and min(map(len, aligned.shared_box)) >= _WINDOW
            if detail and fits and i < _PAIRS_WITH_WINDOWS:
                windows[i] = _windows(aligned, smooth, arch.working_size, rng)
                blocks[i] = _block_means(aligned, smooth)
        for row in range(starts[i], starts[i + 1]):
            rows, columns = (
                _spread(aligned, side) if arch.working_size else _crop(aligned, side, rng)
            )
            grids[row] = _grid(aligned, rows, columns, smooth)
            places[row] = (np.array([rows, columns]) + 0.5) / np.array(aligned.size)[:, None]

    for _ in events.progress(
        in_parallel(load, range(len(pairs)), threads), "Loading pairs", len(pairs)
    ):
        pass
    owners = [pair for pair, count in zip(pairs, counts, strict=True) for _ in range(count)]
    samples, detailed = Samples(torch.from_numpy(grids), owners, places, {}), sorted(windows)
    if not detailed:
        return samples
    middles = np.broadcast_to((np.arange(_BLOCKS) + 0.5) / _BLOCKS, (len(detailed), 2, _BLOCKS))
    means = torch.from_numpy(np.array([blocks[i] for i in detailed], np.float16))
    averaged = Samples(means, [pairs[i] for i in detailed], middles, {})
    return replace(samples, windows={pairs[i]: windows[i] for i in detailed}, averaged=averaged)


def _pixels(aligned: AlignedPair, rows: np.ndarray, columns: np.ndarray) -> list[np.ndarray]:
    """The raw picture's, the reference's, and whether the reference shows each.

    A result is in its raw picture's space, so the reference counts only as far as that goes.
    """
    raw, (reference, shared) = aligned.raw_at(rows, columns), aligned.overlay(rows, columns)
    return [raw, reference if aligned.raw.profile else reference.clip(0, 1), shared]


def _grid(
    aligned: AlignedPair, rows: np.ndarray, columns: np.ndarray, smooth: np.ndarray | None
) -> np.ndarray:
    raw, reference, shared = _pixels(aligned, rows, columns)
    reference[~shared] = raw[~shared]
    return np.dstack([raw, reference, raw if smooth is None else smooth, shared])


def _block_means(aligned: AlignedPair, smooth: np.ndarray) -> np.ndarray:
    offsets = np.arange(_BLOCK) - _BLOCK // 2
    middles = zip(_spread(aligned, _BLOCKS), aligned.size, strict=True)
    rows, columns = ((middle[:, None] + offsets).ravel().clip(0, n - 1) for middle, n in middles)
    means = (
        _grid(aligned, rows, columns, None)
        .reshape(_BLOCKS, _BLOCK, _BLOCKS, _BLOCK, -1)
        .mean((1, 3))
    )
    means[..., 6:9] = cv2.resize(smooth, (_BLOCKS, _BLOCKS), interpolation=cv2.INTER_AREA)
    means[..., -1] = means[..., -1] == 1
    return means


def _spread(aligned: AlignedPair, side: int) -> list[np.ndarray]:
    """Rows and columns at even steps over the whole raw picture."""
    return [(2 * np.arange(side) + 1) * length // (2 * side) for length in aligned.size]


def _crop(aligned: AlignedPair, side: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The rows and columns of a square in the shared area, which is mirrored if it is smaller."""
    axes = []
    for span in aligned.shared_box:
        padded = np.pad(np.array(span), (0, max(0, side - len(span))), "symmetric")
        axes.append(padded[rng.integers(len(padded) - side + 1) :][:side])
    return axes


def _windows(
    aligned: AlignedPair, smooth: np.ndarray, side: int, rng: np.random.Generator
) -> Windows:
    height, width = aligned.size
    crops = [_crop(aligned, _WINDOW, rng) for _ in range(_WINDOWS)]
    pixels = np.array([_pixels(aligned, *crop)[:2] for crop in crops])
    raw, reference = torch.from_numpy(pixels).permute(1, 0, 4, 2, 3).contiguous()
    places = [np.dstack(np.meshgrid((x + 0.5) / width, (y + 0.5) / height)) for y, x in crops]
    small = working_copy(torch.tensor(smooth).permute(2, 0, 1)[None].float(), side)
    centred = torch.tensor(2 * np.array(places) - 1).float()
    return Windows(raw, reference, centred, small, resampled=bool(aligned.alignment))
