"""The per-pixel loops, compiled. Tests hold them to their plain definitions."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numba
import numpy as np

from mixrformer.model.architecture import SAMPLES
from mixrformer.parallel import at_once
from mixrformer.pictures.levels import white

OFFSETS = slice(3, 12, 4)
"""Among the channels of a field."""
_PIXELS_PER_THREAD = 500_000
_compiled = numba.njit(nogil=True, cache=True, fastmath={"contract", "nsz"}, error_model="numpy")


def working_copy(picture: np.ndarray, side: int) -> np.ndarray:
    """(H, W, 3 or 4) -> (3, side, side) float32 in 0..1."""
    rows, columns = sample_places(picture.shape, side)
    return _sum_samples(picture, rows, columns) / np.float32(SAMPLES**2 * white(picture.dtype))


@_compiled
def _sum_samples(picture: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    sums = np.zeros((3, len(rows) // SAMPLES, len(columns) // SAMPLES), np.float32)
    for i, y in enumerate(rows):
        row, cells = picture[y], sums[:, i // SAMPLES]
        for cell in range(cells.shape[1]):
            red, green, blue = cells[0, cell], cells[1, cell], cells[2, cell]
            for j in range(SAMPLES):
                x = np.uint64(columns[SAMPLES * cell + j])  # Unsigned, so that no minus is sought.
                red += np.float32(row[x, 0])
                green += np.float32(row[x, 1])
                blue += np.float32(row[x, 2])
            cells[0, cell], cells[1, cell], cells[2, cell] = red, green, blue
    return sums


def sample_places(size: tuple[int, ...], side: int) -> list[np.ndarray]:
    """The rows and the columns whose pixels make up the working copy."""
    odd = 2 * np.arange(side * SAMPLES) + 1
    return [odd * length // (2 * len(odd)) for length in size[:2]]


def in_strips(work: Callable[[slice], None], size: tuple[int, ...], threads: int) -> None:
    """Share a picture's rows out among threads."""
    height, parts = size[0], min(threads, 1 + size[0] * size[1] // _PIXELS_PER_THREAD)
    at_once(work, [slice(height * i // parts, height * (i + 1) // parts) for i in range(parts)])


Frame = tuple[float, ...]
"""The top, left, bottom and right of what a field covers, in a picture's pixels."""


class Grid(NamedTuple):
    """A field, and where a picture's pixels lie among its cells."""

    maps: np.ndarray
    rows: np.ndarray
    edges: np.ndarray
    """The first column between each two cells' centres."""
    fractions: np.ndarray
    """How far each column lies from one centre to the next."""

    @classmethod
    def over(cls, field: np.ndarray, size: tuple[int, ...], frame: Frame | None = None) -> Grid:
        top, left, bottom, right = frame or (0, 0, *size[:2])
        # A copy of the outermost cells on each side holds the field constant toward the borders.
        down, across = (np.arange(-1, cells + 1).clip(0, cells - 1) for cells in field.shape[:2])
        rows = _along(size[0], field.shape[0], top, bottom)[0]
        return cls(
            field.take(down, 0).take(across, 1),
            rows,
            *_along(size[1], field.shape[1], left, right)[1:],
        )

    def part(self, rows: slice) -> Grid:
        return self._replace(rows=self.rows[rows])


@lru_cache(8)
def _along(
    length: int, cells: int, start: float, stop: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pixel's place among the cells along one axis, then a `Grid`'s edges and fractions."""
    places = ((np.arange(length) + 0.5 - start) * cells / (stop - start) + 0.5).clip(0, cells + 0.5)
    return places, np.searchsorted(places, np.arange(cells + 2)), (places % 1).astype(np.float32)


def apply_field(grid: Grid, picture: np.ndarray, out: np.ndarray, strength: float = 1) -> None:
    """Map contiguous (H, W, 3 or 4) pixels by a field, into `out` or in place."""
    top, given = np.float32(white(picture.dtype)), grid.maps.shape[2]
    maps = np.ones((*grid.maps.shape[:2], 13), np.float32)  # A lift of 1 is no tone curve.
    maps[..., :given] = grid.maps
    maps[..., OFFSETS] *= top
    levels = top, rounding_for(picture), np.float32(strength)
    _map_pixels(as_rows(picture, out), (maps, *grid[1:]), levels)


def as_rows(picture: np.ndarray, out: np.ndarray) -> tuple[np.ndarray, np.ndarray, tuple]:
    """Both as flat rows, and a tuple as long as a pixel.

    A tuple's length is a constant to the compiler, which can then vectorise.
    """
    return picture.reshape(len(picture), -1), out.reshape(len(out), -1), (0,) * picture.shape[2]


def rounding_for(picture: np.ndarray) -> np.float32:
    return np.float32(0.5 * (picture.dtype.kind == "u"))


@_compiled
def _map_pixels(pictures: tuple, grid: tuple, levels: tuple) -> None:
    (source, target, lanes), (maps, rows, edges, fractions) = pictures, grid
    (top, rounding, strength), n = levels, len(lanes)
    zero, one = np.float32(0), np.float32(1)
    m, d = np.empty(13, np.float32), np.empty(13, np.float32)  # A cell's map; its step to the next.
    for y, row in enumerate(rows):
        copy = source[y].copy()  # Overlapping arrays would be mapped one pixel at a time.
        above, below, down = maps[int(row)], maps[int(row) + 1], np.float32(row % 1)
        for cell, start in enumerate(edges[:-1]):
            along = fractions[start : edges[cell + 1]]
            pixels, out = copy[n * start :], target[y, n * start :]
            for k in range(len(m)):
                m[k] = above[cell, k] + down * (below[cell, k] - above[cell, k])
                d[k] = above[cell + 1, k] + down * (below[cell + 1, k] - above[cell + 1, k]) - m[k]
            for x in range(len(along)):
                pixel = pixels[n * x], pixels[n * x + 1], pixels[n * x + 2]
                mapped = (
                    _dot(m, 0, pixel) + along[x] * _dot(d, 0, pixel),
                    _dot(m, 4, pixel) + along[x] * _dot(d, 4, pixel),
                    _dot(m, 8, pixel) + along[x] * _dot(d, 8, pixel),
                )
                lift = m[12] + along[x] * d[12]
                brightest = min(max(mapped[0], mapped[1], mapped[2], zero), top)
                scale = strength * top * lift / (top + (lift - one) * brightest)
                for c in range(3):
                    value = scale * mapped[c] + (one - strength) * pixel[c]
                    out[n * x + c] = min(max(value, zero), top) + rounding
                if n == 4:
                    out[n * x + 3] = pixels[n * x + 3]


@_compiled
def _dot(maps: np.ndarray, first: int, pixel: tuple) -> np.float32:
    """One row of an affine map."""
    red, green, blue = pixel
    return maps[first] * red + maps[first + 1] * green + maps[first + 2] * blue + maps[first + 3]
