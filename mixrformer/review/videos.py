"""Videos as a browser can show them, where it cannot play the file itself."""

import io
from collections.abc import Iterator
from fractions import Fraction
from itertools import takewhile
from pathlib import Path

import av
import numpy as np

from mixrformer import events
from mixrformer.errors import UserError
from mixrformer.pictures.levels import fitted, resize, to_uint8
from mixrformer.pictures.video import as_shown, frames_of, main_track, opened
from mixrformer.pictures.video_decoding import Packets

PROXY_SECONDS, _PROXY_SIDE = 20, 960
_TICK = Fraction(1, 1000)


def frames_to_show(source: Path, side: int) -> Iterator[tuple[float, np.ndarray]]:
    """At least one: its seconds from the start, and its uint8 pixels with even sides."""
    with opened(source) as reader:
        track, start = main_track(reader), None
        for frame in frames_of(track, Packets(reader, track)):
            start = frame.time or 0 if start is None else start
            pixels = to_uint8(as_shown(frame, track))
            height, width = fitted((pixels.shape[0], pixels.shape[1]), side)
            yield (
                (frame.time or 0) - start,
                resize(pixels, (height + height % 2, width + width % 2)),
            )
    if start is None:
        raise UserError("it has no frame that can be read; copy it again")


def proxy_of(source: Path) -> bytes:
    """Its first seconds, small and silent, as WebM."""
    frames = takewhile(lambda f: f[0] < PROXY_SECONDS, frames_to_show(source, _PROXY_SIDE))
    with io.BytesIO() as file:
        with av.open(file, "w", "webm") as writer:
            options = {"deadline": "realtime", "cpu-used": "8", "crf": "24", "b": "0"}
            track = writer.add_stream("libvpx-vp9", options=options, time_base=_TICK)
            latest = -1
            for seconds, pixels in events.progress(frames, "Making a copy to play", None):
                if latest < 0:
                    track.cctx.height, track.cctx.width = pixels.shape[:2]
                frame = av.VideoFrame.from_ndarray(pixels, "rgb24")
                latest = max(latest + 1, round(seconds / _TICK))
                frame.pts, frame.time_base = latest, _TICK
                writer.mux(track.encode(frame))
            writer.mux(track.encode())
        return file.getvalue()
