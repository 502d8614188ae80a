"""The gain maps in which a DNG or a GPR says how its lens darkens the corners."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

OPCODES_TAG = 51009
_GAIN_MAP = 9
_OPCODE, _SETTINGS = struct.Struct(">4I"), struct.Struct(">10I4dI")
_MOST_GAIN = 16


class GainMap(NamedTuple):
    corner: tuple[int, int]
    """The first sensor pixel that it is for, which tells its colour."""
    gains: np.ndarray
    """(rows, columns)"""
    origin: tuple[float, float]
    spacing: tuple[float, float]
    """Both as shares of the picture's height and width."""


def gain_maps(opcodes: bytes) -> Iterator[GainMap]:
    """Those for one colour of a Bayer pattern, as cameras write them."""
    at = 4
    while at + _OPCODE.size <= len(opcodes):
        kind, _, _, length = _OPCODE.unpack_from(opcodes, at)
        start, at = at + _OPCODE.size, at + _OPCODE.size + length
        body = opcodes[start:at]
        if kind != _GAIN_MAP or len(body) < _SETTINGS.size + 4:
            continue
        top, left, _, _, _, _, *pitch, rows, columns, down, across, y, x, planes = (
            _SETTINGS.unpack_from(body)
        )
        whole = planes == 1 and len(body) == _SETTINGS.size + 4 * rows * columns
        if (
            whole
            and pitch == [2, 2]
            and min(down, across) > 0
            and np.isfinite([down, across, y, x]).all()
        ):
            gains = np.frombuffer(body, ">f4", offset=_SETTINGS.size).reshape(rows, columns)
            if (gains > 0).all() and (gains <= _MOST_GAIN).all():
                yield GainMap((top % 2, left % 2), gains.astype(np.float32), (y, x), (down, across))


def even_out(light: np.ndarray, maps: dict[int, GainMap]) -> float:
    """Apply to each channel of (H, W, 3) uint16 its map, in place.

    So that nothing clips, all is also darkened by the factor that it returns.
    """
    most = max(float(each.gains.max()) for each in maps.values())
    for channel, own in maps.items():
        down, across = map(
            _weights, light.shape[:2], own.gains.shape, own.origin, own.spacing, strict=True
        )
        rows = own.gains @ across.T / np.float32(most)
        for top in range(0, len(light), 256):
            part = light[top : top + 256, :, channel]
            part[:] = part * (down[top : top + 256] @ rows) + np.float32(0.5)
    return most


def _weights(pixels: int, points: int, origin: float, spacing: float) -> np.ndarray:
    """(pixels, points), for linear interpolation along one axis."""
    places = (((np.arange(pixels) + 0.5) / pixels - origin) / spacing).clip(0, points - 1)
    return (1 - np.abs(places[:, None] - np.arange(points))).clip(0).astype(np.float32)
