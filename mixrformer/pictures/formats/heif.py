"""HEIC, through an optional dependency, and AVIF, which has the same container."""

import io
import re
import struct
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import imagecodecs
import numpy as np
from PIL import Image

from mixrformer.pictures.boxes import boxes
from mixrformer.pictures.findings import (
    ALPHA,
    CREDENTIALS,
    GAIN_MAP,
    MOTION_CLIP,
    PREVIEWS,
    TRAILER,
    depth_contents,
)
from mixrformer.pictures.formats import general
from mixrformer.pictures.formats.extras import library
from mixrformer.pictures.highlights import HDR_CURVES, HDR_RANGE, from_hdr
from mixrformer.pictures.levels import filling_its_type, premultiplied, straight, to_uint8, white
from mixrformer.pictures.metadata import Changes, contents_of, edited, exif, xmp
from mixrformer.pictures.named_spaces import profile_for_codes
from mixrformer.pictures.photo import Photo, check_size, from_channels

_CODES = ("color_primaries", "transfer_characteristics")
_UNSTATED, _SRGB = 2, 13
_HEIC_QUALITY = 80  # Finer than phones save. On this encoder's scale, 95 is all but lossless.
_KEPT = ("tiling", "pixel_aspect_ratio", "ambient_viewing_environment", "metadata")
_PLAIN_BOXES = (b"ftyp", b"meta", b"mdat", b"free", b"skip")
_PLAIN_PROPERTIES = (
    b"ispe",
    b"pixi",
    b"colr",
    b"hvcC",
    b"av1C",
    b"irot",
    b"imir",
    b"clap",
    b"auxC",
    b"clli",
    b"mdcv",
)
_BOXES = {
    b"mpvd": MOTION_CLIP,
    b"moov": MOTION_CLIP,
    b"uuid": CREDENTIALS,
    b"sefd": TRAILER,
}
_ITEMS = {
    rb"infe.{8,10}tmap|hdrgainmap": GAIN_MAP,
    rb"thmb": PREVIEWS,
    rb"auxiliary:alpha|auxid:1": ALPHA,
    rb"auxiliary:depth|auxid:2": "its depth map",
    rb"aux:(?!hdrgainmap)": "its mattes",
    rb"clli|mdcv": "its light levels",
}


def read_heic(data: bytes) -> Photo:
    heif = library("pillow_heif", "heic")
    file = heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=False)
    check_size(*file.size[::-1])
    heif.set_orientation(file.info)  # The decoder has turned the pixels upright.
    settings = {name: file.info[name] for name in _KEPT if name in file.info}
    primaries, curve = (file.info.get("nclx_profile", {}).get(name, _UNSTATED) for name in _CODES)
    if "nclx_profile" in file.info:
        settings |= dict(
            zip(_CODES, (primaries, _SRGB if curve in HDR_CURVES else curve), strict=True)
        )
    multiplied = file.premultiplied_alpha
    encode = partial(_encode_heic, settings=settings, multiplied=multiplied)
    metadata = general.metadata_of(file)
    metadata = replace(metadata, exif=metadata.exif or exif.with_time_alone(_burst_time(data)))
    photo = from_channels(np.array(file), "HEIC", metadata, encode)
    if multiplied:
        photo.pixels[..., :3] = straight(photo.pixels[..., :3], photo.pixels[..., 3])
    return _in_its_space(photo, primaries, curve)


def heic_contents(data: bytes) -> set[str]:
    file = library("pillow_heif", "heic").open_heif(io.BytesIO(data))
    found = contents_of(general.metadata_of(file)) | depth_contents(file.info["bit_depth"])
    parts = {
        ALPHA: file.has_alpha,
        HDR_RANGE: file.info.get("nclx_profile", {}).get(_CODES[1]) in HDR_CURVES,
        "the other pictures inside it": len(file) > 1,
        "its maker's metadata": file.info["metadata"],
    }
    return found | _container_contents(data) | {name for name, there in parts.items() if there}


def read_avif(data: bytes) -> Photo:
    image = general.still(Image.open(io.BytesIO(data), formats=["AVIF"]))
    photo = general.decode(image, _encode_avif)
    if (bits := _avif_bits(data)) > 8:  # Pillow has kept 8.
        deep = from_channels(
            filling_its_type(imagecodecs.avif_decode(data, numthreads=1), bits),
            "AVIF",
            photo.metadata,
            _encode_avif,
        )
        photo = deep if deep.pixels.shape == photo.pixels.shape else photo
    return _in_its_space(photo, *_avif_codes(data))


