"""Any 8-bit picture that Pillow opens, and the writers for WebP and BMP."""

import io
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from xml.sax.saxutils import escape

import numpy as np
from PIL import Image

from mixrformer.pictures import colour
from mixrformer.pictures.metadata import EXIF_PREFIX, edited
from mixrformer.pictures.photo import Changes, Metadata, Photo, from_channels

LOSSY_QUALITY = 95
_EMPTY_XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"></rdf:RDF></x:xmpmeta>'
)


def metadata_of(image: Image.Image) -> Metadata:
    exif, xmp, icc = (image.info.get(key) or b"" for key in ("exif", "xmp", "icc_profile"))
    return Metadata(exif.removeprefix(EXIF_PREFIX), xmp, icc)


def decode(image: Image.Image, format: str, encode: Callable[[Photo, Changes], bytes]) -> Photo:
    """Palettes become RGB, and CMYK becomes sRGB."""
    image.load()
    metadata = metadata_of(image)
    if image.mode == "CMYK":
        stored = from_cmyk(np.asarray(image), metadata.icc)
        return from_channels(stored, format, replace(metadata, icc=b""), encode)
    mode = "L" if Image.getmodebase(image.mode) == "L" else "RGB"
    mode += "A" if image.has_transparency_data else ""
    stored = np.array(image if image.mode == mode else image.convert(mode))
    return from_channels(stored, format, metadata, encode)


def from_cmyk(inks: np.ndarray, profile: bytes) -> np.ndarray:
    if profile:
        return colour.to_srgb(inks, profile, "cmyk")
    paper = ~inks
    return (paper[..., :3] * (paper[..., 3:] / np.float32(np.iinfo(inks.dtype).max))).astype(
        inks.dtype
    )


def with_record(xmp: bytes, record: bytes) -> bytes:
    """`xmp` with our record added, for formats that have no other room for text."""
    if not record:
        return xmp
    entry = (
        '<rdf:Description rdf:about="" xmlns:mixrformer="urn:mixrformer:">'
        f"<mixrformer:Record>{escape(record.decode())}</mixrformer:Record></rdf:Description>"
    )
    end = b"</rdf:RDF>"
    return (xmp if end in xmp else _EMPTY_XMP).replace(end, entry.encode() + end, 1)


def read_webp(image: Image.Image, data: bytes) -> Photo:
    return decode(image, "WEBP", partial(_encode_webp, lossless=b"VP8 " not in data))


def _encode_webp(photo: Photo, changes: Changes, lossless: bool) -> bytes:
    metadata = edited(photo.metadata, changes)
    return _saved(
        photo,
        lossless=lossless,
        exact=True,
        quality=LOSSY_QUALITY,
        exif=metadata.exif,
        icc_profile=metadata.icc,
        xmp=with_record(metadata.xmp, changes.record),
    )


def read_bmp(image: Image.Image) -> Photo:
    # BMP has no metadata, and readers ignore what follows the pixels.
    return decode(image, "BMP", lambda photo, changes: _saved(photo) + changes.record)


def _saved(photo: Photo, **settings: object) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(photo.stored_channels()).save(buffer, photo.format, **settings)
    return buffer.getvalue()
