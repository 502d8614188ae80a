"""JPEG: the original's segments and quality carry over."""

import hashlib
import io
import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np
from PIL import Image, JpegImagePlugin
from PIL.JpegImagePlugin import JpegImageFile

from mixrformer.errors import UserError
from mixrformer.pictures.findings import (
    COMMENT,
    CREDENTIALS,
    GAIN_MAP,
    INKS,
    MOTION_CLIP,
    PREVIEWS,
    TRAILER,
    Findings,
)
from mixrformer.pictures.formats import general
from mixrformer.pictures.levels import to_uint8
from mixrformer.pictures.metadata import (
    Changes,
    Metadata,
    contents_of,
    edited,
    exif,
    photoshop,
    xmp,
)
from mixrformer.pictures.photo import Photo, check_size

Segment = tuple[str, bytes]
_XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"
_XMP_EXTENSION = b"http://ns.adobe.com/xmp/extension/\0"
_ICC_PREFIX = b"ICC_PROFILE\0"
_REWRITTEN = (
    exif.PREFIX,
    _XMP_PREFIX,
    _XMP_EXTENSION,
    _ICC_PREFIX,
    photoshop.PREFIX,
    b"JFIF\0",
    b"Adobe\0",
)
_STALE = {
    b"JFXX\0": PREVIEWS,
    b"SCALADO\0": f"{PREVIEWS}, in the JPEG segment APP4",
    b"FPXR\0": "its FlashPix data",
    **dict.fromkeys((b"urn:iso:std:iso:ts:21496", b"AROT\0"), GAIN_MAP),
    b"MPF\0": "",  # The index of what follows the picture.
    b"JP": CREDENTIALS,
}
_END = b"\xff\xd9"
_LONGEST = 65_533  # Of a segment's content.
_MOST_PIXELS_A_SIDE = 65_500
_MIN_QUALITY = 90  # Compressing a coarse JPEG as coarsely again would add visible damage.
_GREY = 128  # What the decoder puts where the data has run out.


def read(data: bytes, at_least: int | None) -> Photo:
    try:
        return _decode(data, at_least)
    except SyntaxError as error:
        if "-bit" not in str(error):
            raise
        raise UserError("it is a JPEG of more than 8 bits; export it as 16-bit TIFF") from None
    except OSError, ValueError:
        if _END in data[_opened(data)[1] :]:
            raise
    photo = _decode(data + _END, at_least)
    whole = (photo.pixels[-1, -1, :3] != _GREY).any() and not _opened(data)[0].info.get(
        "progressive"
    )
    photo.findings = Findings(damage="its last bytes are missing", cut_short=not whole)
    return photo


def contents(data: bytes) -> set[str]:
    image, pixels_at = _opened(data)
    found = contents_of(_metadata(image)) | photoshop.contents(
        _joined(image.applist, photoshop.PREFIX)
    )
    found |= {name or _name(segment) for segment, name in _others(image.applist) if name != ""}
    if extension := _extension(image.applist):
        found |= xmp.contents(extension) | {"its extended XMP"}
    found |= {INKS} if image.mode == "CMYK" else set()
    end = data.find(_END, pixels_at)
    trailer = data[end + 2 :].strip(b"\0\xff") if end > 0 else b""
    return found | _trailer_contents(trailer, image)


def _trailer_contents(trailer: bytes, image: JpegImageFile) -> set[str]:
    """What follows the picture may be several things: phones add their own data to a clip."""
    if b"ftyp" in trailer and b"moov" in trailer:
        start = max(0, trailer.index(b"ftyp") - 4)
        is_alone = not start and not trailer.endswith(b"SEFT")  # Samsung's index.
        return {MOTION_CLIP} if is_alone else {MOTION_CLIP, TRAILER}
    if re.search(rb"hdr-gain-map|HDRGainMap|iso:ts:21496", trailer):
        found = {GAIN_MAP}
    elif _has_other_views(image):
        found = {"the other pictures inside it"}
    elif trailer.startswith(b"\xd8\xff"):
        found = {PREVIEWS}
    else:
        return {TRAILER} if len(trailer) > 16 else set()
    return found | ({TRAILER} if _END not in trailer[-18:] else set())


