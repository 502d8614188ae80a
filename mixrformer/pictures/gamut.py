"""Between a photo's own colour space and extended sRGB, which loses no colour.

Extended sRGB is sRGB with levels past 0 and 1, and its curve mirrored below 0. Little CMS reads
the profile; its curves and primaries are then applied here, ten times faster than it would.
"""

from dataclasses import dataclass
from functools import lru_cache

import numba
import numpy as np

from mixrformer.errors import UserError
from mixrformer.pictures.colour import to_linear_srgb
from mixrformer.pictures.levels import from_unit, white

_TERMS = 12
_LEVELS = np.linspace(0, 1, 1 << 16)
_compiled = numba.njit(
    nogil=True, cache=True, fastmath={"contract", "nsz", "nnan", "ninf"}, error_model="numpy"
)


def _polynomial(power: float, low: float) -> np.ndarray:
    """The terms of (1 + x) ** power from `low` - 1 on, highest first. Powers do not vectorise."""
    x = np.linspace(low, 1.45, 200) - 1
    return np.polyfit(x, (1 + x) ** power, _TERMS - 1).astype(np.float32)


_ENCODING, _DECODING = _polynomial(4 / 2.4, 0.23), _polynomial(0.8, 0.3)
# sRGB's curve is straight up to its knee. The two parts are added, as a branch does not vectorise.
_KNEE, _SLOPE, _OFFSET = np.float32(0.04045), np.float32(12.92), np.float32(0.055)
_ONE, _LAST = np.float32(1), np.float32(len(_LEVELS) - 1)


@dataclass(frozen=True, eq=False)
class Space:
    decoding: np.ndarray
    """(3, 65536): each channel's light, by its level."""
    encoding: np.ndarray
    """(3, 65536): its level, by the square root of its light."""
    primaries: np.ndarray
    """(3, 3): from its light to sRGB's."""

    def to_extended(self, pixels: np.ndarray) -> np.ndarray:
        """(H, W, 3 or 4) of any type -> (H, W, 3) float32."""
        levels = pixels if pixels.dtype.kind == "u" else from_unit(pixels, np.uint16)
        decoding = np.ascontiguousarray(self.decoding[:, :: 65535 // int(white(levels.dtype))])
        out = np.empty((*pixels.shape[:2], 3), np.float32)
        _to_extended(np.ascontiguousarray(levels), decoding, self.primaries, out)
        return out

    def from_extended(self, extended: np.ndarray, out: np.ndarray) -> None:
        """Into the RGB channels of contiguous `out`, clipped to this space."""
        _from_extended(extended, np.linalg.inv(self.primaries), _encoding(self, out.dtype), out)


@lru_cache(maxsize=16)
def space_of(profile: bytes) -> Space:
    probed = np.linspace(0, 1, 2048, dtype=np.float32) ** 2  # Curves bend most near black.
    ramps = to_linear_srgb(np.eye(3, dtype=np.float32)[:, None] * probed[:, None], profile)
    ramps -= ramps[:, :1]
    primaries = ramps[:, -1]
    if not abs(np.linalg.det(primaries)) > 1e-3:
        raise UserError("its colour profile describes no colours; export it as sRGB")
    light = np.einsum("csk,ck->cs", ramps, primaries) / np.square(primaries).sum(1, keepdims=True)
    # Rising everywhere, so that it has an inverse.
    roots = np.sqrt(np.maximum.accumulate(light.astype(float), 1) + 1e-12 * probed)
    decoding = np.array([np.interp(_LEVELS, probed, root) ** 2 for root in roots], np.float32)
    encoding = np.array([np.interp(_LEVELS, root, probed) for root in roots], np.float32)
    return Space(decoding, encoding, np.ascontiguousarray(primaries.T))


@lru_cache(maxsize=16)
def _encoding(space: Space, dtype: np.dtype) -> np.ndarray:
    return from_unit(space.encoding, dtype)


@_compiled
def _to_extended(
    pixels: np.ndarray, decoding: np.ndarray, matrix: np.ndarray, out: np.ndarray
) -> None:
    m0, m1, m2, m3, m4, m5, m6, m7, m8 = matrix.ravel()
    for y in range(len(pixels)):
        row = out[y].ravel()
        for x in range(pixels.shape[1]):
            r, g, b = (
                decoding[0, pixels[y, x, 0]],
                decoding[1, pixels[y, x, 1]],
                decoding[2, pixels[y, x, 2]],
            )
            row[3 * x], row[3 * x + 1] = m0 * r + m1 * g + m2 * b, m3 * r + m4 * g + m5 * b
            row[3 * x + 2] = m6 * r + m7 * g + m8 * b
        for i in range(len(row)):
            light = abs(row[i])
            power = _at(_ENCODING, np.sqrt(np.sqrt(max(light, _KNEE / _SLOPE))))
            level = (_ONE + _OFFSET) * power - _OFFSET + min(_SLOPE * light - _KNEE, np.float32(0))
            row[i] = np.copysign(level, row[i])


@_compiled
def _from_extended(
    extended: np.ndarray, matrix: np.ndarray, encoding: np.ndarray, out: np.ndarray
) -> None:
    m0, m1, m2, m3, m4, m5, m6, m7, m8 = matrix.ravel()
    width = extended.shape[1]
    light, steps = np.empty(3 * width, np.float32), np.empty(3 * width, np.int32)
    for y in range(len(extended)):
        row = extended[y].ravel()
        for i in range(len(row)):
            level = min(abs(row[i]), np.float32(2))
            base = (max(level, _KNEE) + _OFFSET) * (_ONE / (_ONE + _OFFSET))
            power = base * base * _at(_DECODING, np.sqrt(base))
            light[i] = np.copysign(power + min(level - _KNEE, np.float32(0)) / _SLOPE, row[i])
        for x in range(width):
            r, g, b = light[3 * x], light[3 * x + 1], light[3 * x + 2]
            light[3 * x], light[3 * x + 1] = m0 * r + m1 * g + m2 * b, m3 * r + m4 * g + m5 * b
            light[3 * x + 2] = m6 * r + m7 * g + m8 * b
        for i in range(len(light)):
            steps[i] = np.sqrt(min(max(light[i], np.float32(0)), _ONE)) * _LAST + np.float32(0.5)
        for x in range(width):
            for c in range(3):
                out[y, x, c] = encoding[c, np.uint32(steps[3 * x + c])]


@numba.njit(inline="always")  # Or its callers' loops do not vectorise.
def _at(terms: np.ndarray, value: np.float32) -> np.float32:
    total = np.float32(0)
    for i in range(_TERMS):
        total = total * (value - _ONE) + terms[i]
    return total
