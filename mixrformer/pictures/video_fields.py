"""Interlacing: whether a track's frames are two fields each, and which of them comes first."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any

import av
from av.filter import Graph


class FieldOrder(IntEnum):
    """With FFmpeg's numbers."""

    PROGRESSIVE = 1
    TOP_FIRST = 2
    BOTTOM_FIRST = 3


_BY_CONTAINER = {2: 2, 3: 3, 4: 2, 5: 3}  # 4 and 5 add that the fields are stored interleaved.


def field_order(track: Any, first: av.VideoFrame) -> FieldOrder:
    """By the frame, or else by the container, since some codecs leave it to that."""
    if not first.interlaced_frame:
        return FieldOrder(_BY_CONTAINER.get(track.codec_context.field_order, 1))
    # PyAV does not show a frame's own order, but a filter can go by it.
    graph = _filter(first, "select", "eq(interlace_type,BOTTOMFIRST)")
    graph.vpush(first)
    try:
        graph.vpull()
    except av.BlockingIOError:
        return FieldOrder.TOP_FIRST
    return FieldOrder.BOTTOM_FIRST


def marker(first: av.VideoFrame, order: FieldOrder) -> Callable[[av.VideoFrame], av.VideoFrame]:
    """A function that flags frames like `first` as interlaced."""
    graph = _filter(first, "setfield", "bff" if order == FieldOrder.BOTTOM_FIRST else "tff")

    def marked(frame: av.VideoFrame) -> av.VideoFrame:
        graph.vpush(frame)
        return graph.vpull()

    return marked


def _filter(frame: av.VideoFrame, name: str, argument: str) -> Graph:
    graph = Graph()
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=frame.time_base
    )
    graph.link_nodes(source, graph.add(name, argument), graph.add("buffersink")).configure()
    return graph
