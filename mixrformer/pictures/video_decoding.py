"""A video's packets and frames, with times that always run forward, and a count of the damage."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer
from av.format import Flags

MAX_SIDE = 8192
_BACK, _FORWARD = Fraction(-1, 10), 10  # Seconds. A larger step is a joint of two recordings.
_NEAR_A_JOINT = 3  # Packets. The reader's mark of a gap falls on one of those around it.


def rate_of(track: Any) -> Fraction:
    """As a `Fraction`: the product of two of FFmpeg's own may be rounded to 0."""
    return Fraction(1) * (track.guessed_rate or track.average_rate or 30)


def has_flag(container: Any, flag: Flags) -> bool:
    return bool(container.format.flags & flag.value)


@dataclass
class _Place:
    """How far the reading of one track has come. Times are in the track's own units."""

    packets: int = 0
    joints: int = 0
    last_joint: int = -_NEAR_A_JOINT - 1
    offset: int = 0
    time: int | None = None
    step: int = 0
    marked: int | None = None
    """The number of a packet that was marked as corrupt, until it is known why."""


class Packets:
    """The packets of a file. Where recordings were joined, the later one's times run on."""

    def __init__(self, reader: InputContainer, *tracks: Any) -> None:
        self._reader, self._tracks = reader, tracks
        self.may_be_joined = has_flag(reader, Flags.ts_discont)
        self._places = {stream.index: _Place() for stream in reader.streams}
        self._offsets = [Fraction(0)]  # Seconds, for each recording.
        self.broken: Counter[int] = Counter()
        """By track, the packets that have lost a part."""
        self.cut_short = False

    @property
    def joined(self) -> bool:
        return len(self._offsets) > 1

    def __iter__(self) -> Iterator[av.Packet]:
        position, last = 0, None
        try:
            for packet in self._reader.demux(*self._tracks):
                if packet.size:
                    position = max(position, (packet.pos or 0) + packet.size)
                    last = packet.is_corrupt
                    self._follow(packet)
                    yield packet
        except av.FFmpegError:
            # Some readers meet every file's end with an error.
            self.cut_short = position < 0.95 * (self._reader.size or 0)
        self.cut_short |= bool(last)
        for index, place in self._places.items():
            if place.marked is not None and not self.cut_short:
                self.broken[index] += 1

    def _follow(self, packet: Any) -> None:
        place = self._places[packet.stream.index]
        place.packets += 1
        if self.may_be_joined:
            self._run_on(packet, place)
        if packet.is_corrupt and place.marked is None:
            place.marked = place.packets
        if place.packets - place.last_joint <= _NEAR_A_JOINT:
            place.marked = None
        elif place.marked is not None and place.packets - place.marked >= _NEAR_A_JOINT:
            self.broken[packet.stream.index] += 1
            place.marked = None

    def _run_on(self, packet: Any, place: _Place) -> None:
        unit = packet.time_base
        if packet.stream.type not in ("video", "audio"):  # Too sparse to show a joint.
            place.offset = round(self._offsets[-1] / unit)
        elif packet.dts is not None:
            step = 0 if place.time is None else packet.dts + place.offset - place.time
            if place.time is not None and not _BACK < step * unit < _FORWARD + place.step * unit:
                seamless = place.time + max(place.step, 1) - packet.dts
                place.joints, place.last_joint = place.joints + 1, place.packets
                if place.joints == len(self._offsets):
                    self._offsets.append(seamless * unit)
                # All tracks move alike, so that the sound stays with the picture.
                shared = round(self._offsets[place.joints] / unit)
                place.offset = shared if 0 < (shared - seamless) * unit < _FORWARD else seamless
            else:
                place.step = max(step, 0) or packet.duration or place.step
            place.time = packet.dts + place.offset
        if place.offset:
            packet.pts = None if packet.pts is None else packet.pts + place.offset
            packet.dts = None if packet.dts is None else packet.dts + place.offset


class Decoder:
    """Decodes one track past any damage. Each frame's `pts` is later than the one before."""

    def __init__(self, track: Any, threads: int = 1) -> None:
        self._track, self._codec = track, track.codec_context
        if track.metadata.get("alpha_mode", track.metadata.get("ALPHA_MODE")) == "1":
            # FFmpeg's own decoders pass over WebM's alpha.
            name = {"vp8": "libvpx", "vp9": "libvpx-vp9"}.get(self._codec.name)
            self._codec = av.CodecContext.create(name, "r") if name else self._codec
        self._codec.thread_type, self._codec.thread_count = "AUTO", threads
        self._codec.options["max_pixels"] = str((MAX_SIDE + 128) ** 2)  # With room for padding.
        self._step = max(1, round(1 / (rate_of(track) * track.time_base)))
        self._is_avi, self._has_display_times = track.container.format.name == "avi", False
        self._first_packet: int | None = None
        self._delay: int | None = None
        self._last: int | None = None
        self._next = 0
        self.frames = 0
        self.failures = 0

    def decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        """None gives the frames that are still held back."""
        if packet is not None:
            self._has_display_times |= packet.pts not in (None, packet.dts)
            if self._first_packet is None and not packet.is_discard:
                self._first_packet = packet.dts
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError as error:
            if isinstance(error, MemoryError):
                raise
            # A recording of a stream may well begin between two key frames.
            self.failures += bool(self.frames or (packet is not None and packet.is_keyframe))
            return []
        for frame in frames:
            self._set_time(frame)
        self.frames += len(frames)
        return frames

    def _set_time(self, frame: Any) -> None:
        time = frame.pts
        if self._is_avi or (self._codec.reorder_depth and not self._has_display_times):
            # AVI and bare streams store only when each frame is decoded, a little before it shows.
            if self._delay is None and frame.dts is not None:
                self._delay = frame.dts - (self._first_packet or 0)
            time = None if frame.dts is None else frame.dts - (self._delay or 0)
        if time is None:
            time = self._next
        if self._last is not None:
            time = max(time, self._last + 1)
        frame.pts, frame.time_base = time, self._track.time_base
        frame.duration = frame.duration if frame.duration > 0 else self._step
        self._last, self._next = time, time + frame.duration
