"""Photoshop's resources, which JPEG and TIFF files hold too, and the IPTC among them."""

import re
import struct
from collections.abc import Iterator

from mixrformer.pictures.findings import PREVIEWS

PREFIX = b"Photoshop 3.0\0"
IPTC = 0x0404
_THUMBNAILS = (0x0409, 0x040C)
_IPTC_DATASET = re.compile(rb"\x1c(.)(.)([\0-\x7f].)", re.DOTALL)
# The character set, the version, the dates and times, the creator, the credit, the copyright.
_SAFE_IPTC = {(1, 90), *((2, number) for number in (0, 55, 60, 62, 63, 80, 110, 116))}


def resources(data: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Each one's code, its content, and the whole of it."""
    at = 0
    while at + 12 <= len(data):
        code, name_length = struct.unpack_from(">HB", data, at + 4)
        start = at + 12 + name_length // 2 * 2
        stop = start + int.from_bytes(data[start - 4 : start])
        if stop > len(data):
            return
        end = stop + (stop - start) % 2
        yield code, data[start:stop], data[at:end].ljust(end - at, b"\0")
        at = end


def resource(data: bytes, wanted: int) -> bytes:
    return next((content for code, content, _ in resources(data) if code == wanted), b"")


def holding(iptc: bytes) -> bytes:
    """Resources that are that IPTC alone."""
    head = struct.pack(">4sHHI", b"8BIM", IPTC, 0, len(iptc))
    return head + iptc + bytes(len(iptc) % 2) if iptc else b""


def edited(data: bytes, remove_location: bool) -> bytes:
    if remove_location:
        return holding(iptc_without_location(resource(data, IPTC)))
    return b"".join(whole for code, _, whole in resources(data) if code not in _THUMBNAILS)


def iptc_without_location(iptc: bytes) -> bytes:
    kept, at = [], 0
    while found := _IPTC_DATASET.match(iptc, at):
        at = found.end() + int.from_bytes(found[3])
        if (found[1][0], found[2][0]) in _SAFE_IPTC:
            kept.append(iptc[found.start() : at])
    return b"".join(kept)


def contents(data: bytes) -> set[str]:
    names = {IPTC: "its IPTC", **dict.fromkeys(_THUMBNAILS, PREVIEWS)}
    found = resources(data)
    return {names.get(code, "its Photoshop resources") for code, content, _ in found if content}
