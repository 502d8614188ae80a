"""The starter's training pairs: published ones in its look, and simulated ones."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch

from benchmarks.starter import target
from benchmarks.starter.close_ups import empty_water, overgrown, well_lit
from benchmarks.starter.lamps import under_lamps
from benchmarks.starter.scenes import SIDE, seabed
from benchmarks.starter.sources import Published
from benchmarks.starter.sunlight import in_sunlight
from mixrformer.training.grids import CHANNELS

SHARES = {
    "published": 0.33,
    "clear": 0.07,
    "lamps": 0.25,
    "sunlight": 0.25,
    "close-up": 0.08,
    "empty": 0.02,
}
_NEED_PHOTOS = ("published", "clear")
_OVERGROWN = 0.2  # The share of lamp-lit seabed that has a patch of one alga.


def training_grids(sets: Sequence[Published], count: int, seed: int) -> torch.Tensor:
    """Without any `sets`, all pairs are simulated, on drawn seabed."""
    shares = {kind: share for kind, share in SHARES.items() if sets or kind not in _NEED_PHOTOS}
    references = [reference for each in sets for reference in each.pairs[:, 1]]
    grids = np.ones((count, SIDE, SIDE, CHANNELS), np.float16)
    for number, grid in enumerate(grids):
        rng = np.random.default_rng([seed, number])
        kind = list(shares)[_drawn(rng, list(shares.values()))]
        raw, graded = pair_of(kind, rng, sets, references)
        graded = target.within_range(raw, graded.astype(np.float32))
        grid[..., :9] = np.dstack([raw, graded, raw])
    return torch.from_numpy(grids)


def pair_of(
    kind: str, rng: np.random.Generator, sets: Sequence[Published], references: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    if kind == "lamps":
        scene = seabed(rng, references, target.SEABED_COLOUR)
        if rng.random() < _OVERGROWN:
            scene = overgrown(rng, scene, rng.uniform(0.1, 0.8))
        return target.no_darker(*under_lamps(rng, scene))
    if kind == "sunlight":
        return target.no_darker(*in_sunlight(rng, seabed(rng, references, target.SAND_COLOUR)))
    if kind == "close-up":
        return well_lit(rng, seabed(rng, references, target.SEABED_COLOUR))
    if kind == "empty":
        return empty_water(rng)
    if kind == "clear":  # A good photo needs no more than its levels set.
        (photo,) = _cropped(rng, references[rng.integers(len(references))][None])
        return _by_another_camera(rng, photo), target.levelled(photo)
    pairs = sets[_drawn(rng, [each.weight for each in sets])].pairs
    raw, reference = _cropped(rng, pairs[rng.integers(len(pairs))])
    raw = _by_another_camera(rng, raw)
    return raw, target.in_daylight(raw, reference)


def _drawn(rng: np.random.Generator, weights: list[float]) -> int:
    return int(rng.choice(len(weights), p=np.array(weights) / sum(weights)))


def _cropped(rng: np.random.Generator, pictures: np.ndarray) -> list[np.ndarray]:
    whole = pictures.shape[1]
    height, width = (whole * (1 - 0.4 * rng.random(2) ** 2)).astype(int)
    top, left = rng.integers([whole - height + 1, whole - width + 1])
    parts = pictures[:, top : top + height, left : left + width]
    return [cv2.resize(part, (SIDE, SIDE)).astype(np.float32) / 255 for part in parts]


def _by_another_camera(rng: np.random.Generator, raw: np.ndarray) -> np.ndarray:
    """Half get another balance, exposure and haze, so that none is learnt by heart."""
    if rng.random() < 0.5:
        return raw
    haze, gamma = rng.uniform(0, 0.6) ** 2, rng.lognormal(0, 0.12)
    gains = rng.lognormal(-rng.exponential(0.12), 0.07, 3)
    raw = gains * (raw + haze * (raw.mean((0, 1)) - raw)) ** gamma
    return ((255 * raw).round().clip(0, 255) / 255).astype(np.float32)
