"""PNG at 8 or 16 bits: the original's chunks carry over."""

import struct
import zlib
from collections.abc import Iterator
from functools import partial

import imagecodecs
from PIL import Image

from mixrformer.pictures import general
from mixrformer.pictures.metadata import edited
from mixrformer.pictures.photo import Changes, Metadata, Photo, from_channels

RECORD_CHUNK = b"tEXtEnhanced by\0"
"""The type and the keyword of the chunk that holds our record."""
_HEADER_BYTES = 33  # The signature and IHDR.
_XMP_KEY = b"XML:com.adobe.xmp\0"
_COLOUR = (b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"cICP", b"pHYs")
_TEXT = (b"tEXt", b"zTXt", b"iTXt")


def read(image: Image.Image, data: bytes) -> Photo:
    image.verify()  # Checksums and the end marker: the decoder below is lenient.
    chunks = [(kind, bytes(body)) for kind, body in _chunks(data) if kind != b"IDAT"]
    # Pillow's header misses metadata that follows the pixels.
    exif = next((body for kind, body in chunks if kind == b"eXIf"), b"")
    known = general.metadata_of(image)
    xmp = next((_xmp(body) for kind, body in chunks if _is_xmp(kind, body)), known.xmp)
    metadata = Metadata(exif or known.exif, xmp, known.icc)
    stored = imagecodecs.png_decode(data)  # Pillow would cut 16-bit colour to 8.
    return from_channels(stored, "PNG", metadata, partial(_encode, chunks=chunks))


def _is_xmp(kind: bytes, body: bytes) -> bool:
    return kind == b"iTXt" and body.startswith(_XMP_KEY + b"\0")


def _xmp(body: bytes) -> bytes:
    return body[len(_XMP_KEY) + 2 :].split(b"\0", 2)[-1]


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    position, kind = 8, b""
    while kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", data, position)
        yield kind, memoryview(data)[position + 8 : position + 8 + length]
        position += length + 12


def _encode(photo: Photo, changes: Changes, chunks: list[tuple[bytes, bytes]]) -> bytes:
    metadata = edited(photo.metadata, changes)
    wanted = _COLOUR if changes.remove_location else _COLOUR + _TEXT
    kept = [(kind, body) for kind, body in chunks if kind in wanted and not _is_xmp(kind, body)]
    for kind, prefix, body in (
        (b"eXIf", b"", metadata.exif),
        (b"iTXt", _XMP_KEY + bytes(4), metadata.xmp),
        (RECORD_CHUNK[:4], RECORD_CHUNK[4:], changes.record),
    ):
        kept += [(kind, prefix + body)] if body else []
    extra = b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in kept
    )
    # On photos, run-length matching is as small as zlib's default and several times faster.
    encoded = imagecodecs.png_encode(photo.stored_channels(), level=1, strategy=zlib.Z_RLE)
    return b"".join([encoded[:_HEADER_BYTES], extra, memoryview(encoded)[_HEADER_BYTES:]])
