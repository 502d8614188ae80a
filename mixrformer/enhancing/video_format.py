"""How a result video is encoded."""

from typing import Any

import av
import numpy as np
from av.container import OutputContainer

from mixrformer.pictures.video import RGB_TAG, is_deep

CONTAINERS = {
    **dict.fromkeys((".mp4", ".m4v"), "mp4"),
    **dict.fromkeys((".mts", ".m2ts"), "mpegts"),
    ".mov": "mov",
    ".mkv": "matroska",
    ".avi": "avi",
    ".webm": "webm",
}
ENCODERS = {
    "libx264": {"crf": "18", "preset": "fast"},
    "libx265": {"crf": "18", "preset": "fast", "x265-params": "log-level=error"},
    "libvpx-vp9": {"crf": "24", "b": "0", "cpu-used": "4", "row-mt": "1"},
}
_COLOUR_TAGS = ("colorspace", "color_range", "color_primaries", "color_trc")
_BT709_TAG = 1


def add_encoder(writer: OutputContainer, source: Any, first: av.VideoFrame, threads: int) -> Any:
    """H.264, or HEVC for more than 8 bits: what phones play."""
    deep, container = is_deep(first), writer.format.name
    codec = "libx265" if deep and container != "avi" else "libx264"
    codec = "libvpx-vp9" if container == "webm" else codec
    # AVI stores no display times, so its frames must stay in order.
    options = ENCODERS[codec] | ({"bf": "0"} if container == "avi" else {})
    stream: Any = writer.add_stream(codec, source.guessed_rate or 30, options)
    stream.width, stream.height = first.width, first.height
    odd = first.width % 2 or first.height % 2  # 4:2:0 cannot hold an odd size.
    stream.pix_fmt = ("yuv444p" if odd else "yuv420p") + ("10le" if deep else "")
    stream.time_base = stream.codec_context.time_base = source.time_base
    stream.thread_type, stream.thread_count = "AUTO", threads
    for tag in _COLOUR_TAGS:
        setattr(stream.codec_context, tag, getattr(first, tag))
    if first.colorspace == RGB_TAG:
        stream.codec_context.colorspace = _BT709_TAG
    if source.sample_aspect_ratio:
        stream.codec_context.sample_aspect_ratio = source.sample_aspect_ratio
    if codec == "libx265" and container in ("mp4", "mov"):
        stream.codec_context.codec_tag = "hvc1"  # Apple's players refuse the default.
    if matrix := first.side_data.get("DISPLAYMATRIX"):
        stream.set_display_matrix(np.frombuffer(bytes(matrix), np.int32).tolist())
    return stream
