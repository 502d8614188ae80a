"""The directories of tags that TIFF files and EXIF are made of, with each value as its bytes.

The libraries decode values, and write them back with another type or without their accents.
"""

import io
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from mmap import mmap
from typing import BinaryIO, NamedTuple, Self

from PIL.ExifTags import IFD, Base

BYTE, ASCII, SHORT, LONG, RATIONAL, UNDEFINED, LONG8 = 1, 2, 3, 4, 5, 7, 16
_SIZES = dict(enumerate((1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4), 1)) | {16: 8, 17: 8, 18: 8, 129: 1}
_WHOLE_NUMBERS = {BYTE: "B", SHORT: "H", LONG: "I", 9: "I", 13: "I", LONG8: "Q", 18: "Q"}
_POINTER_TYPES = (13, 18)
_POINTERS = (IFD.Exif, IFD.GPSInfo, IFD.Interop, Base.SubIFDs)
_DEEPEST, _MOST_TAGS = 4, 200_000


class Tag(NamedTuple):
    type: int
    value: bytes = b""
    children: Sequence["Directory"] = ()
    """The directories that it points to, in place of a value."""
    at: int = 0
    """Where the value lay."""


class Directory(dict[int, Tag]):
    at = 0
    link_at = 0
    """Where the offset of the next directory lay."""


def text_tag(text: bytes) -> Tag:
    return Tag(ASCII, text + b"\0")


@dataclass
class Tags:
    """All the tags of one file."""

    pages: list[Directory] = field(default_factory=list)
    order: str = "<"
    big: bool = False

    @classmethod
    def read(cls, data: bytes | mmap) -> Self:
        """Whatever cannot be read is left out."""
        if data[:2] not in (b"II", b"MM"):
            return cls()
        tags = cls([], "<" if data[:2] == b"II" else ">", data[2:4] in (b"+\0", b"\0+"))
        reader = _Reader(tags, data)
        tags.pages = reader.chain(reader.number(tags._word, tags._word_size), 0)
        return tags

    @property
    def first(self) -> Directory:
        return self.pages[0] if self.pages else Directory()

    def numbers(self, tag: Tag | None) -> tuple[int, ...]:
        """Empty for a tag that is absent, or holds no whole numbers."""
        if not tag or tag.type not in _WHOLE_NUMBERS:
            return ()
        count = len(tag.value) // _SIZES[tag.type]
        return struct.unpack(f"{self.order}{count}{_WHOLE_NUMBERS[tag.type]}", tag.value)

    def number_tag(self, type: int, *numbers: int) -> Tag:
        return Tag(type, struct.pack(f"{self.order}{len(numbers)}{_WHOLE_NUMBERS[type]}", *numbers))

    def offsets_tag(self, offsets: Sequence[int]) -> Tag:
        return self.number_tag(LONG8 if self.big else LONG, *offsets)

    def as_exif(self) -> bytes:
        if not self.first:
            return b""
        file = io.BytesIO((b"II*\0" if self.order == "<" else b"MM\0*") + bytes(4))
        Tags(self.pages, self.order).append_to(file)
        return file.getvalue()

    def append_to(self, file: BinaryIO, free_until: int = 0) -> None:
        """Write them at the end of a file with this kind of header, in place of its own.

        Maker notes count their offsets from the start of the file, so they go where they lay if
        that is before `free_until`.
        """
        following = 0
        for page in reversed(self.pages):
            following = self._append(file, page, following, free_until)
        file.seek(self._word_size)
        file.write(struct.pack(self.order + self._word, following))

    def _append(self, file: BinaryIO, directory: Directory, following: int, free_until: int) -> int:
        size, parts = self._word_size, [struct.pack(self.order + self._count, len(directory))]
        for code, tag in sorted(directory.items()):
            if tag.children:
                tag = self.offsets_tag([self._append(file, c, 0, free_until) for c in tag.children])
            value = tag.value
            if len(value) > size:
                stays = code == Base.MakerNote and 2 * size <= tag.at <= free_until - len(value)
                at = file.seek(tag.at) if stays else _seek_even_end(file)
                file.write(value)
                value = struct.pack(self.order + self._word, at)
            count = len(tag.value) // _SIZES[tag.type]
            parts.append(struct.pack(self._entry, code, tag.type, count, value))
        at = _seek_even_end(file)
        file.write(b"".join(parts) + struct.pack(self.order + self._word, following))
        return at

    @property
    def _word(self) -> str:
        return "Q" if self.big else "I"

    @property
    def _word_size(self) -> int:
        return 8 if self.big else 4

    @property
    def _count(self) -> str:
        return "Q" if self.big else "H"

    @property
    def _entry(self) -> str:
        return f"{self.order}HH{self._word}{self._word_size}s"


def child(directory: Directory, code: int) -> Directory:
    """The directory that this tag points to; an empty one if there is none."""
    return (
        directory[code].children[0]
        if code in directory and directory[code].children
        else Directory()
    )


def _seek_even_end(file: BinaryIO) -> int:
    file.write(bytes(file.seek(0, io.SEEK_END) % 2))
    return file.tell()


class _Reader:
    """Directories may point in circles and share values, so it keeps to a budget."""

    def __init__(self, tags: Tags, data: bytes | mmap) -> None:
        self._tags, self._data = tags, data
        self._seen = {0}
        self._tags_left, self._bytes_left = _MOST_TAGS, 4 * len(data) + 10**6

    def number(self, kind: str, at: int) -> int:
        if at + struct.calcsize("<" + kind) > len(self._data):
            return 0
        return int(struct.unpack_from(self._tags.order + kind, self._data, at)[0])

    def chain(self, at: int, depth: int) -> list[Directory]:
        directories = []
        while directory := self._directory(at, depth):
            directories.append(directory)
            at = self.number(self._tags._word, directory.link_at)
        return directories

    def _directory(self, at: int, depth: int) -> Directory:
        tags, directory = self._tags, Directory()
        if at in self._seen or depth > _DEEPEST:
            return directory
        self._seen.add(at)
        size, start = struct.calcsize(tags._entry), at + struct.calcsize("<" + tags._count)
        count = min(
            self.number(tags._count, at), (len(self._data) - start) // size, self._tags_left
        )
        self._tags_left -= max(count, 0)
        directory.at, directory.link_at = at, start + count * size
        for entry in range(start, directory.link_at, size):
            code, type, number, value = struct.unpack_from(tags._entry, self._data, entry)
            length, place = number * _SIZES.get(type, 0), entry + size - len(value)
            if length > len(value):
                place = self.number(tags._word, place)
            if type not in _SIZES or length > min(len(self._data) - place, self._bytes_left):
                continue
            self._bytes_left -= length
            tag = Tag(type, bytes(self._data[place : place + length]), at=place)
            if code in _POINTERS or type in _POINTER_TYPES:
                if not (children := self._children(code, tag, depth + 1)):
                    continue
                tag = Tag(type, children=children)
            directory.setdefault(code, tag)
        return directory

    def _children(self, code: int, tag: Tag, depth: int) -> list[Directory]:
        offsets = self._tags.numbers(tag)
        if code == Base.SubIFDs:
            return [directory for at in offsets for directory in self.chain(at, depth)]
        return [directory for at in offsets[:1] if (directory := self._directory(at, depth))]
