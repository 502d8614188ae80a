"""Between a photo's own colour space and extended sRGB, which loses no colour.

Extended sRGB is sRGB with levels past 0 and 1, and its curve mirrored below 0. Little CMS reads
the profile; its curves and primaries are then applied here, ten times faster than it would.
"""

from dataclasses import dataclass
from functools import lru_cache

import numba
import numpy as np

from mixrformer.pictures.colour import to_linear_srgb
from mixrformer.pictures.levels import white

_STEPS = 2048  # Of a table, from 0 to 1.
_AXIS = np.linspace(0, 2, 2 * _STEPS + 1)
_compiled = numba.njit(nogil=True, cache=True, fastmath={"contract"}, error_model="numpy")


@dataclass(frozen=True)
class Space:
    decoding: np.ndarray
    """(3, steps): each channel's light, by its level."""
    encoding: np.ndarray
    """(3, steps): its level, by the square root of its light."""
    primaries: np.ndarray
    """(3, 3): from its light to sRGB's."""

    def to_extended(self, pixels: np.ndarray) -> np.ndarray:
        """(H, W, 3 or 4) of any type -> (H, W, 3) float32."""
        out = np.empty((*pixels.shape[:2], 3), np.float32)
        _convert(pixels, self.decoding, self.primaries, _SRGB.encoding, out)
        return out

    def from_extended(self, extended: np.ndarray, out: np.ndarray) -> None:
        """Into the RGB channels of `out`, clipped to this space."""
        inverse = np.linalg.inv(self.primaries)
        _convert(extended, _SRGB.decoding, inverse, self.encoding, out, clip=True)


def _space(light: np.ndarray, primaries: np.ndarray) -> Space:
    encoding = [np.interp(_AXIS, np.sqrt(curve), _AXIS) for curve in light]
    return Space(light.astype(np.float32), np.array(encoding, np.float32), primaries)


_SRGB_LIGHT = np.where(_AXIS > 0.04045, ((_AXIS + 0.055) / 1.055) ** 2.4, _AXIS / 12.92)
_SRGB = _space(np.stack([_SRGB_LIGHT] * 3), np.eye(3, dtype=np.float32))


@lru_cache(maxsize=16)
def space_of(profile: bytes) -> Space:
    levels = _AXIS.clip(max=1).astype(np.float32)
    ramps = to_linear_srgb(np.eye(3, dtype=np.float32)[:, None] * levels[:, None], profile)
    ramps -= ramps[:, :1]
    primaries = ramps[:, -1]
    light = np.einsum("csk,ck->cs", ramps, primaries) / np.square(primaries).sum(1, keepdims=True)
    # Rising everywhere, so that it has an inverse.
    light = np.maximum.accumulate(light.astype(float), 1) + (_AXIS - levels) + 1e-9 * _AXIS
    return _space(light, np.ascontiguousarray(primaries.T))


def _convert(
    pixels: np.ndarray,
    decoding: np.ndarray,
    matrix: np.ndarray,
    encoding: np.ndarray,
    out: np.ndarray,
    clip: bool = False,
) -> None:
    limits = (0, 1) if clip else (-2, 2)
    scales = 1 / white(pixels.dtype), white(out.dtype), 0.5 * (out.dtype.kind == "u")
    _convert_pixels(
        pixels, (decoding, matrix, encoding), np.array([*limits, *scales], np.float32), out
    )


@_compiled
def _convert_pixels(pixels: np.ndarray, steps: tuple, numbers: np.ndarray, out: np.ndarray) -> None:
    (decoding, matrix, encoding), (low, high, to_unit, top, rounding) = steps, numbers
    light = np.empty((3, pixels.shape[1]), np.float32)
    mixed = np.empty(pixels.shape[1], np.float32)
    for y in range(len(pixels)):
        for c in range(3):
            table, row = decoding[c], light[c]
            for x in range(len(row)):
                row[x] = _looked_up(table, np.float32(pixels[y, x, c]) * to_unit)
        for c in range(3):
            (red, green, blue), table = matrix[c], encoding[c]
            for x in range(len(mixed)):
                value = red * light[0, x] + green * light[1, x] + blue * light[2, x]
                mixed[x] = np.copysign(np.sqrt(abs(value)), value)
            for x in range(len(mixed)):
                out[y, x, c] = min(max(_looked_up(table, mixed[x]), low), high) * top + rounding


@_compiled
def _looked_up(table: np.ndarray, value: np.float32) -> np.float32:
    place = min(np.float32(2 * _STEPS - 0.01), abs(value) * np.float32(_STEPS))
    i = np.uint32(place)
    low, high = table[i], table[i + np.uint32(1)]
    return np.copysign(low + (place - np.float32(i)) * (high - low), value)
