"""Reading video: opening a file safely, and its frames as RGB."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from mixrformer.errors import NotAPicture, UserError
from mixrformer.pictures.levels import resize
from mixrformer.pictures.orientation import upright
from mixrformer.pictures.video_colour import (
    RgbConverter,
    check_colours,
    in_srgb,
    pixels_of,
    side_data,
)
from mixrformer.pictures.video_decoding import MAX_SIDE, Decoder, Packets, has_flag
from mixrformer.pictures.video_headers import is_cut, is_encrypted, why_unreadable

# Readers of one file alone. Playlists and the like would open other files or addresses.
_READERS = (
    "mov,matroska,avi,mpegts,mpeg,asf,flv,live_flv,mxf,dv,gxf,lxf,ogg,rm,dhav,wtv,nut,nsv,mxg,cine,"
    "h264,hevc,vvc,h263,h261,m4v,mpegvideo,mjpeg,jpeg_pipe,mpjpeg,vc1,vc1test,obu,av1,ivf,dirac,"
    "dnxhd,yuv4mpegpipe,"
    "wav,w64,aiff,caf,mp3,aac,ac3,eac3,flac,amr"  # These are read to tell that they are sound.
)
_READING = {"format_whitelist": _READERS, "protocol_whitelist": "file", "merge_pmt_versions": "1"}
_PATIENCE = 2000  # Packets. If so many give no frame, the rest will not either.
_ROUNDING = 0.0006  # Seconds. A frame's name gives its time to the millisecond.
# By the signs of the top left of a display matrix.
_ORIENTATIONS = {(-1, 0, 0, 1): 2, (-1, 0, 0, -1): 3, (1, 0, 0, -1): 4, (0, 1, 1, 0): 5}
_ORIENTATIONS |= {(0, 1, -1, 0): 6, (0, -1, -1, 0): 7, (0, -1, 1, 0): 8}
# Each reader uses only some of the options.
warnings.filterwarnings("ignore", "The demuxer did not use", av.error.UnusedOptionWarning)


@contextmanager
def opened(source: Path, **options: str) -> Iterator[InputContainer]:
    """The file, whatever its name. One that cannot be opened is refused with the cause."""
    try:
        reader = av.open(str(source.absolute()), container_options=_READING | options)
    except av.FFmpegError:
        # If the fault is the disk's, reading the first bytes for the cause raises it again.
        raise why_unreadable(source) from None
    with reader:
        yield reader


def is_cover(stream: Any) -> bool:
    """A still that FFmpeg lists as a video track."""
    return bool(stream.disposition & (Disposition.attached_pic | Disposition.timed_thumbnails))


def main_track(reader: InputContainer) -> Any:
    """The video track that a player would show."""
    source = Path(reader.name)
    tracks = [track for track in reader.streams.video if not is_cover(track)]
    if not tracks:
        if not reader.streams or is_cut(source):
            raise why_unreadable(source)
        raise NotAPicture(
            "it has no picture, only sound" if reader.streams.audio else "it has no picture"
        )
    readable = [track for track in tracks if track.codec_context]
    if is_encrypted(source) or any("enc_key_id" in track.metadata for track in tracks):
        raise UserError("it is encrypted; export it unprotected from the program that recorded it")
    if not readable:
        raise UserError(
            "its picture is in a codec for which there is no decoder here; "
            "export it as H.264, HEVC or ProRes from its maker's program"
        )
    best = reader.streams.best("video")
    return best if best in readable else readable[0]


def first_frame(source: Path, index: int | None = None) -> av.VideoFrame:
    """Of the main track, or that one. Only a frame tells the rotation and the pixel format."""
    with opened(source) as reader:
        track = main_track(reader) if index is None else reader.streams[index]
        _check_size(track.codec_context)
        frame = next(frames_of(track, islice(Packets(reader, track), _PATIENCE)), None)
        if not frame:
            raise _why_no_frames(source, track)
    _check_size(frame)
    check_colours(frame)
    return frame


def display_matrix(frame: av.VideoFrame) -> list[int] | None:
    found = (data for data in side_data(frame) if data.type.name == "DISPLAYMATRIX")
    return next((np.frombuffer(bytes(data), np.int32).tolist() for data in found), None)


def orientation_of(frame: av.VideoFrame) -> int:
    """The EXIF orientation that its turning and mirroring stand for."""
    corner = np.array(display_matrix(frame) or [0] * 9, float)[[0, 1, 3, 4]]
    signs = np.sign(corner) * (np.abs(corner) > np.abs(corner).max() / 2)
    return _ORIENTATIONS.get(tuple(signs), 1)


def thumbnails(source: Path, side: int, threads: int) -> Iterator[tuple[float, np.ndarray]]:
    """Each frame's time in seconds, and the frame upright as a small square."""
    orientation, shrinker = orientation_of(first_frame(source)), VideoReformatter()
    with opened(source) as reader:
        track = main_track(reader)
        for frame in frames_of(track, Packets(reader, track), threads):
            small = shrinker.reformat(frame, side, side, "rgb24", interpolation="AREA", threads=1)
            yield (
                round(frame.time or 0, 3),
                upright(in_srgb(small.to_ndarray(), frame), orientation),
            )


