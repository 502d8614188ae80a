"""Reading video: opening a file safely, and its frames as RGB."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import ColorRange, Colorspace, ColorTrc, Interpolation, VideoReformatter

from mixrformer.errors import UserError
from mixrformer.pictures.levels import resize
from mixrformer.pictures.orientation import upright

# Playlists and the like could make the reader open other files or addresses.
_READING = {"format_whitelist": "mov,matroska,avi,mpegts", "protocol_whitelist": "file"}
_MAX_SIDE = 8192
# The matrix for each of FFmpeg's colour space tags.
_MATRICES = {1: Colorspace.ITU709, 4: Colorspace.FCC, 5: Colorspace.ITU601, 6: Colorspace.ITU601}
_MATRICES |= {7: Colorspace.SMPTE240M, 9: Colorspace.BT2020, 10: Colorspace.BT2020}
RGB_TAG = 0
# Chroma is repeated and then averaged, which blurs nothing. Without the other flags FFmpeg
# darkens each round trip by a level or two.
_TO_RGB = Interpolation.POINT | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_FROM_RGB = Interpolation.AREA | Interpolation.ACCURATE_RND
_ROUNDING = 0.0006  # Seconds. A frame's name gives its time to the millisecond.


@contextmanager
def opened(source: Path, threads: int = 1) -> Iterator[tuple[InputContainer, Any]]:
    """The file and its video track. FFmpeg's errors inside the block become plain ones."""
    try:
        with av.open(str(source.absolute()), options=_READING, metadata_errors="replace") as reader:
            track = reader.streams.best("video")
            if not isinstance(track, av.VideoStream):
                raise UserError("it has no video track")
            if max(track.width, track.height) > _MAX_SIDE:
                raise UserError(f"its frames are over the limit of {_MAX_SIDE} pixels a side")
            track.thread_type, track.thread_count = "AUTO", threads
            yield reader, track
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        raise UserError(f"it is damaged, or not a video that can be read ({error})") from None


def first_frame(source: Path) -> av.VideoFrame:
    """Rotation and the true pixel format are only known once a frame is decoded."""
    with opened(source) as (reader, track):
        frame = next(reader.decode(track), None)
    if not isinstance(frame, av.VideoFrame):
        raise UserError("it has no frames")
    if frame.color_trc == ColorTrc.SMPTE2084:
        raise UserError("it is PQ HDR, which the model cannot read; convert it to HLG or SDR")
    return frame


def is_deep(frame: av.VideoFrame) -> bool:
    return frame.format.components[0].bits > 8


def orientation_of(frame: av.VideoFrame) -> int:
    """The EXIF orientation that its rotation stands for."""
    return {90: 8, 180: 3, 270: 6}.get(frame.rotation % 360, 1)


def thumbnails(source: Path, side: int, threads: int) -> Iterator[tuple[float, np.ndarray]]:
    """Each frame's time in seconds, and the frame upright as a small square."""
    orientation, shrinker = orientation_of(first_frame(source)), VideoReformatter()
    with opened(source, threads) as (reader, track):
        for frame in reader.decode(track):
            assert isinstance(frame, av.VideoFrame)
            if frame.pts is None:
                raise UserError("its frames carry no times; convert it to MP4")
            small = shrinker.reformat(frame, side, side, "rgb24", interpolation="AREA", threads=1)
            yield round(frame.time, 3), upright(small.to_ndarray(), orientation)


def spread_times(source: Path, count: int) -> list[float]:
    """The times of about `count` frames, from start to end. It decodes nothing."""
    with opened(source) as (reader, track):
        stamps = sorted(packet.pts for packet in reader.demux(track) if packet.pts is not None)
        return [float(pts * track.time_base) for pts in stamps[:: 1 + len(stamps) // count]]


def read_frame(source: Path, seconds: float) -> np.ndarray:
    """(H, W, 3): the frame of that time as it is shown, upright and with square pixels."""
    for margin in (0, 2, 20, seconds + 1):  # In a file without an index, a seek lands late.
        with opened(source) as (reader, track):
            if seconds > margin:
                reader.seek(int((seconds - margin + _ROUNDING) / track.time_base), stream=track)
            frames: Any = reader.decode(track)
            frame = next((f for f in frames if f.time > seconds - _ROUNDING), None)
            if frame and frame.time < seconds + _ROUNDING:
                size = frame.height, round(frame.width * (track.sample_aspect_ratio or 1))
                pixels = resize(RgbConverter(frame).to_rgb(frame), size)
                return np.ascontiguousarray(upright(pixels, orientation_of(frame)))
    raise UserError(f"it has no frame at {seconds} seconds")


class RgbConverter:
    def __init__(self, first: av.VideoFrame, threads: int = 1) -> None:
        self._rgb = "rgb48le" if is_deep(first) else "rgb24"
        self._size = first.width, first.height
        # Untagged video is BT.709 from HD upward, as players take it.
        is_hd = first.height > 576 or first.colorspace == RGB_TAG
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

    def from_rgb(self, pixels: np.ndarray, pixel_format: str) -> av.VideoFrame:
        return self._encoder.reformat(
            av.VideoFrame.from_numpy_buffer(pixels, self._rgb),
            format=pixel_format,
            src_color_range=ColorRange.JPEG,
            dst_color_range=self._range,
            interpolation=_FROM_RGB,
            **self._settings,
        )
