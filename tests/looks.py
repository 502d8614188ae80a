"""Grades with a known look, as an editor would make them, and samples to learn from."""

from functools import cache

import cv2
import numpy as np

from mixrformer.data.manifests import Pair
from mixrformer.training.dataset import Samples
from mixrformer.training.grids import grids_of


@cache
def photo(number, height=128, width=128):
    """A dark raw picture of coloured gravel, with an exposure and a cast of its own."""
    rng = np.random.default_rng([11, number])
    light = np.zeros((height, width, 3), np.float32)
    for cell, colour in (3, 0.15), (8, 0.4), (24, 0.3):
        size = height // cell + 1, width // cell + 1
        noise = rng.normal(size=(*size, 1)) + colour * rng.normal(size=(*size, 3))
        light += cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)
    water = np.array([36, 46, 34]) * np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.08, 3))
    return (np.exp(0.3 * light) * water).clip(0, 255).round().astype(np.uint8)


def graded(raw, balance=False, stops=0.0, warmth=1.0):
    """Gains in linear light, an S-curve, and stronger greens. It shares no code with `Look`."""
    unit = raw / 255
    gains = unit.mean() / unit.mean((0, 1)) if balance else np.array([1.2 * warmth, 1, 1.3])
    lifted = (unit * gains * 2 ** ((1.2 + stops) / 2.2)) ** 1.3
    toned = lifted / (lifted + 0.3) * 1.15
    grey = toned.mean(-1, keepdims=True)
    greenness = (toned[..., 1:2] - grey).clip(0)
    return (255 * (grey + (toned - grey) * (1.1 + 4 * greenness)).clip(0, 1)).round().astype("u1")


def samples(pairs):
    """Of (raw, reference) pictures, each a scene of its own."""
    names = map(str, range(len(pairs)))
    owners = [Pair("dive", n, n, raw_sha256=n, scene=n) for n in names]
    return Samples(grids_of(pairs), owners, np.zeros((len(pairs), 2, 1)), {})
