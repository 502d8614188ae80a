"""Any picture that Pillow opens, and the writers for WebP and BMP."""

import io
import re
import struct
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image

from mixrformer.errors import NotAPicture, UserError
from mixrformer.pictures import colour
from mixrformer.pictures.findings import ALPHA, COMMENT, CREDENTIALS, INKS, depth_contents
from mixrformer.pictures.metadata import (
    Changes,
    Metadata,
    contents_of,
    edited,
    exif,
    xmp,
)
from mixrformer.pictures.photo import Encoder, Photo, check_size, from_channels

LOSSY_QUALITY = 95
# Not those for which Pillow would run another program.
_FORMATS = ("BMP", "WEBP", "GIF", "PPM", "SGI", "SUN", "QOI", "DDS", "PCX", "TGA")
_GIF_PROFILE = b"!\xff\x0bICCRGBG1012"
_WEBP_PIXELS = (b"VP8X", b"VP8 ", b"VP8L", b"ALPH", b"ICCP", b"EXIF", b"XMP ", b"ANIM", b"ANMF")


def read(data: bytes) -> Photo:
    image = _opened(data)
    if image.format == "WEBP":
        lossless = b"VP8 " not in _riff_chunks(data)
        return decode(still(image), partial(_encode_webp, lossless=lossless))
    if image.format == "BMP":
        return decode(image, _encode_bmp)
    return decode(still(image))


def contents(data: bytes) -> set[str]:
    image = _opened(data)
    found = contents_of(metadata_of(image)) | image_contents(image)
    if image.format == "WEBP":
        for kind in set(_riff_chunks(data)).difference(_WEBP_PIXELS):
            found.add(
                CREDENTIALS if kind == b"C2PA" else f"the WebP chunk {kind.decode('latin-1')}"
            )
    return found | ({"its TGA fields"} if image.format == "TGA" else set())


def _opened(data: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(data), formats=_FORMATS)
    if image.format == "GIF" and b"XMP DataXMP" in data:  # Pillow does not read it.
        packet, end, _ = data.partition(b"XMP DataXMP")[2].partition(b"</x:xmpmeta>")
        image.info["xmp"] = packet + end if end else b""
    if image.format == "GIF" and re.search(rb"\0!\xfe.[ -~]{4}", data, re.DOTALL):
        image.info["comment"] = True  # Pillow stops before one that follows the pixels.
    if image.format == "GIF" and _GIF_PROFILE in data:
        image.info["icc_profile"] = _gif_blocks(data.partition(_GIF_PROFILE)[2])
    if image.format == "PPM" and b"#" in data[: image.tile[0].offset]:
        image.info["comment"] = True
    if image.format == "BMP" and data[70:74] == b"DEBM":  # Nor a profile in one.
        start, length = struct.unpack_from("<II", data, 126)
        image.info["icc_profile"] = data[14 + start : 14 + start + length]
    return image


def _gif_blocks(data: bytes) -> bytes:
    """Each starts with its length, and an empty one ends them."""
    file, blocks = io.BytesIO(data), []
    while length := int.from_bytes(file.read(1)):
        blocks.append(file.read(length))
    return b"".join(blocks)


def image_contents(image: Image.Image) -> set[str]:
    settings = image.tile[0].args if getattr(image, "tile", None) else ""  # type: ignore[attr-defined]
    deep = image.mode.startswith("I") or ";16B" in str(settings)
    deep |= image.format == "PPM" and isinstance(settings, tuple) and settings[-1] > 255
    parts = {
        INKS: image.mode == "CMYK",
        ALPHA: image.has_transparency_data,
        COMMENT: image.info.get("comment"),
    }
    return {name for name, there in parts.items() if there} | depth_contents(16 if deep else 8)


def still(image: Image.Image) -> Image.Image:
    if getattr(image, "is_animated", False):
        raise animation()
    return image


def animation() -> UserError:
    return UserError("it is an animation; save it as a video or as single frames")


def metadata_of(image: Image.Image) -> Metadata:
    tags, packet, icc = (image.info.get(key) or b"" for key in ("exif", "xmp", "icc_profile"))
    return Metadata(tags.removeprefix(exif.PREFIX), packet, icc)


def decode(
    image: Image.Image, encode: Encoder | None = None, metadata: Metadata | None = None
) -> Photo:
    """Palettes become RGB, and CMYK and Lab become sRGB."""
    check_size(image.height, image.width)
    metadata, format = metadata or metadata_of(image), str(image.format)
    if image.mode in ("CMYK", "LAB"):
        inks = image.mode == "CMYK"
        stored = (
            from_cmyk(np.asarray(image), metadata.icc) if inks else np.array(image.convert("RGB"))
        )
        return from_channels(stored, format, replace(metadata, icc=b""), encode)
    if image.mode == "F":
        raise NotAPicture("it holds measurements, and not colours")
    if image.mode.startswith("I"):
        return from_channels(np.array(image).astype(np.uint16), format, metadata, encode)
    mode = "L" if Image.getmodebase(image.mode) == "L" and image.mode != "PA" else "RGB"
    mode += "A" if image.has_transparency_data else ""
    stored = np.array(image if image.mode == mode else image.convert(mode))
    return from_channels(stored, format, metadata, encode)


def from_cmyk(inks: np.ndarray, profile: bytes) -> np.ndarray:
    if profile[16:20] == b"CMYK":
        return colour.to_srgb(inks, profile, "cmyk")
    paper = ~inks
    return (paper[..., :3] * (paper[..., 3:] / np.float32(np.iinfo(inks.dtype).max))).astype(
        inks.dtype
    )


def saved(photo: Photo, format: str, **settings: object) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(photo.stored_channels()).save(buffer, format, **settings)
    return buffer.getvalue()


def saved_with_metadata(photo: Photo, changes: Changes, format: str, **settings: object) -> bytes:
    metadata = edited(photo.metadata, changes)
    return saved(
        photo,
        format,
        quality=LOSSY_QUALITY,
        exif=metadata.exif,
        icc_profile=metadata.icc,
        xmp=xmp.with_record(metadata.xmp, changes.record),
        **settings,
    )


def _encode_bmp(photo: Photo, changes: Changes) -> bytes:
    """It gets no metadata, so it is in sRGB. Readers ignore what follows the pixels."""
    if profile := colour.foreign_profile(photo.metadata):
        photo.pixels[..., :3] = colour.to_srgb(photo.pixels[..., :3], profile)
    return saved(photo, "BMP") + changes.record


def _encode_webp(photo: Photo, changes: Changes, lossless: bool) -> bytes:
    return saved_with_metadata(photo, changes, "WEBP", lossless=lossless, exact=True)


def _riff_chunks(data: bytes) -> Iterator[bytes]:
    at = 12
    while at + 8 <= len(data):
        kind, length = struct.unpack_from("<4sI", data, at)
        yield kind
        at += 8 + length + length % 2
