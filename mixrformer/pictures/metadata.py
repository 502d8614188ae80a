"""The only edits made to metadata: stale thumbnails go, and on request the location."""

import re
import struct
from contextlib import suppress
from dataclasses import replace

from PIL import ExifTags

from mixrformer.pictures.photo import Changes, Metadata

EXIF_PREFIX = b"Exif\0\0"
_PLACE = rb"\w*(?:GPS|Location|Latitude|Longitude|Altitude|City|Country)\w*|State"


def edited(metadata: Metadata, changes: Changes) -> Metadata:
    exif, xmp = _without_thumbnail(metadata.exif), _without(metadata.xmp, b"Thumbnails")
    if changes.remove_location:
        exif, xmp = _without_location(metadata), _without(xmp, _PLACE)
    return replace(metadata, exif=exif, xmp=xmp)


def _without_thumbnail(exif: bytes) -> bytes:
    """Unlink and blank the thumbnail in place: maker notes break if anything moves."""
    order = "<" if exif[:2] == b"II" else ">"
    data = bytearray(exif)
    with suppress(struct.error):  # Absent or cut short: there is no thumbnail to find.
        (first,) = struct.unpack_from(f"{order}I", exif, 4)
        link = first + 2 + 12 * struct.unpack_from(f"{order}H", exif, first)[0]
        (second,) = struct.unpack_from(f"{order}I", exif, link)
        if second:
            data[link : link + 4] = bytes(4)
            (count,) = struct.unpack_from(f"{order}H", exif, second)
            entries = dict(struct.iter_unpack(f"{order}H6xI", exif[second + 2 :][: 12 * count]))
            start = entries.get(ExifTags.Base.JpegIFOffset, 0)
            span = slice(start, start + entries.get(ExifTags.Base.JpegIFByteCount, 0))
            if data[span].startswith(b"\xff\xd8"):
                data[span] = bytes(len(data[span]))
    return bytes(data)


def _without_location(metadata: Metadata) -> bytes:
    """Maker notes go too: some cameras repeat the position there."""
    tags = metadata.tags()
    tags.pop(ExifTags.IFD.GPSInfo, None)
    tags.pop(ExifTags.Base.XMLPacket, None)
    tags.get_ifd(ExifTags.IFD.Exif).pop(ExifTags.Base.MakerNote, None)
    return tags.tobytes().removeprefix(EXIF_PREFIX) if tags else b""


def _without(xmp: bytes, names: bytes) -> bytes:
    """Drop the properties whose name matches, as attributes or as elements."""
    name = rb"(?!xmlns:)[\w.-]+:(?:%s)" % names
    attribute = rb"""\s%s\s*=\s*(?:"[^"]*"|'[^']*')""" % name
    element = rb"<(%s)(?:\s[^<>]*)?(?:/>|(?<!/)>.*?</\1\s*>)" % name
    return re.sub(attribute + b"|" + element, b"", xmp, flags=re.DOTALL | re.IGNORECASE)
