"""HEIC and camera RAW, each read through an optional dependency."""

import io
from dataclasses import replace
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from mixrformer.errors import UserError
from mixrformer.pictures import general, tiff
from mixrformer.pictures.metadata import EXIF_PREFIX, edited
from mixrformer.pictures.photo import Changes, Metadata, Photo, check_size, from_channels


def _library(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise UserError(
            f'reading it needs the {extra} extra: run pip install ".[{extra}]" in '
            "MixRformer's folder"
        ) from None


def read_heic(data: bytes) -> Photo:
    heif = _library("pillow_heif", "heic")
    file = heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=False)
    check_size(*file.size[::-1])
    heif.set_orientation(file.info)  # The decoder has turned the pixels upright.
    encode = partial(_encode_heic, nclx=file.info.get("nclx_profile"))
    return from_channels(np.array(file), "HEIC", general.metadata_of(file), encode)


def _encode_heic(photo: Photo, changes: Changes, nclx: dict[str, Any] | None) -> bytes:
    metadata = edited(photo.metadata, changes)
    stored = photo.stored_channels()
    mode = ("L" if photo.grey else "RGB") + "A" * photo.alpha + ";16" * (stored.itemsize == 2)
    buffer = io.BytesIO()
    _library("pillow_heif", "heic").encode(
        mode,
        stored.shape[1::-1],
        stored.tobytes(),
        buffer,
        quality=general.LOSSY_QUALITY,
        exif=EXIF_PREFIX + metadata.exif if metadata.exif else None,
        xmp=general.with_record(metadata.xmp, changes.record) or None,
        icc_profile=metadata.icc or None,
        nclx_profile=nclx,
    )
    return buffer.getvalue()


def read_raw(data: bytes) -> Photo:
    """Developed to 16-bit sRGB with the camera's white balance, and written as a TIFF."""
    rawpy = _library("rawpy", "raw")
    with rawpy.imread(io.BytesIO(data)) as raw:
        check_size(raw.sizes.height, raw.sizes.width)
        if data[:4] in (b"II*\0", b"MM\0*"):
            metadata = Metadata(tiff.exif_of(data))
        else:  # Containers of the makers' own repeat their EXIF in the JPEG preview.
            metadata = general.metadata_of(Image.open(io.BytesIO(raw.extract_thumb().data)))
        orientation = {3: 3, 5: 8, 6: 6}.get(raw.sizes.flip, 1)
        stored = raw.postprocess(
            use_camera_wb=True, no_auto_bright=True, output_bps=16, gamma=(2.4, 12.92), user_flip=0
        )
    tags = metadata.tags()
    tags[ExifTags.Base.Orientation] = orientation
    tags.get_ifd(ExifTags.IFD.Exif).pop(ExifTags.IFD.Interop, None)  # It may claim Adobe RGB.
    metadata = replace(metadata, exif=tags.tobytes().removeprefix(EXIF_PREFIX), icc=b"")
    return from_channels(stored, "RAW", metadata, partial(tiff.encode_tiff, tags=[], compression=1))
