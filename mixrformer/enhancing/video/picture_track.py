"""One picture track: each frame is decoded, corrected and encoded."""

from collections.abc import Iterator
from typing import Any

import av
import numpy as np
from av.codec.context import Flags
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import ColorTrc

from mixrformer import isolation
from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.steadying import SteadyField
from mixrformer.enhancing.video.frame_notes import notes_to_carry, with_notes
from mixrformer.enhancing.video_format import add_encoder
from mixrformer.pictures.levels import white
from mixrformer.pictures.orientation import upright
from mixrformer.pictures.video import orientation_of
from mixrformer.pictures.video_colour import PQ_PEAK, RgbConverter, has_alpha, pixels_of, space_of
from mixrformer.pictures.video_decoding import Decoder
from mixrformer.pictures.video_fields import FieldOrder, field_order, marker


class PictureTrack:
    def __init__(
        self,
        writer: OutputContainer,
        source: Any,
        first: av.VideoFrame,
        engine: Engine,
        remove_location: bool,
    ) -> None:
        self._writer, self._engine, self._remove_location = writer, engine, remove_location
        self.stream = add_encoder(writer, source, first, engine.threads, not remove_location)
        self._encoder = self.stream.codec_context
        self._decoder = Decoder(source, engine.threads)
        self._converter = RgbConverter(first, engine.threads, has_alpha(first))
        self._orientation, self._space = orientation_of(first), space_of(first)
        self._steady = SteadyField(engine, self._space)
        order = field_order(source, first)
        is_unmarked = order != FieldOrder.PROGRESSIVE and not first.interlaced_frame
        self._mark = marker(first, order) if is_unmarked else None
        self._last: int | None = None
        self._waiting: dict[int, tuple[int, list[bytes]]] = {}
        """The duration and the notes of each frame that is still in the encoder, by its time."""
        self._opening_notes: list[bytes] | None = None
        """Those of the first key frame, if others are shown before it. Readers look no further
        than the first packet for the date, which only key frames have."""
        self.lost: set[str] = set()

    @property
    def frames(self) -> int:
        return self._decoder.frames

    @property
    def failures(self) -> int:
        return self._decoder.failures

    def write(self, packet: av.Packet) -> None:
        for frame in self._decoder.decode(packet):
            self._enhance(frame)

    def finish(self) -> Iterator[None]:
        """Writes the frames that are held back, one in each step."""
        for frame in self._decoder.decode(None):
            self._enhance(frame)
            yield
        for packet in self._encoder.encode_lazy(None):
            if self.frames <= 2:  # x265 leaves the decoding times of so few frames undefined.
                packet.dts = packet.pts
            self._mux(packet)
            yield

    def _enhance(self, frame: Any) -> None:
        encoder, frame = self._encoder, self._mark(frame) if self._mark else frame
        if (frame.width, frame.height) != (encoder.width, encoder.height):
            size = f"{encoder.width}x{encoder.height}"
            self.lost.add(f"its changes of frame size (all frames are now {size})")
        if frame.interlaced_frame and not encoder.flags & Flags.interlaced_dct:
            self.lost.add("its interlacing")
        rgb = self._converter.to_rgb(frame)
        pixels = pixels_of(rgb)
        if frame.color_trc == ColorTrc.SMPTE2084 and pixels.max() > PQ_PEAK * white(pixels.dtype):
            self.lost.add("its highlights above 1000 nits")
        self._correct(pixels, frame.time, rgb.interlaced_frame)
        result = self._converter.from_rgb(rgb, encoder.pix_fmt, encoder.color_range)
        scale = frame.time_base / encoder.time_base
        time = round(frame.pts * scale)
        self._last = time = time if self._last is None else max(time, self._last + 1)
        duration = max(1, round(frame.duration * scale))
        notes = notes_to_carry(frame, self._remove_location)
        self._waiting[time] = duration, notes
        if frame.key_frame and self._opening_notes is None:
            self._opening_notes = notes if len(self._waiting) > 1 else []
        result.pts, result.time_base, result.pict_type = time, encoder.time_base, PictureType.NONE
        for packet in encoder.encode(result):
            self._mux(packet)

    def _correct(self, pixels: np.ndarray, seconds: float, has_fields: bool) -> None:
        """In place. Fields are two moments, so no detail may pass from one to the other."""
        engine, orientation = self._engine, self._orientation
        if engine.native:
            isolation.allow_for_pixels(pixels.shape[0] * pixels.shape[1])
        field = None if engine.native else self._steady(upright(pixels, orientation), seconds)
        for rows in (pixels[::2], pixels[1::2]) if has_fields and len(pixels) > 1 else (pixels,):
            packed = np.ascontiguousarray(rows)
            engine.correct(packed, packed, orientation, field=field, space=self._space)
            if packed is not rows:
                rows[:] = packed

    def _mux(self, packet: av.Packet) -> None:
        duration, notes = self._waiting.pop(packet.pts or 0, (0, []))
        notes, self._opening_notes = [*(self._opening_notes or ()), *notes], []
        if notes:
            packet = with_notes(packet, notes, self._encoder.name)
        packet.stream, packet.duration = self.stream, duration  # Else the last frame has no length.
        self._writer.mux(packet)
