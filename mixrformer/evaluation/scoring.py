"""Scoring methods on pairs, picture by picture."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mixrformer import events
from mixrformer.data.manifests import Pair
from mixrformer.evaluation import metrics
from mixrformer.evaluation.baselines import Method
from mixrformer.parallel import in_parallel
from mixrformer.pictures.levels import fitted
from mixrformer.pictures.reading import read_picture

METRICS = ("psnr", "ssim", "uiqm", "uciqe")
Source = Callable[[Pair, np.ndarray], np.ndarray]
"""Gives a method's result for a pair, at the size of the raw picture that it is handed."""


@dataclass(frozen=True)
class Resizing:
    max_side: int
    """Pictures are scored at the raw one's size, shrunk to this longer side if need be."""
    square: int | None = None
    """Or else resized to this square, as benchmarks do."""

    def read(self, data: Path, pair: Pair) -> list[np.ndarray]:
        """The raw picture, then the reference if there is one."""
        assert pair.height and pair.width
        size = fitted((pair.height, pair.width), self.max_side)
        size = (self.square, self.square) if self.square else size
        return [read_picture(data / path, size) for path in (pair.raw, pair.reference) if path]

    def __str__(self) -> str:
        if self.square:
            return f"all resized to {self.square}x{self.square} (Pillow, bicubic)"
        return f"at the raw picture's size, up to {self.max_side} pixels on the longer side"


def computed(method: Method) -> Source:
    return lambda _pair, raw: method(raw)


def score(
    sources: Mapping[str, Source],
    pairs: Sequence[Pair],
    data: Path,
    protocol: Resizing,
    threads: int,
    rivals: Container[str] = (),
) -> pd.DataFrame:
    """A row for each method and picture: method, dive, scene, picture, and the metrics.

    `rivals` get no UIQM or UCIQE, which decide nothing. PSNR and SSIM need a reference.
    """

    def measure(name: str, result: np.ndarray, reference: np.ndarray | None = None) -> list[float]:
        errors = metrics.psnr, metrics.ssim
        return [
            *(np.nan if reference is None else f(result, reference) for f in errors),
            *(np.nan if name in rivals else f(result) for f in (metrics.uiqm, metrics.uciqe)),
        ]

    def rows(pair: Pair) -> list[tuple[object, ...]]:
        raw, *reference = protocol.read(data, pair)
        return [
            (name, pair.dive, pair.scene, pair.raw, *measure(name, source(pair, raw), *reference))
            for name, source in sources.items()
        ]

    scored = events.progress(in_parallel(rows, pairs, threads), "Scoring", len(pairs))
    columns = ["method", "dive", "scene", "picture", *METRICS]
    return pd.DataFrame([row for group in scored for row in group], columns=columns)
