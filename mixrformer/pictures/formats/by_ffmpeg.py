"""The stills that FFmpeg decodes and Pillow does not, such as 16-bit PSD and OpenEXR."""

from typing import Any

import numpy as np

from mixrformer.pictures.findings import depth_contents
from mixrformer.pictures.highlights import HDR_RANGE, rolled_off, srgb_levels
from mixrformer.pictures.levels import from_unit
from mixrformer.pictures.metadata import Metadata
from mixrformer.pictures.photo import MAX_PIXELS, Photo, from_channels

_LINEAR_HEADROOM = 16


def decode(data: bytes, codec: str) -> np.ndarray:
    """(H, W, 3 or 4), in 8 or 16 bits. Floats are light, which may pass white."""
    import av

    decoder: Any = av.CodecContext.create(codec, "r")
    decoder.options = {"max_pixels": str(MAX_PIXELS)}
    try:
        frame, *_ = decoder.decode(av.Packet(data)) or decoder.decode(None)
    except av.FFmpegError as error:
        raise ValueError("FFmpeg cannot read it either") from error
    parts = frame.format.components
    alpha = "a" if any(part.is_alpha for part in parts) and not frame.format.has_palette else ""
    if "f16" in frame.format.name or "f32" in frame.format.name:
        light = frame.to_ndarray(format=f"gbr{alpha}pf32le")
        headroom = min(float(np.nanmax(light[..., :3])), _LINEAR_HEADROOM)
        colours = srgb_levels(rolled_off(light[..., :3], headroom))
        return np.dstack([colours, from_unit(light[..., 3:], np.uint16)])
    deep = max(part.bits for part in parts) > 8
    names = {"": ("rgb24", "rgb48le"), "a": ("rgba", "rgba64le")}
    exactly = av.video.reformatter.Interpolation
    flags = exactly.BICUBIC | exactly.ACCURATE_RND | exactly.FULL_CHR_H_INT
    return np.array(frame.to_ndarray(format=names[alpha][deep], interpolation=flags))


def read(data: bytes, codec: str) -> Photo:
    return from_channels(decode(data, codec), codec.upper(), Metadata())


def contents(codec: str) -> set[str]:
    header = {f"the fields of its {codec.upper()} header"}
    return header if codec == "dpx" else header | {HDR_RANGE} | depth_contents(16)
