"""TIFF at 8 or 16 bits or in floats: descriptive tags, GeoTIFF's among them, carry over."""

import io
import struct
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import tifffile
from PIL import ExifTags, Image, TiffImagePlugin
from PIL.ExifTags import IFD, Base
from tifffile import COMPRESSION, PHOTOMETRIC

from mixrformer.errors import UserError
from mixrformer.pictures import general
from mixrformer.pictures.metadata import EXIF_PREFIX, edited
from mixrformer.pictures.photo import Changes, Metadata, Photo, check_size, from_channels

_EXIF_TAGS = (
    *(Base.ImageDescription, Base.Make, Base.Model, Base.Orientation, Base.Software),
    *(Base.DateTime, Base.Artist, Base.Copyright),
)
_GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 42112, 42113)
_OTHER_TAGS = (Base.DocumentName, Base.PageName, Base.HostComputer, Base.IPTCNAA)
_RECORD_TAG = 65_000  # In the range left for private use.
_ASCII, _LONG, _BYTE = 2, 4, 1


def exif_of(data: bytes) -> bytes:
    """The EXIF in a TIFF-like file, lifted out of it, without the tags that describe pixels."""
    source, tags = Image.Exif(), Image.Exif()
    source.load_from_fp(io.BytesIO(data))
    tags.update({tag: source[tag] for tag in _EXIF_TAGS if tag in source})
    tags.update(_directories(source))
    return tags.tobytes().removeprefix(EXIF_PREFIX) if tags else b""


def _directories(tags: Image.Exif) -> dict[int, dict[int, Any]]:
    found = {int(code): dict(tags.get_ifd(code)) for code in (IFD.Exif, IFD.GPSInfo)}
    if IFD.Interop in found[IFD.Exif]:
        found[IFD.Exif][IFD.Interop] = tags.get_ifd(IFD.Interop)
    return {code: directory for code, directory in found.items() if directory}


def read(data: bytes) -> Photo:
    # Closing the buffer frees the file's bytes, which tifffile's cycles would keep for long.
    with io.BytesIO(data) as buffer, tifffile.TiffFile(buffer) as file:
        page = file.pages.first
        check_size(page.imagelength, page.imagewidth)
        if any(not other.aspage().subfiletype & 0b101 for other in file.pages[1:]):
            raise UserError("it holds several pages; save each as a file of its own")
        if page.samplesperpixel > 4 or page.imagedepth > 1:
            raise UserError("it has more channels than RGB and alpha; export it as RGB")
        metadata = Metadata(
            exif_of(data), bytes(page.tags.valueof(Base.XMLPacket, b"")), page.iccprofile or b""
        )
        stored = page.asarray()
        if page.axes == "SYX":
            stored = np.moveaxis(stored, 0, -1)
        if page.photometric == PHOTOMETRIC.SEPARATED:
            stored, metadata = general.from_cmyk(stored, metadata.icc), replace(metadata, icc=b"")
        else:
            stored = _as_light(stored, page)
        plain = page.compression in (COMPRESSION.NONE, COMPRESSION.LZW)
        encode = partial(
            encode_tiff,
            tags=[tag.astuple() for tag in page.tags if tag.code in _GEO_TAGS + _OTHER_TAGS],
            compression=page.compression if plain else COMPRESSION.ADOBE_DEFLATE,
            resolution=page.resolution,
            resolutionunit=page.resolutionunit,
            extrasamples=page.extrasamples or None,
            byteorder=file.byteorder,
        )
    return from_channels(stored, "TIFF", metadata, encode)


def _as_light(stored: np.ndarray, page: tifffile.TiffPage) -> np.ndarray:
    """Grey or RGB that fills its type's range, with zero as black."""
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        return (page.colormap.T[stored.astype(int)] >> 8).astype(np.uint8)
    is_jpeg = page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
    known = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
    if not (known or is_jpeg) or stored.dtype.name not in _TYPES:
        raise UserError("its kind of pixels is not supported; export it as 8 or 16-bit RGB")
    if stored.dtype.kind == "f":
        return stored
    dtype = np.uint8 if stored.dtype == bool else stored.dtype
    if page.bitspersample not in (8, 16):
        stored = (stored * (np.iinfo(dtype).max / (2**page.bitspersample - 1))).astype(dtype)
    return ~stored if page.photometric == PHOTOMETRIC.MINISWHITE else stored


_TYPES = ("bool", "uint8", "uint16", "float32", "float64")


def encode_tiff(photo: Photo, changes: Changes, tags: list[Any], **settings: Any) -> bytes:
    metadata = edited(photo.metadata, changes)
    exif = metadata.tags()
    directories = _directories(exif)
    texts = {code: str(exif[code]).encode() for code in _EXIF_TAGS if code in exif}
    texts.pop(Base.Orientation, None)
    extra = [] if changes.remove_location else list(tags)
    # tifffile writes no EXIF directories: stand-in tags keep a place for their offsets.
    extra += [(code - 1, _LONG, 1, 0, True) for code in directories]
    extra += [(Base.Orientation, "H", 1, photo.orientation, True)]
    extra += [(Base.XMLPacket, _BYTE, len(metadata.xmp), metadata.xmp, True)] * bool(metadata.xmp)
    extra += [(_RECORD_TAG, _ASCII, 0, changes.record, True)] * bool(changes.record)
    description, software = texts.pop(Base.ImageDescription, None), texts.pop(Base.Software, b"")
    extra += [(code, _ASCII, 0, text, True) for code, text in texts.items()]
    buffer = io.BytesIO()
    tifffile.imwrite(
        buffer,
        photo.stored_channels(),
        photometric="minisblack" if photo.grey else "rgb",
        planarconfig="contig",
        predictor=settings["compression"] != COMPRESSION.NONE,
        iccprofile=metadata.icc or None,
        description=description,
        software=software or False,
        extratags=extra,
        metadata=None,
        bigtiff=False,
        **settings,
    )
    with buffer:
        _attach(buffer, directories)
        return buffer.getvalue()


def _attach(buffer: io.BytesIO, directories: dict[int, dict[int, Any]]) -> None:
    buffer.seek(0)
    with tifffile.TiffFile(buffer) as file:
        order = file.byteorder
        entries = {code: file.pages.first.tags[code - 1].offset for code in directories}
    for code, values in directories.items():
        directory = TiffImagePlugin.ImageFileDirectory_v2(
            prefix=b"II" if order == "<" else b"MM", group=ExifTags.IFD(code)
        )
        directory.update(values)
        buffer.write(bytes(buffer.seek(0, io.SEEK_END) % 2))
        offset = buffer.tell()
        buffer.write(directory.tobytes(offset))
        buffer.seek(entries[code])
        buffer.write(struct.pack(f"{order}HHII", code, _LONG, 1, offset))
