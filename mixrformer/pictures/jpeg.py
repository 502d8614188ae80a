"""JPEG: the original's segments and quality carry over."""

import io
import struct
from functools import cache, partial

import numpy as np
from PIL import Image, JpegImagePlugin
from PIL.JpegImagePlugin import JpegImageFile

from mixrformer.pictures import general
from mixrformer.pictures.metadata import EXIF_PREFIX, edited
from mixrformer.pictures.photo import Changes, Photo

_XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"
_ICC_PREFIX = b"ICC_PROFILE\0"
_PHOTOSHOP_PREFIX = b"Photoshop 3.0\0"
_PHOTOSHOP_THUMBNAILS = (0x0409, 0x040C)
# These describe the original's encoding, or previews of it.
_STALE = (b"JFIF\0", b"JFXX\0", b"MPF\0", b"FPXR\0", b"Adobe")
_MIN_QUALITY = 90  # Compressing a coarse JPEG as coarsely again would add visible damage.


def read(image: JpegImageFile, data: bytes, at_least: int | None) -> Photo:
    encode = partial(
        _encode,
        segments=list(image.applist),
        resources=image.info.get("photoshop", {}),
        settings=_settings(image),
    )
    full_size = image.height, image.width
    if at_least or image.mode != "RGB":
        if at_least:
            image.draft(None, (at_least, at_least))
        photo = general.decode(image, "JPEG", encode)
        photo.full_size = full_size
        return photo
    # Decode straight into an array: copying out of Pillow and back costs half as much again.
    pixels = np.empty((*full_size, 4), np.uint8)
    _view(pixels).frombytes(data, "jpeg", ("RGB", ""))
    return Photo(pixels, "JPEG", general.metadata_of(image), encode)


def _view(pixels: np.ndarray) -> Image.Image:
    return Image.frombuffer("RGBX", pixels.shape[1::-1], pixels, "raw", "RGBX", 0, 1)


@cache
def _coarsest_tables() -> dict[int, list[int]]:
    buffer = io.BytesIO()
    Image.new("RGB", (1, 1)).save(buffer, "JPEG", quality=_MIN_QUALITY)
    buffer.seek(0)
    return JpegImageFile(buffer).quantization


def _settings(image: JpegImageFile) -> dict[str, object]:
    tables = [
        np.minimum(image.quantization[table], _coarsest_tables()[min(component, 1)]).tolist()
        for component, (*_, table) in enumerate(image.layer[:3])
    ]
    return {
        "qtables": tables[:2] if tables[1:2] == tables[2:] else tables,
        "subsampling": max(JpegImagePlugin.get_sampling(image), 0),
        "dpi": image.info["dpi"] if image.info.get("jfif_unit") else (0, 0),
    }


def _encode(
    photo: Photo,
    changes: Changes,
    segments: list[tuple[str, bytes]],
    resources: dict[int, object],
    settings: dict[str, object],
) -> bytes:
    metadata = edited(photo.metadata, changes)
    kept = []
    for name, content in segments:
        if content.startswith(EXIF_PREFIX) and photo.metadata.exif.startswith(content[6:]):
            rest = metadata.exif  # Long EXIF continues over several segments.
            kept += [(name, EXIF_PREFIX + rest[i : i + 65527]) for i in range(0, len(rest), 65527)]
        elif content.startswith(_XMP_PREFIX):
            kept.append((name, _XMP_PREFIX + metadata.xmp))
        elif content.startswith(_ICC_PREFIX):
            kept += [(name, content)] if metadata.icc else []
        elif changes.remove_location or content.startswith((*_STALE, EXIF_PREFIX)):
            continue  # Any other segment, such as IPTC or a maker's own, may hold a position.
        elif content.startswith(_PHOTOSHOP_PREFIX):
            kept.append((name, _photoshop(resources)))
        else:
            kept.append((name, content))
    if changes.record:
        kept.append(("COM", changes.record))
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


def _photoshop(resources: dict[int, object]) -> bytes:
    return _PHOTOSHOP_PREFIX + b"".join(
        struct.pack(">4sHHI", b"8BIM", code, 0, len(value)) + value + bytes(len(value) % 2)
        for code, value in resources.items()
        if isinstance(value, bytes) and code not in _PHOTOSHOP_THUMBNAILS
    )
