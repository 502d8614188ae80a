"""A pair's two pictures, decoded, with the reference laid over the raw picture's grid."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from mixrformer.data.manifests import Pair
from mixrformer.data.pairing.alignment import Alignment, inner_box, inside
from mixrformer.pictures import colour
from mixrformer.pictures.levels import resize, to_unit
from mixrformer.pictures.reading import read_unconverted

_SAME_SCALE = 1.1  # A picture whose pixels are finer than this, beside the other's, is shrunk.
_PROBES = 128  # Along each side, to find the shared area.
_PROBED = (np.arange(_PROBES) + 0.5) / _PROBES


@dataclass(frozen=True)
class Layer:
    """An upright picture in its own colour space."""

    pixels: np.ndarray
    profile: bytes | None

    def resized(self, size: tuple[int, int]) -> Self:
        return replace(self, pixels=resize(self.pixels, size))

    def extended(self, some_pixels: np.ndarray) -> np.ndarray:
        """Pixels taken from this picture, as float32 in extended sRGB."""
        if not self.profile:
            return to_unit(some_pixels)
        from mixrformer.pictures.gamut import space_of

        return space_of(self.profile).to_extended(some_pixels)

    def shown(self) -> np.ndarray:
        """In sRGB, at its own depth."""
        return colour.to_srgb(self.pixels, self.profile) if self.profile else self.pixels


@dataclass(frozen=True)
class AlignedPair:
    raw: Layer
    reference: Layer
    alignment: Alignment | None
    """None where the two have the same frame, and so the same size."""
    native: bool
    """Whether the raw picture has its own size."""

    @classmethod
    def read(cls, data: Path, pair: Pair, size: tuple[int, int] | None = None) -> Self:
        """With the raw picture at `size`, or else at the finest scale that both pictures have."""
        raw, reference = (
            Layer(*read_unconverted(data / str(path), size)) for path in (pair.raw, pair.reference)
        )
        alignment = Alignment.of(pair) if pair.alignment else None
        own, theirs = raw.pixels.shape[:2], np.array(reference.pixels.shape[:2])
        spans = _spans(alignment, reference) if alignment else theirs
        scale = np.sqrt(np.prod(spans) / np.prod(own))
        size = size or (_whole(scale * np.array(own)) if scale * _SAME_SCALE < 1 else own)
        finer = np.sqrt(np.prod(spans) / np.prod(size))
        if not alignment:
            reference = reference.resized(size)
        elif finer > _SAME_SCALE:
            reference = reference.resized(_whole(theirs / finer))
        return cls(raw.resized(size), reference, alignment, size == (pair.height, pair.width))

    @property
    def size(self) -> tuple[int, int]:
        return self.raw.pixels.shape[0], self.raw.pixels.shape[1]

    def raw_at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(rows, columns, 3) float32, in extended sRGB."""
        return self.raw.extended(self.raw.pixels[np.ix_(rows, columns)])

    def reference_at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """As `raw_at`. Only what `shares` marks has a meaning."""
        return self.overlay(rows, columns)[0]

    def overlay(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What `reference_at` and `shares` give, with each place located once."""
        pixels = self.reference.pixels
        if not self.alignment:
            taken = pixels[np.ix_(rows, columns)]
            return self.reference.extended(taken), self.shares(rows, columns)
        u, v = self._in_reference(rows, columns)
        x, y = (u * pixels.shape[1] - 0.5).astype("f4"), (v * pixels.shape[0] - 0.5).astype("f4")
        warped = cv2.remap(pixels, x, y, cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REPLICATE)
        return self.reference.extended(warped), inside(u, v)

    def shares(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """(rows, columns) bool: whether the reference shows that pixel."""
        if not self.alignment:
            return np.ones((len(rows), len(columns)), bool)
        return inside(*self._in_reference(rows, columns))

    @cached_property
    def shared_box(self) -> tuple[range, range]:
        """The rows and the columns of a large rectangle that both pictures show."""
        if not self.alignment:
            return range(self.size[0]), range(self.size[1])
        box = inner_box(inside(*self.alignment.locate(*np.meshgrid(_PROBED, _PROBED))))
        rows, columns = (_PROBED[[span.start, span.stop - 1]] for span in box)
        return range(*_whole(rows * self.size[0])), range(*_whole(columns * self.size[1]))

    def _in_reference(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        assert self.alignment
        height, width = self.size
        return self.alignment.locate(*np.meshgrid((columns + 0.5) / width, (rows + 0.5) / height))


def _spans(alignment: Alignment, reference: Layer) -> np.ndarray:
    """The raw picture's height and width, in pixels of the reference."""
    x, y = alignment.locate(*np.meshgrid(_PROBED, _PROBED))
    places = x * reference.pixels.shape[1] + 1j * y * reference.pixels.shape[0]
    places[~inside(x, y)] = np.nan
    return np.array([np.nanmedian(abs(np.diff(places, axis=axis))) for axis in (0, 1)]) * _PROBES


def _whole(numbers: np.ndarray) -> tuple[int, int]:
    first, second = (max(1, round(float(number))) for number in numbers)
    return first, second
