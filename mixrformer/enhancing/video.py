"""Enhancing a video, streamed: only the picture is encoded again, and all else is copied."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.video.reformatter import ColorTrc

from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.steadying import SteadyField
from mixrformer.enhancing.video_format import (
    CONTAINERS,
    RgbConverter,
    add_encoder,
    orientation_of,
)
from mixrformer.errors import UserError
from mixrformer.pictures.orientation import upright
from mixrformer.pictures.photo import Changes
from mixrformer.terminal import progress

# Playlists and the like could make the reader open other files or addresses.
_READING = {"format_whitelist": "mov,matroska,avi,mpegts", "protocol_whitelist": "file"}
_MAX_SIDE = 8192


def enhance_video(
    source: Path, target: Path, engine: Engine, changes: Changes, threads: int
) -> None:
    format = CONTAINERS[source.suffix.lower()]
    options = {"movflags": "+faststart"} if format in ("mp4", "mov") else {}
    try:
        first = _first_frame(source)
        with (
            _open(source) as reader,
            av.open(str(target.absolute()), "w", format, options) as writer,
        ):
            _transcode(reader, writer, first, engine, changes, threads)
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise
        raise UserError(f"it is damaged, or not a video that can be read ({error})") from None
    if format == "mpegts":  # It has no comments, and players ignore what follows the last packet.
        with target.open("ab") as file:
            file.write(changes.record)


def _open(source: Path) -> InputContainer:
    return av.open(str(source.absolute()), options=_READING, metadata_errors="replace")


def _first_frame(source: Path) -> av.VideoFrame:
    """Rotation and the true pixel format are only known once a frame is decoded."""
    with _open(source) as reader:
        stream = reader.streams.best("video")
        if not isinstance(stream, av.VideoStream):
            raise UserError("it has no video track")
        if max(stream.width, stream.height) > _MAX_SIDE:
            raise UserError(f"its frames are over the limit of {_MAX_SIDE} pixels a side")
        frame = next(reader.decode(stream), None)
    if frame is None:
        raise UserError("it has no frames")
    if frame.color_trc == ColorTrc.SMPTE2084:
        raise UserError("it is PQ HDR, which the model cannot read; convert it to HLG or SDR")
    return frame


def _transcode(
    reader: InputContainer,
    writer: OutputContainer,
    first: av.VideoFrame,
    engine: Engine,
    changes: Changes,
    threads: int,
) -> None:
    video: Any = reader.streams.best("video")
    video.thread_type, video.thread_count = "AUTO", threads
    encoder = add_encoder(writer, video, first, threads)
    copies = {s.index: _add_copy(writer, s) for s in reader.streams if _is_kept(s, changes)}
    writer.metadata.update(_metadata(reader.metadata, changes))
    comments = [writer.metadata.pop("comment", ""), changes.record.decode()]
    writer.metadata["comment"] = " ".join(comments).strip()
    encoder.metadata.update(_metadata(video.metadata, changes))

    def frames() -> Iterator[av.VideoFrame]:
        packets = 0
        for packet in reader.demux():
            if packet.stream.index == video.index:
                packets += bool(packet.size)
                if packet.is_corrupt:
                    raise UserError("it is damaged or cut short; copy it again")
                yield from packet.decode()  # type: ignore[misc]
            elif packet.stream.index in copies and packet.size:
                packet.stream = copies[packet.stream.index]
                writer.mux(packet)
        if reader.format.name.startswith("mov") and packets < len(video.index_entries):
            raise UserError(f"it is cut short after {packets} frames; copy it again")

    converter, steady = RgbConverter(first, encoder.pix_fmt, threads), SteadyField(engine)
    orientation, durations = orientation_of(first), {}
    out: np.ndarray | None = None
    expected = first.pts or 0
    for frame in progress(frames(), Path(reader.name).name, video.frames or None):
        pts = expected if frame.pts is None else frame.pts
        pixels = converter.to_rgb(frame)
        time = float(pts * video.time_base)
        field = None if engine.native else steady(upright(pixels, orientation), time)
        out = np.empty_like(pixels) if out is None else out
        engine.correct(pixels, out, orientation, field=field)
        result = converter.from_rgb(out)
        result.pts, result.time_base = pts, video.time_base
        durations[pts], expected = frame.duration, pts + (frame.duration or 1)
        _mux(writer, encoder.encode(result), durations)
    _mux(writer, encoder.encode(None), durations)


def _mux(writer: OutputContainer, packets: list[av.Packet], durations: dict[int, int]) -> None:
    for packet in packets:
        packet.duration = durations.pop(packet.pts or 0, 0)  # Else the last frame has no length.
        writer.mux(packet)


def _is_kept(stream: Any, changes: Changes) -> bool:
    if stream.type == "data":  # Telemetry holds positions. Timecode is rebuilt from metadata.
        return not changes.remove_location and stream.name == "bin_data"
    return stream.type == "audio" or (stream.type == "subtitle" and not changes.remove_location)


def _add_copy(writer: OutputContainer, stream: Any) -> Any:
    try:
        copy = writer.add_stream_from_template(stream)
    except ValueError as error:
        raise UserError(f"its {stream.type} track cannot be copied ({error})") from None
    copy.metadata.update(stream.metadata)
    return copy


def _metadata(tags: dict[str, str], changes: Changes) -> dict[str, str]:
    def is_stale(key: str) -> bool:  # These describe the old encoding.
        return key.startswith(("encoder", "duration", "bps", "number_of_", "_statistics"))

    def is_place(key: str) -> bool:
        return changes.remove_location and ("location" in key or "gps" in key)

    return {k: v for k, v in tags.items() if not (is_stale(k.lower()) or is_place(k.lower()))}
