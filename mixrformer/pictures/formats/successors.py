"""JPEG 2000, JPEG XL and JPEG XR, which are read and not written."""

import io
from collections.abc import Iterator

import imagecodecs
import numpy as np
from PIL import Image

from mixrformer.errors import NotAPicture
from mixrformer.pictures.boxes import Box, boxes
from mixrformer.pictures.findings import CREDENTIALS, GAIN_MAP, depth_contents
from mixrformer.pictures.formats import general
from mixrformer.pictures.levels import filling_its_type
from mixrformer.pictures.metadata import Metadata, contents_of, exif
from mixrformer.pictures.metadata.directories import Directory, Tag, Tags
from mixrformer.pictures.photo import Photo, check_size, from_channels

_UUIDS = {
    b"JpgTiffExif->JP2": b"Exif",
    bytes.fromhex("0537cdab9d0c4431a72afa561f2a113e"): b"Exif",
    bytes.fromhex("be7acfcb97a942e89c71999491e3afac"): b"xml ",
    bytes.fromhex("33c7a4d2b81d4723a0baf1a3e097ad38"): b"iptc",
    bytes.fromhex("b14bf8bd083d4b43a5ae8cd7d5a6ce03"): b"geo ",
}
_READ = (b"jP  ", b"ftyp", b"rreq", b"jp2h", b"jp2c", b"JXL ", b"jxll", b"jxlc", b"jxlp", b"jxli")
_NAMES = {
    b"asoc": "its XML, with any georeferencing that only it holds",
    b"8BIM": "its Photoshop resources",
    b"jumb": CREDENTIALS,
    b"jhgm": GAIN_MAP,
    b"jbrd": "the old JPEG inside it",
}
_CODESTREAM = b"\xff\x4f\xff\x51"


def read_jpeg_2000(data: bytes) -> Photo:
    image, (bits, signed) = Image.open(io.BytesIO(data), formats=["JPEG2000"]), _depth(data)
    check_size(image.height, image.width)
    if signed or bits > 16:
        raise NotAPicture("it holds measurements, and not colours")
    if bits <= 8:
        return general.decode(image, metadata=_metadata(data))
    stored = filling_its_type(imagecodecs.jpeg2k_decode(data), bits)  # Pillow would keep 8.
    return from_channels(stored, "JPEG2000", _metadata(data))


def jpeg_2000_contents(data: bytes) -> set[str]:
    image = Image.open(io.BytesIO(data), formats=["JPEG2000"])
    return _contents(data) | general.image_contents(image) | depth_contents(_depth(data)[0])


def read_jpeg_xl(data: bytes) -> Photo:
    stored = imagecodecs.jpegxl_decode(data, numthreads=1)  # It comes upright.
    if stored.ndim > 3:
        raise general.animation()
    known = _metadata(data)
    metadata = Metadata(exif.with_orientation(known.exif, 1), known.xmp)
    return from_channels(_usable(stored), "JXL", metadata)


def jpeg_xl_contents(data: bytes) -> set[str]:
    return _contents(data) | {"its colour space, if that is not sRGB"}


def read_jpeg_xr(data: bytes) -> Photo:
    return from_channels(_usable(imagecodecs.jpegxr_decode(data)), "JXR", _jpeg_xr_metadata(data))


def jpeg_xr_contents(data: bytes) -> set[str]:
    return contents_of(_jpeg_xr_metadata(data))


def _jpeg_xr_metadata(data: bytes) -> Metadata:
    """Its header is a TIFF's, with tags of its own for the pixels."""
    tags = Directory({c: tag for c, tag in Tags.read(data).first.items() if c >> 8 != 0xBC})
    packet, icc = (tags.pop(code, Tag(0)).value for code in (700, 34675))
    return Metadata(Tags([tags]).as_exif(), packet, icc)


def _usable(stored: np.ndarray) -> np.ndarray:
    check_size(*stored.shape[:2])
    return stored.astype(np.float32) if stored.dtype.kind == "f" else stored


def _depth(data: bytes) -> tuple[int, bool]:
    """The first channel's bits, and whether it has a sign."""
    start = next((box.body for box in boxes(data) if box.kind == b"jp2c"), data.find(_CODESTREAM))
    size = int.from_bytes(data[start + 42 : start + 43])
    return 1 + size % 128, size >= 128


def _parts(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    for box in boxes(data):
        if box.kind in _READ:
            continue
        kind, content = box.kind, data[box.body : box.end]
        if kind == b"brob":
            kind, content = content[:4], bytes(imagecodecs.brotli_decode(content[4:]))
        if kind == b"Exif":
            content = content[4 + int.from_bytes(content[:4]) :]
        elif kind == b"uuid" and content[:16] in _UUIDS:
            kind, content = _UUIDS[content[:16]], content[16:]
        elif kind == b"uuid" and content[16:20] == b"8BIM":
            kind = b"8BIM"
        elif kind == b"xml " and b"rdf:RDF" not in content:
            kind = b"XML "
        yield kind, content


def _header(data: bytes) -> Iterator[Box]:
    for box in (box for box in boxes(data) if box.kind == b"jp2h"):
        yield from boxes(data, box.body, box.end)


def _metadata(data: bytes) -> Metadata:
    parts = dict(_parts(data))
    spaces = (data[box.body : box.end] for box in _header(data) if box.kind == b"colr")
    icc = next((space[3:] for space in spaces if space[:1] in (b"\2", b"\3")), b"")
    tags = parts.get(b"Exif", b"").removeprefix(exif.PREFIX) or parts.get(b"geo ", b"")
    return Metadata(tags, parts.get(b"xml ", b""), icc, parts.get(b"iptc", b""))


def _contents(data: bytes) -> set[str]:
    parts = dict(_parts(data))
    others = parts.keys() - _UUIDS.values()
    found = {_NAMES.get(kind) or f"the box {kind.decode('latin-1').strip()}" for kind in others}
    found |= {"its resolution box" for box in _header(data) if box.kind == b"res "}
    return found | contents_of(_metadata(data)) | exif.contents(parts.get(b"geo ", b""))
