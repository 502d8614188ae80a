"""The boxes of an MP4 or QuickTime file as a tree, which is written back as it was read."""

import mmap
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from mixrformer.errors import UserError
from mixrformer.pictures.boxes import boxes

MEDIA = (b"mdat", b"moof", b"mfra", b"sidx", b"ssix", b"styp", b"wide")
"""Boxes that hold samples or say where they lie. They are not read."""
_PARENTS = {b"moov", b"trak", b"mdia", b"minf", b"stbl", b"tref", b"udta", b"meta", b"ilst"}
_MAX_DEPTH, _MAX_BOXES, _MAX_BYTES = 8, 50_000, 512 << 20
_VISUAL_ENTRY = 78  # The bytes before the boxes within a video track's sample entry.
TRAILER = b""
"""The kind given to what follows the last box, where some cameras keep their own data."""


@dataclass(eq=False)
class Node:
    kind: bytes
    data: bytes = b""
    """Its content, up to its first child."""
    children: list[Node] = field(default_factory=list)
    tail: bytes = b""
    """What follows its last child."""

    def all(self, kind: bytes) -> list[Node]:
        return [child for child in self.children if child.kind == kind]

    def find(self, *path: bytes) -> Node | None:
        found = self.all(path[0])
        return (found[0].find(*path[1:]) if path[1:] else found[0]) if found else None

    def __getitem__(self, path: str) -> Node:
        """The box at a path such as "mdia/minf". Raises KeyError."""
        if found := self.find(*path.encode().split(b"/")):
            return found
        raise KeyError(path)

    def walk(self, above: tuple[bytes, ...] = ()) -> Iterator[tuple[tuple[bytes, ...], Node]]:
        """Each box below this one, with the kinds of those that lie between."""
        for child in self.children:
            yield above, child
            yield from child.walk((*above, child.kind))

    def encode(self) -> bytes:
        body = b"".join([self.data, *(child.encode() for child in self.children), self.tail])
        return body if self.kind == TRAILER else (8 + len(body)).to_bytes(4) + self.kind + body


def read_tree(data: mmap.mmap | bytes) -> Node:
    """The whole file but for its samples."""
    reader, root, end = _Reader(data), Node(b"file"), 0
    for box in boxes(data):
        if not (box.kind.isascii() and box.kind.decode().isprintable()) and root.find(b"moov"):
            break
        end = box.end
        if box.kind not in MEDIA:
            root.children.append(reader.node(box.kind, box.body, box.end, 0))
    is_cut = data[end + 4 : end + 8] in (*MEDIA, b"moov")
    if not is_cut and len(data) - end >= 8:
        root.children.append(reader.node(TRAILER, end, len(data), 0))
    return root


def sample_entries(track: Node) -> list[Node]:
    """A track's descriptions of its codec. Those of a video track have their boxes as children."""
    table = track.find(b"mdia", b"minf", b"stbl", b"stsd")
    data, entries = table.data if table else b"", []
    reader = _Reader(data)
    for box in islice(boxes(data, 8), _MAX_DEPTH):
        header = _VISUAL_ENTRY if handler_of(track) == b"vide" else box.end - box.body
        entries.append(reader.parent(box.kind, box.body, header, box.end, _MAX_DEPTH))
    return entries


def handler_of(track: Node) -> bytes:
    handler = track.find(b"mdia", b"hdlr")
    return handler.data[8:12] if handler else b""


def id_of(track: Node) -> int:
    header = track.find(b"tkhd")
    return (
        int.from_bytes(header.data[20:24] if header.data[:1] == b"\1" else header.data[12:16])
        if header
        else 0
    )


class _Reader:
    """Keeps count, so that no file fills the memory."""

    def __init__(self, data: mmap.mmap | bytes) -> None:
        self._data, self._boxes, self._bytes = data, 0, 0

    def node(self, kind: bytes, body: int, end: int, depth: int) -> Node:
        if kind not in _PARENTS or depth >= _MAX_DEPTH:
            return Node(kind, self._take(body, end))
        # QuickTime's "meta" lacks the version that MP4's begins with.
        header = 4 if kind == b"meta" and self._data[body + 4 : body + 8] != b"hdlr" else 0
        return self.parent(kind, body, header, end, depth)

    def parent(self, kind: bytes, body: int, header: int, end: int, depth: int) -> Node:
        at = min(body + header, end)
        node = Node(kind, self._take(body, at))
        for box in boxes(self._data, at, end):
            if not any(self._data[box.start : box.start + 4]):  # Zeros that end the list.
                break
            node.children.append(self.node(box.kind, box.body, box.end, depth + 1))
            at = box.end
        node.tail = self._take(at, end)
        return node

    def _take(self, start: int, end: int) -> bytes:
        self._boxes, self._bytes = self._boxes + 1, self._bytes + end - start
        if self._boxes > _MAX_BOXES or self._bytes > _MAX_BYTES:
            raise UserError("its index and metadata are over the limit; convert it to MKV")
        return self._data[start:end]