def encode_anew(photo: Photo, changes: Changes, quality: int = general.LOSSY_QUALITY) -> bytes:
    """For a photo of another format."""
    if max(photo.pixels.shape) > _MOST_PIXELS_A_SIDE:
        raise UserError(f"a JPEG holds {_MOST_PIXELS_A_SIDE} pixels a side at most; choose TIFF")
    photo = replace(photo, pixels=to_uint8(photo.pixels[..., :3]), alpha=False)
    settings: dict[str, object] = {"quality": quality, "subsampling": 0}
    resources = photoshop.PREFIX + photoshop.holding(photo.metadata.iptc)
    return _encode(photo, changes, [("APP13", resources)], settings)


def _opened(data: bytes) -> tuple[JpegImageFile, int]:
    """With where its pixels start."""
    file = io.BytesIO(data)
    return JpegImageFile(file), file.tell()


def _metadata(image: JpegImageFile) -> Metadata:
    iptc = photoshop.resource(_joined(image.applist, photoshop.PREFIX), photoshop.IPTC)
    packets = (content for _, content in image.applist if content.startswith(_XMP_PREFIX))
    first = next(packets, b"").removeprefix(_XMP_PREFIX)
    return replace(general.metadata_of(image), xmp=first, iptc=iptc)


def _decode(data: bytes, at_least: int | None) -> Photo:
    image, _ = _opened(data)
    full_size = image.height, image.width
    check_size(*full_size)
    encode = partial(_encode, segments=list(image.applist), settings=_settings(image))
    if at_least or image.mode != "RGB":
        if at_least:
            image.draft(None, (at_least, at_least))
        return replace(general.decode(image, encode, _metadata(image)), full_size=full_size)
    # Decode straight into an array: copying out of Pillow and back costs half as much again.
    pixels = np.empty((*full_size, 4), np.uint8)
    _view(pixels).frombytes(data, "jpeg", ("RGB", ""))
    return Photo(pixels, "JPEG", _metadata(image), encode)


def _view(pixels: np.ndarray) -> Image.Image:
    return Image.frombuffer("RGBX", pixels.shape[1::-1], pixels, "raw", "RGBX", 0, 1)


@cache
def _coarsest_tables() -> dict[int, list[int]]:
    buffer = io.BytesIO()
    Image.new("RGB", (1, 1)).save(buffer, "JPEG", quality=_MIN_QUALITY)
    buffer.seek(0)
    return JpegImageFile(buffer).quantization


def _settings(image: JpegImageFile) -> dict[str, object]:
    coarsest = [_coarsest_tables()[min(component, 1)] for component in range(3)]
    tables = [
        np.clip(image.quantization.get(table, most), 1, most).tolist()
        for (*_, table), most in zip(image.layer, coarsest, strict=False)
    ]
    return {
        "qtables": tables[:2] if tables[1:2] == tables[2:] else tables,
        "subsampling": max(JpegImagePlugin.get_sampling(image), 0),
        "dpi": image.info.get("dpi", (0, 0)) if image.info.get("jfif_unit") else (0, 0),
    }


