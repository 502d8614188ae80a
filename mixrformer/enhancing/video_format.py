"""How a result video is encoded: its container, codec and pixel format."""

from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.codec.context import Flags
from av.container import OutputContainer
from av.video.reformatter import ColorRange

from mixrformer.pictures.containers import WRITERS, added_suffix
from mixrformer.pictures.video import display_matrix, opened
from mixrformer.pictures.video_colour import (
    depth_of,
    has_alpha,
    is_grey,
    is_rgb,
    side_data,
    side_data_kinds,
)
from mixrformer.pictures.video_decoding import rate_of
from mixrformer.pictures.video_fields import FieldOrder, field_order
from mixrformer.pictures.video_headers import is_quicktime, is_webm

ENCODERS = {
    "libx264": {"crf": "18", "preset": "fast"},
    "libx265": {"crf": "18", "preset": "fast", "x265-params": "log-level=error"},
    "libvpx-vp9": {"crf": "24", "b": "0", "cpu-used": "4", "row-mt": "1"},
    "mpeg2video": {"qmin": "2", "qmax": "2", "g": "15", "b": "9M"},
    "wmv2": {"qmin": "2", "qmax": "2", "g": "15", "b": "9M"},
    "prores_ks": {"profile": "4444"},
    "ffv1": {},
}
_FOR_ALPHA = {"mov": "prores_ks", "matroska": "ffv1", "avi": "ffv1", "webm": "libvpx-vp9"}
_WITH_FIELDS = ("libx264", "mpeg2video", "prores_ks", "ffv1")
_WRITER_FOR_READER = {"mpeg": "vob", "live_flv": "flv"}
_MPEG2_RATES = [Fraction(rate) for rate in (24, 25, 30, 50, 60)]
_MPEG2_RATES += [Fraction(1000 * rate, 1001) for rate in (24, 30, 60)]
_NTSC_RATES = _MPEG2_RATES[-2:]
_BT709_TAG = 1


def container_for(source: Path) -> str:
    """FFmpeg's writer for its result: that of its content, even if its name says otherwise."""
    if added := added_suffix(source):
        return WRITERS[added]
    with opened(source) as reader:
        kind = reader.format.name.split(",")[0]
    if kind == "mov":
        return "mov" if is_quicktime(source) else "mp4"
    if kind == "matroska" and is_webm(source):
        return "webm"
    kind = _WRITER_FOR_READER.get(kind, kind)
    return kind if kind in WRITERS.values() else WRITERS.get(source.suffix.lower(), "matroska")


def add_encoder(
    writer: OutputContainer, source: Any, first: av.VideoFrame, threads: int, captions: bool
) -> Any:
    """A track for frames like `first`. `captions` keeps those that are stored within frames."""
    container, rate = writer.format.name, rate_of(source)
    order = field_order(source, first)
    codec = _codec_for(container, source, first, order)
    options = dict(ENCODERS[codec])
    if codec in ("libx264", "libx265", "mpeg2video"):
        options["a53cc"] = str(int(captions))
    if container == "avi":  # It stores no display times, so its frames must stay in order.
        options["bf"] = "0"
    if codec == "libx264" and order == FieldOrder.BOTTOM_FIRST and first.height % 2 == 0:
        options["x264-params"] = "bff=1"
    if codec == "mpeg2video" and (timecode := mpeg_timecode(first)):
        # It may drop frame numbers only at the rates of NTSC.
        timecode = timecode if rate in _NTSC_RATES else timecode.replace(";", ":")
        options["gop_timecode"] = timecode
    if codec == "libx265" and (display := _mastering_display(first)):
        options["x265-params"] += f":master-display={display}"
    stream = _add_stream(writer, source, first, codec)
    stream.codec_context.options = options
    encoder = stream.codec_context
    has_fields = order != FieldOrder.PROGRESSIVE and codec in _WITH_FIELDS and first.height % 2 == 0
    encoder.width, encoder.height = first.width, first.height
    encoder.pix_fmt = _pixel_format(codec, first, has_fields)
    counts_frames = codec == "mpeg2video" or (container == "avi" and source.time_base * rate < 0.01)
    stream.time_base = encoder.time_base = 1 / rate if counts_frames else source.time_base
    encoder.thread_type, encoder.thread_count = "AUTO", threads
    if has_fields:
        encoder.flags |= Flags.interlaced_dct | Flags.interlaced_me
    encoder.field_order = order if has_fields else FieldOrder.PROGRESSIVE
    for tag in ("colorspace", "color_range", "color_primaries", "color_trc"):
        setattr(encoder, tag, getattr(first, tag))
    if is_rgb(first):
        encoder.colorspace = _BT709_TAG
    if is_rgb(first) or codec in ("mpeg2video", "wmv2", "prores_ks"):
        encoder.color_range = ColorRange.MPEG
    if source.sample_aspect_ratio:
        encoder.sample_aspect_ratio = source.sample_aspect_ratio
    if codec == "libx265" and container in ("mp4", "mov"):
        encoder.codec_tag = "hvc1"  # Apple's players refuse the default.
    stream.set_display_matrix(display_matrix(first))
    encoder.open()
    return stream


