"""Light that is brighter than white, as in RAW and HDR, rolled off so that none of it clips."""

from functools import cache

import numpy as np

from mixrformer.pictures.levels import from_unit

HDR_CURVES = {16: "PQ", 18: "HLG"}
"""By their numbers in ITU-T H.273."""
HDR_RANGE = "its HDR range"
_KNEE = 0.5  # Light up to this share of white is left as it is.
_WHITE_NITS, _PEAK_NITS = 203, 1000  # As in ITU-R BT.2408.


def rolled_off(light: np.ndarray, headroom: float, knee: float = _KNEE) -> np.ndarray:
    """From 0..`headroom` to 0..1, by a shoulder that leaves the knee at slope 1."""
    if headroom <= 1:
        return light
    over, bend = (light - knee).clip(0), 1 / (1 - knee) - 1 / (headroom - knee)
    return light.clip(max=knee) + over / (1 + bend * over)


def srgb_levels(light: np.ndarray) -> np.ndarray:
    """uint16, on sRGB's curve."""
    light = np.nan_to_num(light).clip(0, 1)
    levels = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return from_unit(levels, np.uint16)


def from_hdr(levels: np.ndarray, curve: int) -> np.ndarray:
    """uint16 levels on one of `HDR_CURVES`, as `srgb_levels` of the same primaries."""
    return _table(curve)[levels]


def pq_light(levels: np.ndarray) -> np.ndarray:
    """The display's light as a share of 10,000 nits, by ITU-R BT.2100."""
    root = levels ** (32 / 2523)
    return (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305)


def hlg_light(levels: np.ndarray) -> np.ndarray:
    """The scene's light, by ITU-R BT.2100."""
    bright = (np.exp((levels - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(levels > 0.5, bright, levels**2 / 3)


def srgb_light(levels: np.ndarray) -> np.ndarray:
    return np.where(levels > 0.04045, ((levels + 0.055) / 1.055) ** 2.4, levels / 12.92)


@cache
def _table(curve: int) -> np.ndarray:
    levels = np.linspace(0, 1, 1 << 16)
    if HDR_CURVES[curve] == "PQ":
        nits = 10_000 * pq_light(levels)
    else:
        nits = _PEAK_NITS * hlg_light(levels) ** 1.2
    return srgb_levels(rolled_off(nits / _WHITE_NITS, nits[-1] / _WHITE_NITS))
