"""PNG at 8 or 16 bits: the original's chunks carry over."""

import io
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import imagecodecs
from PIL import Image

from mixrformer.pictures.findings import ALPHA, CREDENTIALS, GAIN_MAP, Findings, depth_contents
from mixrformer.pictures.formats import general
from mixrformer.pictures.metadata import Changes, Metadata, contents_of, edited, exif, photoshop
from mixrformer.pictures.named_spaces import profile_for, profile_for_codes
from mixrformer.pictures.photo import Photo, check_size, from_channels

Chunk = tuple[bytes, bytes]
RECORD_CHUNK = b"tEXtEnhanced by\0"
"""The type and the keyword of the chunk that holds our record."""
_HEADER_BYTES = 33  # The signature and IHDR.
_XMP, _EXIF = b"XML:com.adobe.xmp", (b"Raw profile type exif", b"Raw profile type APP1")
_OLD_XMP, _RESOURCES = b"Raw profile type xmp", b"Raw profile type 8bim"
_TEXT = (b"tEXt", b"zTXt", b"iTXt")
# These describe how the old pixels were stored.
_LAYOUT = (b"IHDR", b"PLTE", b"IDAT", b"IEND", b"tRNS", b"sBIT", b"hIST", b"sPLT", b"iDOT")
_STALE = {b"caBX": CREDENTIALS, b"dSIG": CREDENTIALS, b"gmAP": GAIN_MAP, b"gdAT": GAIN_MAP}
_SAFE = (b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"cICP", b"pHYs", b"tIME", b"bKGD")
_SAFE_TEXT = (b"Author", b"Copyright", b"Creation Time", b"Software", b"create-date")
_MOST_TEXT = 1 << 26


def read(data: bytes) -> Photo:
    chunks = list(_chunks(data))
    width, height = struct.unpack_from(">II", data, 16)
    check_size(height, width)
    if int.from_bytes(dict(chunks).get(b"acTL", b"")[:4]) > 1:
        raise general.animation()
    metadata, encode = _metadata(chunks), partial(_encode, chunks=chunks)
    if b"IEND" in dict(chunks):  # Pillow would cut 16-bit colour to 8.
        return from_channels(imagecodecs.png_decode(data), "PNG", metadata, encode)

    image = Image.open(io.BytesIO(data), formats=["PNG"])
    findings = Findings(damage="its last bytes are missing")
    image.load_prepare()  # Pillow drops pixels that it made itself, if it cannot fill them.
    try:
        image.load()
    except OSError:
        findings.cut_short, image.tile = True, []  # What was decoded stays.
    photo = general.decode(image, encode, metadata)
    photo.findings = findings
    return photo


def contents(data: bytes) -> set[str]:
    chunks = list(_chunks(data))
    found = contents_of(_metadata(chunks)) | depth_contents(data[24])
    found |= {ALPHA} if data[25] & 4 or b"tRNS" in dict(chunks) else set()
    for kind, body in filter(_is_copied, chunks):
        name = f"text {_keyword(kind, body).decode('latin-1')}" if kind in _TEXT else None
        found.add(_STALE.get(kind) or f"the PNG {name or 'chunk ' + kind.decode()}")
    return found - {f"the PNG chunk {kind}" for kind in ("iCCP", "sRGB", "gAMA", "cHRM", "cICP")}


def _chunks(data: bytes) -> Iterator[Chunk]:
    """Those that are whole; the pixels' without their content."""
    at, kind = 8, b""
    while kind != b"IEND" and at + 12 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        if not kind.isalpha() or at + length + 12 > len(data):
            return
        yield kind, b"" if kind == b"IDAT" else data[at + 8 : at + 8 + length]
        at += length + 12


