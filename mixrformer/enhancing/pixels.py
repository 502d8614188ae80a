"""The per-pixel loops, compiled. Tests hold them to their plain definitions."""

from collections.abc import Callable

import numba
import numpy as np

from mixrformer.model.architecture import SAMPLES
from mixrformer.parallel import at_once
from mixrformer.pictures.levels import white

_PIXELS_PER_THREAD = 500_000
_STRIP = 4_000_000  # Pixels.
_compiled = numba.njit(nogil=True, cache=True, fastmath={"contract", "nsz"}, error_model="numpy")


def working_copy(picture: np.ndarray, side: int) -> np.ndarray:
    """(H, W, 3 or 4) -> (3, side, side) float32 in 0..1."""
    odd = 2 * np.arange(side * SAMPLES) + 1
    rows, columns = (odd * length // (2 * len(odd)) for length in picture.shape[:2])
    return _sum_samples(picture, rows, columns) / np.float32(SAMPLES**2 * white(picture.dtype))


@_compiled
def _sum_samples(picture: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    sums = np.zeros((3, len(rows) // SAMPLES, len(columns) // SAMPLES), np.float32)
    for i, y in enumerate(rows):
        for j, x in enumerate(columns):
            for c in range(3):
                sums[c, i // SAMPLES, j // SAMPLES] += np.float32(picture[y, x, c])
    return sums


def apply_field(field: np.ndarray, picture: np.ndarray, out: np.ndarray, threads: int = 1) -> None:
    """Map a contiguous (H, W, 3 or 4) picture by a (G, G, 12) field, into `out` or in place."""
    height, width, channels = picture.shape
    top = np.float32(white(picture.dtype))
    rounding = np.float32(0.5 * (picture.dtype.kind == "u"))
    # A copy of the outermost cells on each side holds the field constant toward the borders.
    maps = np.pad(field * np.array([1, 1, 1, top] * 3, np.float32), ((1,), (1,), (0,)), "edge")
    rows = (np.arange(height) + 0.5) * field.shape[0] / height + 0.5
    columns = (np.arange(width) + 0.5) * field.shape[1] / width + 0.5
    edges = np.searchsorted(columns, np.arange(field.shape[1] + 2))
    fractions = (columns % 1).astype(np.float32)
    source, target = picture.reshape(height, -1), out.reshape(height, -1)

    def map_rows(part: slice) -> None:
        grid = maps, rows[part], edges, fractions
        _map_pixels((source[part], target[part], (0,) * channels), grid, top, rounding)

    parts = min(threads, 1 + height * width // _PIXELS_PER_THREAD)
    at_once(map_rows, [slice(height * i // parts, height * (i + 1) // parts) for i in range(parts)])


@_compiled
def _map_pixels(pictures: tuple, grid: tuple, top: np.float32, rounding: np.float32) -> None:
    (source, target, lanes), (maps, rows, edges, fractions) = pictures, grid
    n = len(lanes)  # A tuple's length is a constant to the compiler, which can then vectorise.
    for y, row in enumerate(rows):
        copy = source[y].copy()  # Overlapping arrays would be mapped one pixel at a time.
        line = maps[int(row)] + np.float32(row % 1) * (maps[int(row) + 1] - maps[int(row)])
        for cell, start in enumerate(edges[:-1]):
            along = fractions[start : edges[cell + 1]]
            pixels, out = copy[n * start :], target[y, n * start :]
            m, d = line[cell], line[cell + 1] - line[cell]
            for x in range(len(along)):
                r, g, b = pixels[n * x], pixels[n * x + 1], pixels[n * x + 2]
                for c in range(3):
                    value = m[4 * c] * r + m[4 * c + 1] * g + m[4 * c + 2] * b + m[4 * c + 3]
                    slope = d[4 * c] * r + d[4 * c + 1] * g + d[4 * c + 2] * b + d[4 * c + 3]
                    value = min(max(value + along[x] * slope, np.float32(0)), top)
                    out[n * x + c] = value + rounding
                if n == 4:
                    out[n * x + 3] = pixels[n * x + 3]


def recolour(picture: np.ndarray, convert: Callable[[np.ndarray], np.ndarray]) -> None:
    """Change contiguous (H, W, 3 or 4) pixels in place, by a function of each RGB colour alone."""
    pixels = picture.reshape(-1, picture.shape[2])
    if picture.dtype != np.uint8 or len(pixels) < _PIXELS_PER_THREAD:
        for strip in np.array_split(pixels[None], 1 + len(pixels) // _STRIP, axis=1):
            strip[..., :3] = convert(strip[..., :3])
        return
    # A photo has a hundred times fewer colours than pixels, so each is converted once.
    present, table = np.zeros(1 << 24, bool), np.empty((1 << 24, 3), np.uint8)
    _mark_colours(pixels, present)
    keys = np.flatnonzero(present)
    table[keys] = convert(np.stack([keys >> 16, keys >> 8, keys], 1).astype(np.uint8)[None])[0]
    _look_up_colours(pixels, table)


@_compiled
def _key(pixels: np.ndarray, i: int) -> np.uint32:
    return np.uint32(pixels[i, 0] << 16 | pixels[i, 1] << 8 | pixels[i, 2])


@_compiled
def _mark_colours(pixels: np.ndarray, present: np.ndarray) -> None:
    for i in range(len(pixels)):
        present[_key(pixels, i)] = True


@_compiled
def _look_up_colours(pixels: np.ndarray, table: np.ndarray) -> None:
    for i in range(len(pixels)):
        key = _key(pixels, i)
        pixels[i, 0], pixels[i, 1], pixels[i, 2] = table[key, 0], table[key, 1], table[key, 2]