def mpeg_timecode(frame: av.VideoFrame) -> str | None:
    """The one that MPEG-2 gives each group of frames. None if it is zero, which says nothing."""
    for data in side_data(frame):
        if data.type.name == "GOP_TIMECODE":
            bits = int.from_bytes(bytes(data), "little")
            hour, minute, second, count = (
                bits >> 19 & 31,
                bits >> 13 & 63,
                bits >> 6 & 63,
                bits & 63,
            )
            drops_frames = bits >> 24 & 1
            if hour or minute or second or count:
                return f"{hour:02}:{minute:02}:{second:02}{';' if drops_frames else ':'}{count:02}"
    return None


def _add_stream(writer: OutputContainer, source: Any, first: av.VideoFrame, codec: str) -> Any:
    """Only a track made from another of the same codec inherits its spherical projection."""
    kinds, old_codec = side_data_kinds(first), source.codec_context.name
    is_alike = old_codec == av.Codec(codec, "w").canonical_name
    is_outdated = kinds & {"DOVI_METADATA", "CONTENT_LIGHT_LEVEL"}
    if (
        not ("SPHERICAL" in kinds and writer.format.name in ("matroska", "webm") and is_alike)
        or is_outdated
    ):
        return writer.add_stream(codec, rate_of(source))
    stream = writer.add_stream_from_template(source)
    encoder = stream.codec_context
    encoder.framerate, encoder.bit_rate, encoder.extradata = rate_of(source), 0, None
    encoder.flags = Flags.global_header
    return stream


def _mastering_display(frame: av.VideoFrame) -> str | None:
    """As x265 takes it. FFmpeg gives fractions: red, green, blue, white, then the light's range."""
    for data in side_data(frame):
        if data.type.name == "MASTERING_DISPLAY_METADATA":
            above, below = np.frombuffer(bytes(data), np.int32, 20).reshape(10, 2).T
            if below.all():
                values = (above / below * ([50_000] * 8 + [10_000] * 2)).round().astype(int)
                return "G({2},{3})B({4},{5})R({0},{1})WP({6},{7})L({9},{8})".format(*values)
    return None


def _codec_for(container: str, source: Any, first: av.VideoFrame, order: FieldOrder) -> str:
    """H.264, or HEVC for more than 8 bits, unless the container's players expect another."""
    if has_alpha(first) and container in _FOR_ALPHA:
        return _FOR_ALPHA[container]
    if container == "webm":
        return "libvpx-vp9"
    if container == "asf" and not (first.width % 2 or first.height % 2):
        return "wmv2"
    was_mpeg = source.codec_context.name in ("mpeg1video", "mpeg2video")
    if container == "vob" and was_mpeg and rate_of(source) in _MPEG2_RATES:
        return "mpeg2video"
    holds_hevc = container in ("mp4", "mov", "matroska", "mpegts")
    suits_hevc = min(first.width, first.height) >= 64 and order == FieldOrder.PROGRESSIVE
    return "libx265" if depth_of(first) > 8 and holds_hevc and suits_hevc else "libx264"


def _pixel_format(codec: str, first: av.VideoFrame, has_fields: bool) -> str:
    """The encoder's closest to the original's, in this order: alpha, chroma, depth."""
    across, down = (8 // first.format.chroma_width(8), 8 // first.format.chroma_height(8))
    # Halved chroma cannot hold an odd size, in the frame or in a field.
    halves_across = across > 1 and first.width % 2 == 0
    halves_down = down > 1 and first.height % (4 if has_fields else 2) == 0
    chroma = "420" if halves_across and halves_down else "422" if halves_across else "444"
    if codec == "libvpx-vp9" and (has_alpha(first) or min(across, down) > 1):
        chroma = "420"
    layouts = [f"yuva{chroma}p", "yuva444p"] if has_alpha(first) else []
    layouts += ["gray"] if is_grey(first) else []
    layouts += [f"yuv{chroma}p", "yuv422p" if codec == "mpeg2video" else "yuv420p", "yuv420p"]
    depth = depth_of(first)
    depths = [f"{bits}le" for bits in (16, 12, 10) if depth > 8 and bits < depth + 2]
    offered = {format.name for format in av.Codec(codec, "w").video_formats or ()}
    names = (layout + bits for layout in layouts for bits in (*depths, "", "10le"))
    return next(name for name in names if name in offered)
