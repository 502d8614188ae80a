"""An AVI file's chunks of metadata, most of which FFmpeg neither reads nor writes."""

import mmap
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from mixrformer.enhancing.video.capture_time import time_in
from mixrformer.enhancing.video.previews import holds_picture, without_xmp_thumbnail
from mixrformer.files import mapped
from mixrformer.pictures.metadata import Changes

# What the writer makes anew. A stream's name, "strn", is carried as its tag.
_STRUCTURE = {b"avih", b"strh", b"strf", b"strn", b"indx", b"vprp", b"dmlh", b"idx1", b"movi"}
_STRUCTURE_LISTS = (b"hdrl", b"odml")
_OF_A_STREAM = b"strl"
_SAFE = {b"IDIT", b"ICRD", b"ISMP", b"ISFT"}  # Two dates, a timecode and the camera's software.
SIGNATURE = b"C2PA"
_MAX_CHUNKS, _MAX_DEPTH, _MAX_BYTES = 1000, 3, 3 << 20


class Chunk(NamedTuple):
    within: bytes
    """The kind of the list that holds it, or b""."""
    kind: bytes
    data: bytes


def is_avi(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(12)[8:11] == b"AVI"


def metadata_chunks(path: Path) -> list[Chunk]:
    if not is_avi(path):
        return []
    with mapped(path) as data:
        end = min(len(data), 8 + int.from_bytes(data[4:8], "little"))
        found = []
        for within, kind, body, stop in islice(_walk(data, 12, end, b"", 0), _MAX_CHUNKS):
            content = data[body : min(stop, body + _MAX_BYTES + 1)]
            if kind not in _STRUCTURE and _has_content(kind, content):
                found.append(Chunk(within, kind, content))
            if sum(len(chunk.data) for chunk in found) > 10 * _MAX_BYTES:
                break
        return found


def chunks_to_carry(source: Path, time: str | None, changes: Changes) -> bytes:
    """With the record, and with the capture time even if the chunk that held it is left out."""
    chunks, room = metadata_chunks(source), _MAX_BYTES
    lists: dict[bytes, bytes] = {b"": _encoded(b"JUNK", changes.record) if changes.record else b""}
    for chunk in chunks:
        is_true = chunk.kind != SIGNATURE and not holds_picture(chunk.data)
        is_allowed = chunk.kind in _SAFE or not changes.remove_location
        if is_true and is_allowed and chunk.within != _OF_A_STREAM and len(chunk.data) <= room:
            encoded = _encoded(chunk.kind, without_xmp_thumbnail(chunk.data))
            lists[chunk.within] = lists.get(chunk.within, b"") + encoded
            room -= len(encoded)
        elif chunk.kind != SIGNATURE:
            time = time or time_in(chunk.data)
    if time and not any(chunk.kind == b"IDIT" for chunk in chunks):
        lists[b""] += _encoded(b"IDIT", datetime.fromisoformat(time).ctime().encode() + b"\n\0")
    loose = lists.pop(b"")
    return loose + b"".join(_encoded(b"LIST", kind + body) for kind, body in lists.items())


def fill_padding(path: Path, chunks: bytes) -> None:
    """Write them over the padding that FFmpeg was told to leave before the frames."""
    with mapped(path) as data:
        walk = _walk(data, 12, len(data), b"", _MAX_DEPTH)
        body, stop = next((body, stop) for _, kind, body, stop in walk if kind == b"JUNK")
    with path.open("r+b") as file:
        file.seek(body - 8)
        file.write(chunks + _encoded(b"JUNK", bytes(stop - body - len(chunks))))


def _walk(
    data: mmap.mmap, start: int, end: int, within: bytes, depth: int
) -> Iterator[tuple[bytes, bytes, int, int]]:
    """Each chunk's list and kind, and where its content starts and stops."""
    while start + 8 <= end:
        kind, size = data[start : start + 4], int.from_bytes(data[start + 4 : start + 8], "little")
        body, stop = start + 8, start + 8 + size
        if stop > end or not (kind.isascii() and kind.decode().isprintable()):
            return
        inner = data[body : body + 4] if kind == b"LIST" and size >= 4 else b""
        if inner == b"movi" and size == 4:  # The recording was never closed: frames follow.
            return
        if inner and inner != b"movi" and depth < _MAX_DEPTH:
            name = within if inner in _STRUCTURE_LISTS else inner
            yield from _walk(data, body + 4, stop, name, depth + 1)
        elif kind != b"LIST":
            yield within, kind, body, stop
        start = stop + size % 2


def _has_content(kind: bytes, data: bytes) -> bool:
    """Padding counts only where a maker has written into it."""
    is_spare_index = data.startswith((b"\4\0\0\0", b"odml"))
    return kind not in (b"JUNK", b"JUNQ") or (len(set(data)) > 1 and not is_spare_index)


def _encoded(kind: bytes, data: bytes) -> bytes:
    return kind + len(data).to_bytes(4, "little") + data + bytes(len(data) % 2)