def _metadata(chunks: list[Chunk]) -> Metadata:
    by_kind = dict(chunks)
    texts = {_keyword(*chunk): chunk for chunk in chunks if chunk[0] in _TEXT}

    def text(keyword: bytes) -> bytes:
        return _text(*texts[keyword]) if keyword in texts else b""

    tags = by_kind.get(b"eXIf") or _from_hex(text(_EXIF[0]) or text(_EXIF[1]))
    return Metadata(
        tags.removeprefix(exif.PREFIX),
        text(_XMP) or _from_hex(text(_OLD_XMP)),
        _profile(by_kind),
        photoshop.resource(_from_hex(text(_RESOURCES)), photoshop.IPTC),
    )


def _profile(chunks: dict[bytes, bytes]) -> bytes:
    """From the first chunk that states the colour space, in the standard's order."""
    if len(codes := chunks.get(b"cICP", b"")) == 4:
        return profile_for_codes(codes[0], codes[1])
    if profile := _inflated(chunks.get(b"iCCP", b"").partition(b"\0")[2][1:]):
        return profile
    if b"sRGB" in chunks:
        return b""
    points = chunks.get(b"cHRM", b"")
    power = int.from_bytes(chunks.get(b"gAMA", b"")[:4]) / 1e5
    return profile_for(
        [value / 1e5 for value in struct.unpack(">8I", points)] if len(points) == 32 else None,
        1 / power if 0.1 < power < 10 and abs(power - 1 / 2.2) > 0.01 else None,
    )


def _keyword(kind: bytes, body: bytes) -> bytes:
    return body.partition(b"\0")[0][:79] if kind in _TEXT else b""


def _text(kind: bytes, body: bytes) -> bytes:
    rest = body.partition(b"\0")[2]
    if kind == b"iTXt":
        text = rest[2:].split(b"\0", 2)[-1]
        return _inflated(text) if rest[:1] == b"\1" else text
    return _inflated(rest[1:]) if kind == b"zTXt" else rest


def _inflated(data: bytes) -> bytes:
    with suppress(zlib.error):
        return zlib.decompressobj().decompress(data, _MOST_TEXT)
    return b""


def _from_hex(text: bytes) -> bytes:
    """As ImageMagick writes it: a name, a length, and lines of digits."""
    digits = re.sub(rb"[^0-9a-fA-F]", b"", b"".join(text.split(maxsplit=2)[2:]))
    return bytes.fromhex(digits[: len(digits) // 2 * 2].decode())


def _is_copied(chunk: Chunk) -> bool:
    """Whether it is more than the layout, and than what `Metadata` holds."""
    rewritten = chunk[0] in (*_LAYOUT, b"eXIf", b"acTL", b"fcTL", b"fdAT")
    return not rewritten and _keyword(*chunk) not in (_XMP, _OLD_XMP, *_EXIF)


def _encode(photo: Photo, changes: Changes, chunks: list[Chunk]) -> bytes:
    metadata = edited(photo.metadata, changes)
    # On photos, run-length matching is as small as zlib's default and several times faster.
    encoded = imagecodecs.png_encode(photo.stored_channels(), level=1, strategy=zlib.Z_RLE)
    same_layout = encoded[24:26] == dict(chunks)[b"IHDR"][8:10]
    kept = [
        (kind, body)
        for kind, body in filter(_is_copied, chunks)
        if kind not in _STALE
        and kind[:1].islower()  # A reader must refuse a file with an unknown capital.
        and (kind != b"bKGD" or same_layout)
        and (not changes.remove_location or kind in _SAFE or _keyword(kind, body) in _SAFE_TEXT)
    ]
    for kind, prefix, body in (
        (b"eXIf", b"", metadata.exif),
        (b"iTXt", _XMP + bytes(5), metadata.xmp),
        (RECORD_CHUNK[:4], RECORD_CHUNK[4:], changes.record),
    ):
        kept += [(kind, prefix + body)] if body else []
    extra = b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in kept
    )
    return b"".join([encoded[:_HEADER_BYTES], extra, memoryview(encoded)[_HEADER_BYTES:]])
