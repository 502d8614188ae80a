"""Colour profiles. Models see sRGB; results go back into the photo's own space."""

from functools import lru_cache

import imagecodecs
import numpy as np
from PIL import ExifTags

from mixrformer.errors import UserError
from mixrformer.pictures.levels import to_unit
from mixrformer.pictures.metadata import Metadata

_PROBE = np.indices((6, 6, 6), np.uint8).reshape(3, 1, -1).transpose(1, 2, 0).copy() * 51


def foreign_profile(metadata: Metadata) -> bytes | None:
    """The photo's RGB profile, unless that is sRGB or absent."""
    if metadata.icc:
        is_rgb = metadata.icc[16:20] == b"RGB "
        return metadata.icc if is_rgb and not _is_srgb(metadata.icc) else None
    # Cameras embed no profile for Adobe RGB: they name it in the interoperability index.
    index = metadata.details(ExifTags.IFD.Interop).get(ExifTags.Interop.InteropIndex)
    return imagecodecs.cms_profile("adobergb") if index == "R03" else None


def to_srgb(pixels: np.ndarray, profile: bytes, colorspace: str = "rgb") -> np.ndarray:
    return _convert(pixels, profile, imagecodecs.cms_profile("srgb"), colorspace)


def from_srgb(pixels: np.ndarray, profile: bytes) -> np.ndarray:
    return _convert(pixels, imagecodecs.cms_profile("srgb"), profile, "rgb")


def to_linear_srgb(pixels: np.ndarray, profile: bytes) -> np.ndarray:
    """Float pixels are not clipped."""
    return _convert(pixels, profile, imagecodecs.cms_profile("linearrgb"), "rgb")


def _convert(pixels: np.ndarray, source: bytes, target: bytes, colorspace: str) -> np.ndarray:
    try:
        return imagecodecs.cms_transform(
            np.ascontiguousarray(pixels),
            source,
            target,
            colorspace=colorspace,
            outcolorspace="rgb",
            intent=imagecodecs.CMS.INTENT.RELATIVE_COLORIMETRIC,
        )
    except imagecodecs.CmsError as error:
        raise UserError(f"its colour profile is damaged ({error}); export it as sRGB") from None


@lru_cache(maxsize=16)
def _is_srgb(profile: bytes) -> bool:
    # In floats: a wider space's corners would clip to sRGB's, and look unchanged.
    light = to_linear_srgb(to_unit(_PROBE), profile)
    inside = light.min() > -0.005 and light.max() < 1.025
    return bool(inside and np.abs(to_srgb(_PROBE, profile).astype(int) - _PROBE).max() <= 3)
