"""Tracks that are not enhanced: copied, or recoded where the container cannot hold them."""

import io
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import av
from av.container import OutputContainer
from av.format import Flags
from av.rational import AVRational

from mixrformer.enhancing.video.track_names import codec_of
from mixrformer.pictures.video import is_cover, opened
from mixrformer.pictures.video_decoding import Packets, has_flag

# FFmpeg writes any sound into these without complaint, but players find only such codecs there.
_PLAYABLE = {
    "mpegts": {"aac", "aac_latm", "ac3", "eac3", "mp1", "mp2", "mp3", "dts", "truehd", "opus"}
    | {"s302m", "pcm_bluray"},
    "vob": {"mp1", "mp2", "mp3", "ac3", "dts", "pcm_dvd", "pcm_s16be"},
}
_RECODINGS = {
    **dict.fromkeys(("matroska", "mov", "avi", "asf"), ("pcm_s16le", "pcm_s24le")),
    **dict.fromkeys(("mp4", "mpegts", "flv"), ("aac", "aac")),
    "webm": ("libopus", "libopus"),
    "vob": ("ac3", "ac3"),
}
"""By container, the codec for sound of up to 16 bits, and for deeper sound."""
_TRIED_PACKETS, _SEARCHED_PACKETS = 3, 100
_BITS_A_CHANNEL = 96_000


class CopiedTrack:
    def __init__(self, writer: OutputContainer, source: Any) -> None:
        self._writer = writer
        self._last: int | None = None
        self._gap = 0 if has_flag(writer, Flags.ts_nonstrict) else 1
        self._is_attachment = source.type == "attachment" or is_cover(source)
        self.failures = 0
        if is_cover(source):  # A picture attached to a Matroska file.
            tags = source.metadata
            self.stream: Any = writer.add_attachment(
                tags["filename"], tags.get("mimetype", "image/jpeg"), _attached_picture(source)
            )
        else:
            self.stream = writer.add_stream_from_template(source, opaque=True)

    def write(self, packet: Any) -> None:
        if self._is_attachment:
            return
        self._writer.start_encoding()  # Only then is the track's unit of time settled.
        packet.rescale_ts(AVRational(self.stream.time_base))
        # Writers reject a time that is missing or that steps back.
        time = packet.pts if packet.dts is None else packet.dts
        if self._last is not None:
            time = self._next if time is None else max(time, self._last + self._gap)
        self._last = packet.dts = time = time or 0
        self._next: int = time + max(packet.duration or 0, 1)
        packet.pts = time if packet.pts is None else max(packet.pts, time)
        packet.stream = self.stream
        self._writer.mux(packet)

    def finish(self) -> Iterator[None]:
        return iter(())


class RecodedSound:
    def __init__(self, writer: OutputContainer, source: Any) -> None:
        self._writer = writer
        self._decoder = sound = source.codec_context
        is_deep = bool(sound.format and sound.format.name.startswith("s32"))
        codec = _RECODINGS[writer.format.name][is_deep]
        rates = av.Codec(codec, "w").audio_rates
        rate = sound.sample_rate if not rates or sound.sample_rate in rates else 48_000
        # "2c" is the usual layout of two channels: encoders refuse one that is left open.
        self.stream: Any = writer.add_stream(codec, rate, layout=f"{sound.channels}c")
        if not codec.startswith("pcm"):
            self.stream.codec_context.bit_rate = _BITS_A_CHANNEL * sound.channels
        self._resampler: av.AudioResampler | None = None
        self._kind: tuple = ()
        self._samples: int | None = None
        self.failures = 0

    def write(self, packet: av.Packet | None) -> None:
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            self.failures += self._samples is not None
            return
        for frame in frames:
            kind = frame.format.name, frame.layout.name, frame.sample_rate
            if not self._resampler or kind != self._kind:
                encoder = self.stream.codec_context
                self._resampler = av.AudioResampler(encoder.format, encoder.layout, encoder.rate)
                self._kind = kind
            rate = self.stream.codec_context.rate
            # Samples are counted, since containers round their times. Only a real gap is followed.
            start = round((frame.time or 0) * rate)
            if self._samples is None or start - self._samples > rate // 10:
                self._samples = start
            frame.pts = None
            for part in self._resampler.resample(frame):
                part.pts, part.time_base = self._samples, Fraction(1, rate)
                self._samples += part.samples
                self._writer.mux(self.stream.encode(part))

    def finish(self) -> Iterator[None]:
        self.write(None)
        self._writer.mux(self.stream.encode(None))
        yield


def is_preview(stream: Any) -> bool:
    """Cover art and thumbnails, as against other pictures attached to a Matroska file."""
    name = stream.metadata.get("filename", "cover").lower()
    return is_cover(stream) and any(
        word in name for word in ("cover", "thumb", "poster", "preview")
    )


def add_track(
    writer: OutputContainer, options: dict[str, str], source: Any
) -> CopiedTrack | RecodedSound | None:
    """The first way of writing that track that works in a trial. None if there is none."""
    container, is_sound = writer.format.name, source.type == "audio"
    if source.type == "attachment" or is_cover(source):
        return CopiedTrack(writer, source) if container == "matroska" else None
    ways: list[Callable[[OutputContainer, Any], CopiedTrack | RecodedSound]] = []
    if not is_sound or codec_of(source) in _PLAYABLE.get(container, [codec_of(source)]):
        ways.append(CopiedTrack)
    if is_sound and (sound := source.codec_context) and sound.channels and sound.sample_rate:
        ways.append(RecodedSound)
    works = partial(_works, Path(source.container.name), source.index, container, options)
    return next((way(writer, source) for way in ways if works(way)), None)


def _works(path: Path, index: int, container: str, options: dict[str, str], way: Callable) -> bool:
    options = {name: value for name, value in options.items() if name != "movflags"}
    try:
        with (
            opened(path) as reader,
            av.open(io.BytesIO(), "w", container, container_options=options) as writer,
        ):
            track = way(writer, reader.streams[index])
            writer.start_encoding()
            packets = islice(Packets(reader), _SEARCHED_PACKETS)
            for packet in islice((p for p in packets if p.stream_index == index), _TRIED_PACKETS):
                track.write(packet)
            list(track.finish())
    except av.FFmpegError, ValueError:
        return False
    return True


def _attached_picture(source: Any) -> bytes:
    with opened(Path(source.container.name)) as reader:
        return bytes(next(reader.demux(reader.streams[source.index])))
