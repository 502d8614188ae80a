"""Which pixels of a pair are scored."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mixrformer.data.aligned import AlignedPair
from mixrformer.data.manifests import Pair
from mixrformer.pictures.levels import fitted
from mixrformer.pictures.reading import read_picture

_TILES = 8  # Along each side.


@dataclass(frozen=True)
class View:
    raw: np.ndarray
    """The whole raw picture in sRGB, which is what a method is handed."""
    reference: np.ndarray | None = None
    """Only the part that is scored."""
    part: tuple[np.ndarray, ...] = ()

    def scored(self, result: np.ndarray) -> np.ndarray:
        return result[self.part]


@dataclass(frozen=True)
class Viewing:
    max_side: int
    """Of a larger picture, tiles are scored that add up to this longer side."""
    square: int | None = None
    """Or else the raw picture is resized to this square, as benchmarks do."""

    def view(self, data: Path, pair: Pair) -> View:
        assert pair.height and pair.width
        square = (self.square, self.square) if self.square else None
        if not pair.reference:
            size = square or fitted((pair.height, pair.width), self.max_side)
            return View(read_picture(data / str(pair.raw), size))
        aligned = AlignedPair.read(data, pair, square)
        rows, columns = aligned.shared_box
        size = fitted((len(rows), len(columns)), self.square or self.max_side)
        part = _tiles(rows, size[0]), _tiles(columns, size[1])
        return View(aligned.raw.shown(), aligned.reference_at(*part).clip(0, 1), np.ix_(*part))

    def __str__(self) -> str:
        if self.square:
            return f"all resized to {self.square}x{self.square} (Pillow, bicubic)"
        return f"at full size, on tiles of up to {self.max_side} pixels in all along a side"


def _tiles(span: range, length: int) -> np.ndarray:
    """`length` of the rows or columns of `span`, in runs that are spread evenly over it."""
    taken = np.arange(length)
    run = taken * _TILES // length
    return span.start + taken + (len(span) - length) * (2 * run + 1) // (2 * _TILES)
