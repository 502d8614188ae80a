"""Which part of one graded picture shows the seabed of another."""

import json
from collections.abc import Sequence

import numpy as np

from mixrformer.data.manifests import Pair
from mixrformer.data.pairing.alignment import Alignment, inside, pixel_centres

_MARGIN = 0.06  # Of a side. The links know nothing of the lens, or of parallax.


def shows_seabed_of(tests: Sequence[Pair], pair: Pair, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """At places in `pair`'s raw picture. All do, where an overlap has no known extent."""
    shared, layout = np.zeros(np.broadcast(x, y).shape, bool), json.loads(pair.layout or "{}")
    for test in tests:
        if pair.raw_sha256 not in test.overlaps.split():
            continue
        if test.raw_sha256 not in layout:
            return np.ones_like(shared)
        u, v = (a * x + b * y + c for a, b, c in layout[test.raw_sha256])
        shared |= np.maximum(abs(u - 0.5), abs(v - 0.5)) < 0.5 + _MARGIN
    return shared


def share_apart(pair: Pair, tests: Sequence[Pair]) -> float:
    """The share of the raw picture that is graded, and that none of `tests` shows."""
    x, y = pixel_centres(24, 24)
    graded = inside(*Alignment.of(pair).locate(x, y))
    return float(np.mean(graded & ~shows_seabed_of(tests, pair, x, y)))
