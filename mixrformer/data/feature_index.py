"""Which of many pictures share features with one more, without comparing it with each."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from mixrformer.data.features import Features

_STRONGEST = 400  # Features of each picture.
_DIMENSIONS = 32
_NEIGHBOURS = 8
_KD_TREES: dict[str, Any] = {"algorithm": 1, "trees": 4}
_FEWEST_VOTES = 2


class FeatureIndex:
    """The same pictures in the same order always give the same answers."""

    def __init__(self, pictures: Iterable[Features]) -> None:
        each = [features.descriptors[:_STRONGEST].copy() for features in pictures]
        self._owners = np.repeat(np.arange(len(each)), [len(rows) for rows in each])
        self._index = None
        if len(self._owners) < _DIMENSIONS:
            return
        sample = np.concatenate(each)[:: 1 + len(self._owners) // 20_000]
        _, self._axes = cv2.PCACompute(_rooted(sample), np.empty(0), maxComponents=_DIMENSIONS)
        self._points = np.concatenate([_rooted(rows) @ self._axes.T for rows in each])
        cv2.setRNGSeed(0)
        self._index = cv2.flann.Index(self._points, _KD_TREES)

    def votes(self, features: Features) -> Counter[int]:
        """For the pictures that have several of these features, by their number: how many."""
        if self._index is None or not len(features.descriptors):
            return Counter()
        queries = _rooted(features.descriptors[:_STRONGEST]) @ self._axes.T
        found, squared = self._index.knnSearch(queries, _NEIGHBOURS, params={"checks": 16})
        # The last neighbour stands for chance: only those that are much nearer vote.
        owners = self._owners[found[squared < 0.5 * squared[:, -1:]]]
        counts = Counter(owners.tolist())
        return Counter({n: counts[n] for n in sorted(counts) if counts[n] >= _FEWEST_VOTES})


def _rooted(descriptors: np.ndarray) -> np.ndarray:
    return np.sqrt(descriptors, dtype=np.float32)
