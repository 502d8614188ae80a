"""The field and the look on full-size pixels, compiled. Tests hold them to `model/look.py`.

A row is parted into its three channels, and each step runs along the whole of it. The compiler
then works on many pixels at once, and no step looks anything up.
"""

from typing import NamedTuple

import numba
import numpy as np

from mixrformer.enhancing.pixels import Grid, as_rows, rounding_for
from mixrformer.model.architecture import BASE_LIFT, KNOTS, TOE
from mixrformer.pictures.levels import white

_KNOT_COUNT = len(KNOTS)
_TOE = np.float32(TOE)
_RUN = 32  # A cell's pixels go in whole runs of this many. The next cell overwrites the excess.
_CACHE_LINE = 64  # Bytes.
compiled = numba.njit(
    nogil=True, cache=True, fastmath={"contract", "nsz", "nnan", "ninf"}, error_model="numpy"
)


class LookNumbers(NamedTuple):
    """A look's weights, rearranged for fewer operations: relu(x - k) is max(x, k) - k."""

    mix: np.ndarray
    knots: np.ndarray
    slope_changes: np.ndarray
    curve_offsets: np.ndarray
    hues_in: np.ndarray
    hues_out: np.ndarray
    finish: np.ndarray
    unmix: np.ndarray
    """Empty for the first version of the look, whose local tone is another too."""

    @classmethod
    def of(cls, weights: dict[str, np.ndarray]) -> LookNumbers:
        slopes = np.exp((weights["bends"] + weights["channel_bends"]).cumsum(1))
        changes, knots = np.diff(slopes, prepend=1), np.array(KNOTS)
        finish, unmix = np.eye(3, 4) + weights["finish"], np.empty((0, 3))
        if "unmix" in weights:  # Both then work on colours less their grey.
            finish[:, :3] -= weights["finish"][:, :3].mean(1, keepdims=True)
            unmix = np.eye(3) + weights["unmix"] - weights["unmix"].mean(1, keepdims=True)
        finish[:, 3] += weights["hues_out"] @ weights["hues_in"][:, 3]
        hues = weights["hues_in"] * [1, 1, 1, -1], weights["hues_out"]
        parts = np.eye(3) + weights["mix"], knots, changes, -changes @ knots, *hues, finish, unmix
        return cls(*(np.ascontiguousarray(part, np.float32) for part in parts))


def apply_look(
    look: LookNumbers,
    grid: Grid,
    picture: np.ndarray,
    out: np.ndarray,
    strength: float,
    reach: tuple[float, float],
) -> None:
    """As `apply_field`, for a look's field. Results are clipped to `reach`."""
    fractions = np.concatenate([grid.fractions, np.zeros(_RUN, np.float32)])
    cells = grid.maps, grid.rows, grid.edges, fractions
    _look_rows(
        as_rows(picture, out),
        cells,
        tuple(look),
        (0,) * len(look.hues_in),  # As in `as_rows`: the compiler then knows how many there are.
        np.float32(strength),
        levels_for(picture, out, reach),
    )


def levels_for(picture: np.ndarray, out: np.ndarray, reach: tuple[float, float]) -> np.ndarray:
    """What takes the picture's levels to 0..1; then `out`'s white, its rounding and its limits."""
    return np.array(
        [1 / white(picture.dtype), white(out.dtype), rounding_for(out), *reach], np.float32
    )


@compiled
def _look_rows(
    pictures: tuple,
    grid: tuple,
    look: tuple,
    units: tuple,
    strength: np.float32,
    levels: np.ndarray,
) -> None:
    (source, target, lanes), (maps, rows, edges, fractions) = pictures, grid
    mix, knots, slope_changes, curve_offsets, hues_in, hues_out, finish, unmix = look
    width = edges[-1]
    before, after, tone = _planes(width), _planes(width), _planes(width)
    line, cells = np.empty_like(maps[0]), maps.reshape(len(maps), -1)
    flat = line.ravel()
    red, green, blue = after[0, :width], after[1, :width], after[2, :width]
    for y, row in enumerate(rows):
        above, down = int(row), np.float32(row - int(row))
        for i in range(len(flat)):
            flat[i] = cells[above, i] + down * (cells[above + 1, i] - cells[above, i])
        part_channels(source[y], lanes, before, levels[0])
        if line.shape[1] > BASE_LIFT:
            _light_of_a_base(line, edges, fractions, before, after, tone[0])
        else:
            _light(line, edges, fractions, before, after)
        _local_tone(line, edges, fractions, tone)
        _mix(mix, red, green, blue)
        for c in range(3):
            _curve(knots, slope_changes[c], curve_offsets[c], after[c, :width])
            if len(unmix):
                _toned_light(tone, after[c, :width])
            else:
                _first_toned(tone, after[c, :width])
        if len(unmix):
            _mix(unmix, red, green, blue)
        _hues(hues_in, hues_out, units, finish, red, green, blue)
        if strength < 1:
            for c in range(3):
                for x in range(width):
                    after[c, x] = before[c, x] + strength * (after[c, x] - before[c, x])
        join_channels((red, green, blue), source[y], target[y], lanes, levels)