def _encode(
    photo: Photo, changes: Changes, segments: list[Segment], settings: dict[str, object]
) -> bytes:
    metadata = edited(photo.metadata, changes)
    # Any other segment, such as a comment or a maker's own, may hold a position.
    others = (
        [] if changes.remove_location else [s for s, stale in _others(segments) if stale is None]
    )
    resources = photoshop.edited(_joined(segments, photoshop.PREFIX), changes.remove_location)
    profile = _pieces(metadata.icc, _LONGEST - len(_ICC_PREFIX) - 2)
    kept = [
        *_spread("APP1", exif.PREFIX, metadata.exif),
        *_xmp_segments(metadata.xmp, b"" if changes.remove_location else _extension(segments)),
        *(("APP2", _ICC_PREFIX + bytes([i, len(profile)]) + p) for i, p in enumerate(profile, 1)),
        *_spread("APP13", photoshop.PREFIX, resources),
        *others,
        *_spread("COM", b"", changes.record),
    ]
    extra = b"".join(
        struct.pack(">HH", 0xFFFE if name == "COM" else 0xFFE0 + int(name[3:]), len(content) + 2)
        + content
        for name, content in kept
    )
    stored = photo.stored_channels()
    image = _view(stored) if stored.shape[2:] == (4,) else Image.fromarray(stored)
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", extra=extra, **settings)
    return buffer.getvalue()


def _extension(segments: list[Segment]) -> bytes:
    """The XMP that did not fit the first segment. Each piece has a digest, a length and a place."""
    pieces = (c[len(_XMP_EXTENSION) + 36 :] for _, c in segments if c.startswith(_XMP_EXTENSION))
    return b"".join(piece[4:] for piece in sorted(pieces))


def _xmp_segments(packet: bytes, extension: bytes) -> list[Segment]:
    extension = xmp.edited(extension, remove_location=False)
    digest = hashlib.md5(extension, usedforsecurity=False).hexdigest().upper().encode()
    if extension:
        packet = re.sub(rb"(HasExtendedXMP\W+)\w{32}", lambda old: old[1] + digest, packet)
    else:
        packet = xmp.without_extension(packet)
    size = _LONGEST - len(_XMP_EXTENSION) - 40
    contents = [_XMP_PREFIX + packet] if 0 < len(packet) <= _LONGEST - len(_XMP_PREFIX) else []
    for number, piece in enumerate(_pieces(extension, size)):
        contents.append(
            _XMP_EXTENSION + digest + struct.pack(">II", len(extension), number * size) + piece
        )
    return [("APP1", content) for content in contents]


def _others(segments: list[Segment]) -> Iterator[tuple[Segment, str | None]]:
    """Those that are not rewritten; each with what it is, if it describes the old pixels."""
    with_preview, packets = None, 0  # A long preview goes on in the segments after its first.
    for marker, content in segments:
        packets += content.startswith(_XMP_PREFIX)
        if content.startswith(_XMP_PREFIX) and packets > 1:
            yield (marker, content), next(iter(xmp.contents(content) - {"its XMP"}), None)
        elif not content.startswith(_REWRITTEN):
            stale = next((n for start, n in _STALE.items() if content.startswith(start)), None)
            if marker == "COM" or (stale == CREDENTIALS and marker != "APP11"):
                stale = None
            elif stale is None and (marker == with_preview or exif.EMBEDDED_JPEG.search(content)):
                with_preview, stale = marker, f"{PREVIEWS}, in {_name((marker, b''))}"
            yield (marker, content), stale


def _name(segment: Segment) -> str:
    marker, content = segment
    if marker == "COM":
        return COMMENT
    maker = re.match(rb"[A-Za-z][\w ]{2,15}", content)
    return f"the JPEG segment {marker}" + (f" ({maker[0].decode()})" if maker else "")


def _has_other_views(image: JpegImageFile) -> bool:
    """As a stereo pair has: pictures in its index that are more than thumbnails."""
    try:
        entries = (image._getmp() or {}).get(0xB002, [])
    except SyntaxError, TypeError, IndexError, struct.error:
        return False
    return any("Multi-Frame" in entry["Attribute"]["MPType"] for entry in entries[1:])


def _joined(segments: list[Segment], prefix: bytes) -> bytes:
    return b"".join(content[len(prefix) :] for _, content in segments if content.startswith(prefix))


def _spread(marker: str, prefix: bytes, content: bytes) -> list[Segment]:
    return [(marker, prefix + piece) for piece in _pieces(content, _LONGEST - len(prefix))]


def _pieces(content: bytes, size: int) -> list[bytes]:
    return [content[i : i + size] for i in range(0, len(content), size)]