def spread_times(source: Path, count: int) -> list[float]:
    """The times of about `count` frames, from start to end."""
    with opened(source) as reader:
        track = main_track(reader)
        stamps: list[Any] = [
            packet.pts for packet in Packets(reader, track) if not packet.is_discard
        ]
        unit, is_avi = track.time_base, reader.format.name == "avi"
    if None in stamps or is_avi:  # Only decoding gives those frames a time.
        with opened(source) as reader:
            track = main_track(reader)
            stamps = [frame.pts for frame in frames_of(track, Packets(reader, track))]
    return [float(pts * unit) for pts in sorted(stamps)[:: 1 + len(stamps) // count]]


def read_frame(source: Path, seconds: float) -> np.ndarray:
    """(H, W, 3): the frame of that time, as it is shown."""
    for margin in (0, 2, 20, seconds + 1):  # In a file without an index, a seek lands late.
        with opened(source) as reader:
            track = main_track(reader)
            frames = frames_of(track, _packets_from(reader, track, seconds - margin))
            frame = next((f for f in frames if (f.time or 0) > seconds - _ROUNDING), None)
            if frame and (frame.time or 0) < seconds + _ROUNDING:
                return as_shown(frame, track)
    raise UserError(f"it has no frame at {seconds} seconds")


def as_shown(frame: av.VideoFrame, track: Any) -> np.ndarray:
    """(H, W, 3): in sRGB, upright and with square pixels."""
    size = frame.height, round(frame.width * (track.sample_aspect_ratio or 1))
    pixels = in_srgb(pixels_of(RgbConverter(frame).to_rgb(frame)), frame)
    return np.array(upright(resize(pixels, size), orientation_of(frame)), order="C")


def frames_of(
    track: Any, packets: Iterable[av.Packet], threads: int = 1
) -> Iterator[av.VideoFrame]:
    decoder = Decoder(track, threads)
    for packet in packets:
        yield from decoder.decode(packet)
    yield from decoder.decode(None)


def _packets_from(reader: InputContainer, track: Any, seconds: float) -> Iterable[av.Packet]:
    """From a key frame at about that time."""
    packets, start = Packets(reader, track), int((seconds + _ROUNDING) / track.time_base)
    if seconds <= 0 or has_flag(reader, Flags.no_timestamps):
        return packets
    source = Path(reader.name)
    if packets.may_be_joined and _is_joined(source, source.stat().st_mtime_ns):
        # A seek goes by the times in the file, which occur more than once.
        return dropwhile(lambda p: not p.is_keyframe or (p.dts or 0) < start, packets)
    try:
        reader.seek(start, stream=track)
    except av.FFmpegError:
        return ()
    return packets


@lru_cache(maxsize=64)
def _is_joined(source: Path, _modified: int) -> bool:
    with opened(source) as reader:
        packets = Packets(reader, main_track(reader))
        return any(packets.joined for _ in packets)


def _check_size(picture: Any) -> None:
    if max(picture.width, picture.height) > MAX_SIDE:
        raise UserError(f"its frames are over the limit of {MAX_SIDE} pixels a side; scale it down")


def _why_no_frames(source: Path, track: Any) -> UserError:
    if is_cut(source):
        return UserError("it is cut short before its first frame; copy it again")
    return UserError(
        f"it holds no frame that the {track.codec_context.name} decoder can read; if it plays in "
        "its maker's program, export it from there as MP4"
    )