@compiled
def _planes(width: int) -> np.ndarray:
    """Three rows with room for a last run. Each starts on a line of the processor's cache."""
    length = (width // _RUN + 2) * _RUN
    room = np.zeros(3 * length + _CACHE_LINE, np.float32)
    start = (_CACHE_LINE - np.int64(room.ctypes.data) % _CACHE_LINE) // room.itemsize
    return room[start : start + 3 * length].reshape(3, length)


@compiled
def part_channels(row: np.ndarray, lanes: tuple, planes: np.ndarray, scale: np.float32) -> None:
    n, red, green, blue = len(lanes), planes[0], planes[1], planes[2]
    for x in range(len(row) // n):
        red[x] = np.float32(row[n * x]) * scale
        green[x] = np.float32(row[n * x + 1]) * scale
        blue[x] = np.float32(row[n * x + 2]) * scale


@compiled
def join_channels(
    planes: tuple, source: np.ndarray, row: np.ndarray, lanes: tuple, levels: np.ndarray
) -> None:
    """`levels` are as `levels_for` gives them. Alpha comes from `source`."""
    n, (red, green, blue) = len(lanes), planes
    scale, top, rounding, low, high = levels
    alpha = source[3::4].copy() if n == 4 else source
    for x in range(len(row) // n):
        row[n * x] = min(max(red[x], low), high) * top + rounding
        row[n * x + 1] = min(max(green[x], low), high) * top + rounding
        row[n * x + 2] = min(max(blue[x], low), high) * top + rounding
        if n == 4:
            row[n * x + 3] = np.float32(alpha[x]) * scale * top + rounding


@compiled
def _runs(edges: np.ndarray, cell: int) -> tuple[np.uint64, np.uint64]:
    """A cell's first column and its length. Unsigned, so that indexing tests for no minus."""
    length = edges[cell + 1] - edges[cell]
    return np.uint64(edges[cell]), np.uint64((length + _RUN - 1) // _RUN * _RUN)


@compiled
def _light(
    line: np.ndarray,
    edges: np.ndarray,
    fractions: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
) -> None:
    """The network's colour maps, then the gains in linear light."""
    for c in range(3):
        out = after[c]
        for cell in range(len(edges) - 1):
            maps, gain = _map_of(line, cell, c), line[cell, 12 + c]
            rise = line[cell + 1, 12 + c] - gain
            start, length = _runs(edges, cell)
            for i in range(length):
                x = start + i
                out[x] = _linear(_mapped(maps, before, x, fractions[x])) * (
                    gain + fractions[x] * rise
                )


@compiled
def _light_of_a_base(
    line: np.ndarray,
    edges: np.ndarray,
    fractions: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    scales: np.ndarray,
) -> None:
    """As `_light`, with the base's tone curve and the veil between the two. `scales` is scratch."""
    zero, one = np.float32(0), np.float32(1)
    red, green, blue = after[0], after[1], after[2]
    for cell in range(len(edges) - 1):
        start, length = _runs(edges, cell)
        for c in range(3):
            out, maps = after[c], _map_of(line, cell, c)
            for i in range(length):
                out[start + i] = _mapped(maps, before, start + i, fractions[start + i])
        first, rise = line[cell, BASE_LIFT], line[cell + 1, BASE_LIFT] - line[cell, BASE_LIFT]
        for i in range(length):
            x = start + i
            lift, brightest = first + fractions[x] * rise, max(red[x], green[x], blue[x], zero)
            scales[x] = lift / (one + (lift - one) * min(brightest, one))
        for c in range(3):
            out, veil, gain = after[c], line[cell, BASE_LIFT + 1 + c], line[cell, 12 + c]
            rise = line[cell + 1, 12 + c] - gain
            for i in range(length):
                x = start + i
                level = min(max(out[x] * scales[x], zero), one) - veil
                out[x] = _linear(level) * (gain + fractions[x] * rise)


@compiled
def _map_of(line: np.ndarray, cell: int, channel: int) -> tuple:
    """One row of a cell's affine map, and then its steps to the next cell's."""
    k = 4 * channel
    m0, m1, m2, m3 = line[cell, k], line[cell, k + 1], line[cell, k + 2], line[cell, k + 3]
    d0, d1 = line[cell + 1, k] - m0, line[cell + 1, k + 1] - m1
    return m0, m1, m2, m3, d0, d1, line[cell + 1, k + 2] - m2, line[cell + 1, k + 3] - m3


@compiled
def _mapped(maps: tuple, planes: np.ndarray, x: np.uint64, along: np.float32) -> np.float32:
    m0, m1, m2, m3, d0, d1, d2, d3 = maps
    r, g, b = planes[0, x], planes[1, x], planes[2, x]
    return m3 + m0 * r + m1 * g + m2 * b + along * (d3 + d0 * r + d1 * g + d2 * b)


@compiled
def _local_tone(
    line: np.ndarray, edges: np.ndarray, fractions: np.ndarray, tone: np.ndarray
) -> None:
    for term in range(3):
        out = tone[term]
        for cell in range(len(edges) - 1):
            value = line[cell, 15 + term]
            rise = line[cell + 1, 15 + term] - value
            start, length = _runs(edges, cell)
            for i in range(length):
                out[start + i] = value + fractions[start + i] * rise


@compiled
def _linear(level: np.float32) -> np.float32:
    return level * (abs(level) + (_TOE + _TOE))


@compiled
def _encoded(light: np.float32) -> np.float32:
    return np.copysign(np.sqrt(abs(light) + _TOE * _TOE) - _TOE, light)


@compiled
def _mix(mix: np.ndarray, red: np.ndarray, green: np.ndarray, blue: np.ndarray) -> None:
    m0, m1, m2, m3, m4, m5, m6, m7, m8 = mix.ravel()
    for x in range(len(red)):
        r, g, b = red[x], green[x], blue[x]
        red[x] = _encoded(m0 * r + m1 * g + m2 * b)
        green[x] = _encoded(m3 * r + m4 * g + m5 * b)
        blue[x] = _encoded(m6 * r + m7 * g + m8 * b)


@compiled
def _curve(knots: np.ndarray, changes: np.ndarray, offset: np.float32, plane: np.ndarray) -> None:
    for x in range(len(plane)):
        level = plane[x]
        bent = level + offset
        for k in range(_KNOT_COUNT):
            bent += changes[k] * max(level, knots[k])
        plane[x] = bent


@compiled
def _toned_light(tone: np.ndarray, plane: np.ndarray) -> None:
    """Levels with their local tone, as light."""
    offset, lift, bend = tone[0], tone[1], tone[2]
    for x in range(len(plane)):
        inside = min(max(plane[x], np.float32(0)), np.float32(1))
        hump = (inside - inside * inside) * (lift[x] + inside * bend[x])
        plane[x] = _linear(plane[x] + offset[x] + hump)


@compiled
def _first_toned(tone: np.ndarray, plane: np.ndarray) -> None:
    """Levels with the local tone of the look's first version."""
    offset, gain, bend = tone[0], tone[1], tone[2]
    for x in range(len(plane)):
        plane[x] = plane[x] + offset[x] + plane[x] * (gain[x] + plane[x] * bend[x])


@compiled
def _hues(
    hues_in: np.ndarray,
    hues_out: np.ndarray,
    units: tuple,
    finish: np.ndarray,
    red: np.ndarray,
    green: np.ndarray,
    blue: np.ndarray,
) -> None:
    into, out_of, count = hues_in.ravel(), hues_out.ravel(), len(units)
    f0, f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11 = finish.ravel()
    for x in range(len(red)):
        r, g, b = red[x], green[x], blue[x]
        new_red = f3 + f0 * r + f1 * g + f2 * b
        new_green = f7 + f4 * r + f5 * g + f6 * b
        new_blue = f11 + f8 * r + f9 * g + f10 * b
        for h in range(count):
            unit = max(into[4 * h] * r + into[4 * h + 1] * g + into[4 * h + 2] * b, into[4 * h + 3])
            new_red += out_of[h] * unit
            new_green += out_of[count + h] * unit
            new_blue += out_of[2 * count + h] * unit
        red[x], green[x], blue[x] = new_red, new_green, new_blue
