"""Enhancing a video, streamed: only the picture is encoded again, and all else is copied."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer, OutputContainer

from mixrformer import events
from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.steadying import SteadyField
from mixrformer.enhancing.video_format import CONTAINERS, add_encoder
from mixrformer.errors import UserError
from mixrformer.pictures.orientation import upright
from mixrformer.pictures.photo import Changes
from mixrformer.pictures.video import RgbConverter, first_frame, opened, orientation_of


def enhance_video(source: Path, target: Path, engine: Engine, changes: Changes) -> None:
    format, first = CONTAINERS[source.suffix.lower()], first_frame(source)
    # The record is sealed in the finished file, which would break Matroska's checksum over it.
    options = {"movflags": "+faststart"} if format in ("mp4", "mov") else {}
    options |= {"write_crc32": "0"} if format == "matroska" and changes.record else {}
    with (
        opened(source, engine.threads) as (reader, video),
        av.open(str(target.absolute()), "w", format, options) as writer,
    ):
        _transcode(reader, video, writer, first, engine, changes)
    if format == "mpegts":  # It has no comments, and players ignore what follows the last packet.
        with target.open("ab") as file:
            file.write(changes.record)


def _transcode(
    reader: InputContainer,
    video: Any,
    writer: OutputContainer,
    first: av.VideoFrame,
    engine: Engine,
    changes: Changes,
) -> None:
    encoder = add_encoder(writer, video, first, engine.threads)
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

    converter, steady = RgbConverter(first, engine.threads), SteadyField(engine)
    orientation, durations = orientation_of(first), {}
    out: np.ndarray | None = None
    expected = first.pts or 0
    for frame in events.progress(frames(), Path(reader.name).name, video.frames or None):
        pts = expected if frame.pts is None else frame.pts
        pixels = converter.to_rgb(frame)
        time = float(pts * video.time_base)
        field = None if engine.native else steady(upright(pixels, orientation), time)
        out = np.empty_like(pixels) if out is None else out
        engine.correct(pixels, out, orientation, field=field)
        result = converter.from_rgb(out, encoder.pix_fmt)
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
