"""Colour profiles for files that name their colour space, and hold no profile of it."""

import struct
from collections.abc import Sequence

import imagecodecs
import numpy as np

from mixrformer.errors import UserError
from mixrformer.pictures.highlights import HDR_CURVES, srgb_light

_D65 = (0.3127, 0.3290)
# The white point, then red, green and blue, by their numbers in ITU-T H.273.
_PRIMARIES = {
    1: (*_D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06),
    4: (0.310, 0.316, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),
    5: (*_D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    **dict.fromkeys((6, 7), (*_D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07)),
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
    12: (*_D65, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06),
}
_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}  # Viewers show the other SDR curves as sRGB's.
PROPHOTO = (0.3457, 0.3585, 0.7347, 0.2653, 0.1596, 0.8404, 0.0366, 0.0001)
PROPHOTO_GAMMA = 1.8
_DATE = struct.pack(">6H", 2026, 1, 1, 0, 0, 0)  # So that one space always gives the same bytes.


def profile_for_codes(primaries: int, transfer: int) -> bytes:
    """By the numbers in HEIF's and AVIF's nclx, and in PNG's cICP. Empty for sRGB."""
    if transfer in HDR_CURVES:
        raise UserError(
            f"it is {HDR_CURVES[transfer]} HDR, which the model cannot read; export it as SDR"
        )
    return profile_for(_PRIMARIES.get(primaries), _GAMMAS.get(transfer))


def profile_for(chromaticities: Sequence[float] | None, gamma: float | None) -> bytes:
    """What is None is as in sRGB. Empty if all is."""
    points = np.reshape(chromaticities or _PRIMARIES[1], (4, 2))
    is_srgb = not gamma and np.allclose(points.ravel(), _PRIMARIES[1], atol=0.002)
    return b"" if is_srgb else _profile(points, gamma)


def srgb_profile() -> bytes:
    return _dated(imagecodecs.cms_profile("srgb"))


def _profile(points: np.ndarray, gamma: float | None) -> bytes:
    curve = srgb_light(np.linspace(0, 1, 1024))
    white, *primaries = np.column_stack([points, np.ones(4)]).tolist()
    try:
        profile = imagecodecs.cms_profile(
            "rgb",
            whitepoint=white,
            primaries=np.ravel(primaries).tolist(),
            **({"gamma": gamma} if gamma else {"transferfunction": curve.astype(np.float32)}),
        )
    except imagecodecs.CmsError:  # They span no space, and viewers ignore them.
        return b""
    return _dated(profile)


def _dated(profile: bytes) -> bytes:
    return bytes(profile[:24] + _DATE + profile[36:])
