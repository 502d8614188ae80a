"""How a result video is encoded, and the way between its frames and RGB."""

from typing import Any

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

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
# The matrix for each of FFmpeg's colour space tags.
_MATRICES = {1: Colorspace.ITU709, 4: Colorspace.FCC, 5: Colorspace.ITU601, 6: Colorspace.ITU601}
_MATRICES |= {7: Colorspace.SMPTE240M, 9: Colorspace.BT2020, 10: Colorspace.BT2020}
_RGB_TAG, _BT709_TAG = 0, 1
# Chroma is repeated and then averaged, which blurs nothing. Without the other flags FFmpeg
# darkens each round trip by a level or two.
_TO_RGB = Interpolation.POINT | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_FROM_RGB = Interpolation.AREA | Interpolation.ACCURATE_RND


def _is_deep(frame: av.VideoFrame) -> bool:
    return frame.format.components[0].bits > 8


def orientation_of(frame: av.VideoFrame) -> int:
    """The EXIF orientation that its rotation stands for."""
    return {90: 8, 180: 3, 270: 6}.get(frame.rotation % 360, 1)


def add_encoder(writer: OutputContainer, source: Any, first: av.VideoFrame, threads: int) -> Any:
    """H.264, or HEVC for more than 8 bits: what phones play."""
    deep, container = _is_deep(first), writer.format.name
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
    if first.colorspace == _RGB_TAG:
        stream.codec_context.colorspace = _BT709_TAG
    if source.sample_aspect_ratio:
        stream.codec_context.sample_aspect_ratio = source.sample_aspect_ratio
    if codec == "libx265" and container in ("mp4", "mov"):
        stream.codec_context.codec_tag = "hvc1"  # Apple's players refuse the default.
    if matrix := first.side_data.get("DISPLAYMATRIX"):
        stream.set_display_matrix(np.frombuffer(bytes(matrix), np.int32).tolist())
    return stream


class RgbConverter:
    def __init__(self, first: av.VideoFrame, pixel_format: str, threads: int) -> None:
        self._rgb = "rgb48le" if _is_deep(first) else "rgb24"
        self._pixel_format, self._size = pixel_format, (first.width, first.height)
        # Untagged video is BT.709 from HD upward, as players take it.
        is_hd = first.height > 576 or first.colorspace == _RGB_TAG
        matrix = _MATRICES.get(first.colorspace, Colorspace.ITU709 if is_hd else Colorspace.ITU601)
        self._range = first.color_range or ColorRange.MPEG
        self._settings: dict[str, Any] = {
            "src_colorspace": matrix,
            "dst_colorspace": matrix,
            "threads": threads,
        }
        self._decoder, self._encoder = VideoReformatter(), VideoReformatter()

    def to_rgb(self, frame: av.VideoFrame) -> np.ndarray:
        rgb = self._decoder.reformat(
            frame,
            *self._size,
            self._rgb,
            src_color_range=self._range,
            dst_color_range=ColorRange.JPEG,
            interpolation=_TO_RGB,
            **self._settings,
        )
        return np.ascontiguousarray(rgb.to_ndarray())

    def from_rgb(self, pixels: np.ndarray) -> av.VideoFrame:
        return self._encoder.reformat(
            av.VideoFrame.from_numpy_buffer(pixels, self._rgb),
            format=self._pixel_format,
            src_color_range=ColorRange.JPEG,
            dst_color_range=self._range,
            interpolation=_FROM_RGB,
            **self._settings,
        )
