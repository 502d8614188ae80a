"""Where each place of a raw picture lies in its reference."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mixrformer.data.manifests import Pair


@dataclass(frozen=True)
class Alignment:
    """Places are shares of an upright picture's width and height: 0 and 1 are its outer edges."""

    homography: np.ndarray

    @classmethod
    def of(cls, pair: Pair) -> Self:
        return cls(np.frombuffer(pair.alignment).reshape(3, 3) if pair.alignment else np.eye(3))

    def locate(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Places in the raw picture -> the same in the reference; outside 0..1 where it has none."""
        u, v, w = (a * x + b * y + c for a, b, c in self.homography)
        return u / w, v / w
