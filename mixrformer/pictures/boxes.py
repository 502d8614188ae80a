"""The boxes that MP4, QuickTime, HEIF, JPEG 2000 and JPEG XL files are made of."""

import struct
from collections.abc import Iterator
from mmap import mmap
from typing import NamedTuple


class Box(NamedTuple):
    kind: bytes
    start: int
    body: int
    """Where its content starts."""
    end: int


def boxes(data: bytes | mmap, start: int = 0, end: int | None = None) -> Iterator[Box]:
    """The boxes side by side in that range. It stops at the first that does not fit."""
    end = len(data) if end is None else end
    while start + 8 <= end:
        size, kind = struct.unpack_from(">I4s", data, start)
        body = start + 8
        if size == 1 and body + 8 <= end:
            size, body = struct.unpack_from(">Q", data, body)[0], body + 8
        stop = start + size if size else end
        if not body <= stop <= end:
            return
        yield Box(kind, start, body, stop)
        start = stop
