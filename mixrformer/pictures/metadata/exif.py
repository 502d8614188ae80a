"""The only edits made to EXIF: previews go, and on request all that might tell the place."""

import re
from dataclasses import replace
from datetime import datetime
from itertools import product

from PIL.ExifTags import IFD, Base

from mixrformer.pictures.findings import PREVIEWS
from mixrformer.pictures.metadata.directories import (
    ASCII,
    BYTE,
    LONG,
    SHORT,
    UNDEFINED,
    Directory,
    Tag,
    Tags,
    child,
    text_tag,
)

PREFIX = b"Exif\0\0"
EMBEDDED_JPEG = re.compile(rb"\xff\xd8\xff[\xdb\xc4\xc0\xe0-\xef\xfe][\0-\x7f]")
LAYOUT_TAGS = {
    *(255, 256, 257, 258, 259, 262, 263, 264, 265, 266, 273, 277, 278, 279, 280, 281, 284, 288),
    *(289, 290, 291, 292, 293, 317, 320, 322, 323, 324, 325, 326, 327, 328, 330, 332, 333),
    *(334, 336, 338, 339, 340, 341, 347, *range(512, 522), 529, 530, 531, 532),
    *(32995, 32996, 32997, 32998, 50674),
}
"""These describe how the old pixels were stored."""
GEOREFERENCING = {33550, 33920, 33922, 34264, 34735, 34736, 34737, 50844}
SAFE_TAGS = {
    *(Base.Make, Base.Model, Base.Software, Base.Artist, Base.Copyright, Base.Orientation),
    *(Base.XResolution, Base.YResolution, Base.ResolutionUnit, Base.YCbCrPositioning),
    *(Base.WhitePoint, Base.PrimaryChromaticities, Base.NewSubfileType, Base.PageNumber),
    *(Base.DateTime, Base.DateTimeOriginal, Base.DateTimeDigitized, Base.Rating),
    *(Base.OffsetTime, Base.OffsetTimeOriginal, Base.OffsetTimeDigitized),
    *(Base.SubsecTime, Base.SubsecTimeOriginal, Base.SubsecTimeDigitized),
    *(Base.ExifVersion, Base.FlashPixVersion, Base.ComponentsConfiguration, Base.FileSource),
    *(Base.SceneType, Base.LensMake, Base.LensModel, Base.BodySerialNumber, Base.LensSerialNumber),
}
"""With the standard's numbers on exposure and conditions, all that is known to tell no place."""
_STANDARD_NUMBERS = {tag for tag in Base if tag in (0x829A, 0x829D) or 0x8822 <= tag <= 0xA500}
_THUMBNAIL_TAGS = (
    (Base.StripOffsets, Base.StripByteCounts),
    (Base.JpegIFOffset, Base.JpegIFByteCount),
)
_TEXT_TYPES = (BYTE, ASCII, UNDEFINED, 129)


def without_previews(exif: bytes) -> bytes:
    """They are unlinked and blanked in place: maker notes break if anything moves."""
    tags, data = Tags.read(exif), bytearray(without_jpegs(exif))
    if len(tags.pages) > 1:
        data[tags.first.link_at : tags.first.link_at + 4] = bytes(4)
    for page, (start, length) in product(tags.pages[1:], _THUMBNAIL_TAGS):
        places, lengths = tags.numbers(page.get(start)), tags.numbers(page.get(length))
        # Editors leave stale offsets, and what lies there now may be a tag.
        if places and lengths and places[0] >= _end_of(tags.first):
            span = slice(places[0], places[0] + sum(lengths))
            data[span] = bytes(len(data[span]))
    return bytes(data)


def _end_of(directory: Directory) -> int:
    ends = (
        max(tag.at + len(tag.value), 0, *map(_end_of, tag.children)) for tag in directory.values()
    )
    return max(directory.link_at, *ends, 0)


def without_jpegs(data: bytes) -> bytes:
    """With each JPEG inside it blanked, wherever a maker has put it."""
    blanked, end = bytearray(data), 0
    while found := EMBEDDED_JPEG.search(data, end):
        scan = data.find(b"\xff\xda", found.end())
        if scan < 0 or (stop := data.find(b"\xff\xd9", scan)) < 0:
            break
        end = stop + 2
        blanked[found.start() : end] = bytes(end - found.start())
    return bytes(blanked)


def without_location(exif: bytes) -> bytes:
    tags = Tags.read(exif)
    return replace(tags, pages=[safe_tags(tags.first)]).as_exif()


def safe_tags(directory: Directory) -> Directory:
    safe = Directory()
    for code, tag in directory.items():
        if code == IFD.Exif and (details := safe_tags(tag.children[0])):
            safe[code] = tag._replace(children=[details])
        elif code == IFD.Interop:  # Its index tells Adobe RGB from sRGB.
            if index := Directory({c: t for c, t in tag.children[0].items() if c in (1, 2)}):
                safe[code] = tag._replace(children=[index])
        elif not tag.children and (
            code in SAFE_TAGS or (code in _STANDARD_NUMBERS and tag.type not in _TEXT_TYPES)
        ):
            safe[code] = tag
    return safe


def with_orientation(exif: bytes, orientation: int) -> bytes:
    tags = Tags.read(exif)
    if (old := tags.first.get(Base.Orientation)) and len(numbers := tags.numbers(old)) == 1:
        value = tags.number_tag(old.type, orientation).value
        return exif[: old.at] + value + exif[old.at + len(value) :]
    if orientation == 1 and not (old and numbers):
        return exif
    first = Directory(tags.first | {Base.Orientation: tags.number_tag(SHORT, orientation)})
    return replace(tags, pages=[first]).as_exif()


def with_time_alone(time: datetime | None) -> bytes:
    """For a file that keeps its capture time in some other place."""
    if not time or time.year <= 1970:
        return b""
    details = Directory({Base.DateTimeOriginal: text_tag(f"{time:%Y:%m:%d %H:%M:%S}".encode())})
    return Tags([Directory({IFD.Exif: Tag(LONG, children=[details])})]).as_exif()


def contents(exif: bytes) -> set[str]:
    tags = Tags.read(exif)
    previews = len(tags.pages) > 1 or without_jpegs(exif) != exif
    return directory_contents(tags.first) | ({PREVIEWS} if previews else set())


def directory_contents(directory: Directory) -> set[str]:
    details = child(directory, IFD.Exif)
    codes = (directory.keys() | details.keys()) - LAYOUT_TAGS - _STRUCTURE
    found = {_NAMES.get(code) or f"the tag {_STANDARD.get(code, code)}" for code in codes}
    notes = details[Base.MakerNote].value if Base.MakerNote in details else b""
    return found | ({PREVIEWS} if without_jpegs(notes) != notes else set())


_STANDARD = {tag.value: tag.name for tag in Base}
_NAMES: dict[int, str] = {
    IFD.GPSInfo: "its GPS position",
    Base.MakerNote: "its maker notes",
    Base.XMLPacket: "its XMP",
    Base.IPTCNAA: "its IPTC",
    Base.InterColorProfile: "its colour profile",
    Base.ImageResources: "its Photoshop resources",
    **dict.fromkeys(GEOREFERENCING, "its georeferencing"),
    42112: "its GDAL metadata",
    42113: "its value for empty areas",
}
_STRUCTURE = {IFD.Exif, IFD.Interop, Base.NewSubfileType, Base.Orientation}
