"""The detail stage on full-size pixels, compiled. Tests hold it to `model/detail.py`."""

import numpy as np

from mixrformer.enhancing.look_pixels import compiled, join_channels, levels_for, part_channels
from mixrformer.enhancing.pixels import as_rows
from mixrformer.model.architecture import BANDS, DETAIL_REACH, FAINT, OPPONENTS, TEXTURED

# With its margins, a tile stays in the processor's cache, and its rows fill whole vectors.
_ROWS, _COLUMNS = 135, 512 - 2 * DETAIL_REACH
_FAINT, _FAINTISH = np.array(FAINT, np.float32)
_TEXTURED, _MORE_TEXTURED = np.square(np.array(TEXTURED, np.float32))


def apply_detail(
    weights: dict[str, np.ndarray],
    picture: np.ndarray,
    out: np.ndarray,
    strength: float,
    rows: slice,
) -> None:
    """Those `rows` of contiguous (H, W, 3 or 4) pixels, into `out`, which is another array."""
    gains = (
        (np.float32(strength) * weights["gains"]).reshape(BANDS, -1, 3).transpose(2, 0, 1).copy()
    )
    matrices = np.array([OPPONENTS, np.linalg.inv(OPPONENTS)], np.float32)
    pictures, levels, width = as_rows(picture, out), levels_for(picture, out, (0, 1)), out.shape[1]
    scratch = np.empty(
        (3, 3 * (_ROWS + 2 * DETAIL_REACH) * (_COLUMNS + 2 * DETAIL_REACH)), np.float32
    )
    for top in range(rows.start, rows.stop, _ROWS):
        for left in range(0, width, _COLUMNS):
            tile = top, min(top + _ROWS, rows.stop), left, min(left + _COLUMNS, width)
            _detail_tile(pictures, tile, gains, matrices, levels, scratch)


@compiled
def _detail_tile(
    pictures: tuple,
    tile: tuple,
    gains: np.ndarray,
    matrices: np.ndarray,
    levels: np.ndarray,
    scratch: np.ndarray,
) -> None:
    (source, target, lanes), (top, bottom, left, right) = pictures, tile
    n, first, start = len(lanes), max(0, top - DETAIL_REACH), max(0, left - DETAIL_REACH)
    height = min(len(source), bottom + DETAIL_REACH) - first
    width = min(source.shape[1] // n, right + DETAIL_REACH) - start
    size = 3 * height * width
    result, places = (
        scratch[0, :size].reshape(height, 3, width),
        scratch[1, :size].reshape(height, 3, width),
    )
    planes = scratch[2, :size].reshape(3, height, width)
    for y in range(height):
        part_channels(
            source[first + y, n * start : n * (start + width)], lanes, result[y], levels[0]
        )
        _mix(matrices[0], result[y])

    _take_channel(result, 0, planes[0])
    _find_places(planes[0], planes[1], planes[2], places)
    smooth, smoother, inner = planes[0], planes[1], slice(top - first, bottom - first)
    for c in range(3):
        _take_channel(result, c, smooth)
        for band in range(BANDS):
            _blur(smooth, smoother, 2**band)
            _add_band(
                smooth[inner], smoother[inner], places[inner], gains[c, band], result[inner], c
            )
            smooth, smoother = smoother, smooth

    kept = slice(n * left, n * right)
    for y in range(top, bottom):
        _mix(matrices[1], result[y - first])
        row, margin = result[y - first], left - start
        channels = row[0, margin:], row[1, margin:], row[2, margin:]
        join_channels(channels, source[y, kept], target[y, kept], lanes, levels)


@compiled
def _take_channel(planes: np.ndarray, c: int, out: np.ndarray) -> None:
    for y in range(len(out)):
        for x in range(out.shape[1]):
            out[y, x] = planes[y, c, x]


@compiled
def _mix(matrix: np.ndarray, planes: np.ndarray) -> None:
    m0, m1, m2, m3, m4, m5, m6, m7, m8 = matrix.ravel()
    one, two, three = planes[0], planes[1], planes[2]
    for x in range(len(one)):
        a, b, c = one[x], two[x], three[x]
        one[x], two[x] = m0 * a + m1 * b + m2 * c, m3 * a + m4 * b + m5 * c
        three[x] = m6 * a + m7 * b + m8 * c


@compiled
def _blur(plane: np.ndarray, out: np.ndarray, step: int) -> None:
    height, width = plane.shape
    padded = np.empty(width + 2 * step, np.float32)
    left, middle, right = padded[:width], padded[step : step + width], padded[2 * step :]
    for y in range(height):
        above, below = max(y - step, 0), min(y + step, height - 1)
        for x in range(width):
            middle[x] = plane[above, x] + plane[y, x] + plane[y, x] + plane[below, x]
        for x in range(step):
            padded[x], padded[step + width + x] = middle[0], middle[width - 1]
        for x in range(width):
            out[y, x] = (left[x] + middle[x] + middle[x] + right[x]) * np.float32(1 / 16)


@compiled
def _find_places(
    luma: np.ndarray, bright: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    """Into (H, 3, W): two measures of texture, and the brightness. It overwrites `luma`."""
    height, width = luma.shape
    _blur(luma, bright, 1)
    for y in range(height):
        for x in range(width):
            luma[y, x] = abs(luma[y, x] - bright[y, x])
    _blur(luma, scratch, 1)
    _blur(scratch, luma, 2)
    for y in range(height):
        for x in range(width):
            square = luma[y, x] * luma[y, x]
            out[y, 0, x] = square / (square + _TEXTURED)
            out[y, 1, x] = square / (square + _MORE_TEXTURED)
            out[y, 2, x] = bright[y, x]


@compiled
def _add_band(
    smooth: np.ndarray,
    smoother: np.ndarray,
    places: np.ndarray,
    gains: np.ndarray,
    result: np.ndarray,
    c: int,
) -> None:
    whole, faint, faintish, textured, more_textured, bright = gains
    for y in range(len(smooth)):
        for x in range(smooth.shape[1]):
            band = smooth[y, x] - smoother[y, x]
            by_texture = textured * places[y, 0, x] + more_textured * places[y, 1, x]
            result[y, c, x] += (
                (whole + by_texture + bright * places[y, 2, x]) * band
                + faint * min(max(band, -_FAINT), _FAINT)
                + faintish * min(max(band, -_FAINTISH), _FAINTISH)
            )
