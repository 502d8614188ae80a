"""Whether a RAW file holds all of its sensor's data. LibRaw develops half a file in silence."""

import io
import struct
from collections.abc import Iterator

import numpy as np
from PIL.ExifTags import Base

from mixrformer.pictures.boxes import boxes
from mixrformer.pictures.formats.extras import library
from mixrformer.pictures.metadata.directories import Directory, Tags
from mixrformer.pictures.photo import MAX_FILE_BYTES

_PADDING = 1 << 16  # Zeros that a camera may put at the end.
_LARGEST_GAP = 1 << 28
_PLACES = (
    (Base.StripOffsets, Base.StripByteCounts),
    (Base.TileOffsets, Base.TileByteCounts),
)
_PANASONIC_WIDTH, _PANASONIC_HEIGHT, _PANASONIC_FORMAT, _PANASONIC_OFFSET = 2, 3, 45, 280
_PANASONIC_PACKED = range(4, 8)  # The formats with at least 16 bytes for 14 pixels.


def pictures_in(tags: Tags) -> list[Directory]:
    nested = (page[Base.SubIFDs].children for page in tags.pages if Base.SubIFDs in page)
    return [*tags.pages, *(page for pages in nested for page in pages)]


def missing_bytes(data: bytes) -> int:
    """By its header. A copy that was stopped is shorter, or ends in zeros."""
    end = min(max(_stated_ends(data), default=0), MAX_FILE_BYTES)
    missing = end - len(data[:end].rstrip(b"\0"))
    return missing if end > len(data) or missing > _PADDING else 0


def lacks_sensor_data(data: bytes) -> bool:
    """Some cameras state too much, so it must also matter what fills the gap."""
    if not (missing := missing_bytes(data)):
        return False
    if missing > min(20 * len(data), _LARGEST_GAP):
        return True
    rawpy, unpacked = library("rawpy", "raw"), []
    for filling in (b"\x55", b"\xaa"):
        try:
            with rawpy.imread(io.BytesIO(data.rstrip(b"\0") + filling * missing)) as raw:
                unpacked.append(raw.raw_image_visible.copy())
        except rawpy.LibRawError:
            return True
    return not np.array_equal(*unpacked)


def _stated_ends(data: bytes) -> Iterator[int]:
    tags = Tags.read(data)
    if data.startswith(b"FUJIFILM") and len(data) >= 108:
        yield sum(struct.unpack_from(">II", data, 100))
    elif data[4:8] == b"ftyp":  # CR3. The walk stops before a box that does not fit.
        yield (end := max((box.end for box in boxes(data)), default=0))
        yield end + (1 << 20 if b"mdat" in data[end + 4 : end + 8] else 0)
    elif data.startswith(b"IIU"):  # RW2 states no true length.
        codes = _PANASONIC_WIDTH, _PANASONIC_HEIGHT, _PANASONIC_FORMAT, _PANASONIC_OFFSET
        width, height, format, start = (sum(tags.numbers(tags.first.get(c))) for c in codes)
        yield start + width * height * 8 // 7 if format in _PANASONIC_PACKED else 0
    elif data[:4] in (b"II*\0", b"MM\0*") and not tags.first:  # Its tags lay at the end.
        yield MAX_FILE_BYTES
    else:
        for page in pictures_in(tags):
            for starts, lengths in _PLACES:
                spans = tags.numbers(page.get(starts)), tags.numbers(page.get(lengths))
                yield from map(sum, zip(*spans, strict=False))