def avif_contents(data: bytes) -> set[str]:
    image = Image.open(io.BytesIO(data), formats=["AVIF"])
    found = contents_of(general.metadata_of(image)) | general.image_contents(image)
    found |= {HDR_RANGE} if _avif_codes(data)[1] in HDR_CURVES else set()
    return found | _container_contents(data) | depth_contents(_avif_bits(data))


def _avif_bits(data: bytes) -> int:
    depth = re.search(rb"av1C\x81.(.)", _index(data), re.DOTALL)
    return {0x40: 10, 0x60: 12}.get(depth[1][0] & 0x60, 8) if depth else 8


def _avif_codes(data: bytes) -> tuple[int, int]:
    """Its primaries and its curve."""
    codes = re.search(rb"colrnclx(.{4})", _index(data), re.DOTALL)
    return struct.unpack(">HH", codes[1]) if codes else (_UNSTATED, _UNSTATED)


def _in_its_space(photo: Photo, primaries: int, curve: int) -> Photo:
    """HDR becomes SDR of the same primaries."""
    icc = photo.metadata.icc
    if curve in HDR_CURVES:
        levels = photo.pixels * np.uint16(65535 // white(photo.pixels.dtype))
        levels[..., :3] = from_hdr(levels[..., :3], curve)
        photo, curve, icc = replace(photo, pixels=levels), _SRGB, b""
    return replace(
        photo, metadata=replace(photo.metadata, icc=icc or profile_for_codes(primaries, curve))
    )


def _encode_avif(photo: Photo, changes: Changes) -> bytes:
    photo = replace(photo, pixels=to_uint8(photo.pixels))
    return general.saved_with_metadata(photo, changes, "AVIF", speed=8, max_threads=1)


def _index(data: bytes) -> bytes:
    """The box that lists the file's pictures and their properties."""
    return _inside(data, b"meta")


def _inside(data: bytes, kind: bytes) -> bytes:
    return next((data[box.body : box.end] for box in boxes(data) if box.kind == kind), b"")


def _burst_time(data: bytes) -> datetime | None:
    """A burst has a movie's header, and may have no EXIF."""
    header = _inside(_inside(data, b"moov"), b"mvhd")
    seconds = int.from_bytes(header[4 : 12 if header[:1] == b"\1" else 8])
    return datetime(1904, 1, 1) + timedelta(seconds=seconds) if seconds < 1 << 33 else None


def _container_contents(data: bytes) -> set[str]:
    kinds, index = {box.kind for box in boxes(data)}.difference(_PLAIN_BOXES), _index(data)
    found = {_BOXES.get(kind) or f"the box {kind.decode('latin-1')}" for kind in kinds}
    properties = _inside(_inside(index[4:], b"iprp"), b"ipco")
    others = {box.kind for box in boxes(properties)}.difference(_PLAIN_PROPERTIES)
    found |= {f"the box {kind.decode('latin-1')}" for kind in others}
    return found | {name for mark, name in _ITEMS.items() if re.search(mark, index, re.DOTALL)}


def _encode_heic(
    photo: Photo, changes: Changes, settings: dict[str, Any], multiplied: bool
) -> bytes:
    metadata = edited(photo.metadata, changes)
    stored = photo.stored_channels()
    if multiplied:
        stored = np.dstack([premultiplied(stored[..., :-1], stored[..., -1]), stored[..., -1]])
    alpha = ("a" if multiplied else "A") if photo.alpha else ""
    mode = ("L" if photo.grey else "RGB") + alpha + (";16" if stored.itemsize == 2 else "")
    buffer = io.BytesIO()
    library("pillow_heif", "heic").encode(
        mode,
        stored.shape[1::-1],
        stored.tobytes(),
        buffer,
        quality=_HEIC_QUALITY,
        enc_params={"preset": "superfast"},
        exif=exif.PREFIX + metadata.exif if metadata.exif else None,
        xmp=xmp.with_record(metadata.xmp, changes.record) or None,
        icc_profile=metadata.icc or None,
        **settings | ({"metadata": []} if changes.remove_location else {}),
    )
    return buffer.getvalue()
