"""Writing a TIFF: tifffile encodes the pixels, and the original's tags are put beside them."""

import io
import mmap
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, Literal, cast

import numpy as np
import tifffile
from PIL.ExifTags import IFD, Base
from tifffile import COMPRESSION, EXTRASAMPLE

from mixrformer.pictures.formats.general import LOSSY_QUALITY
from mixrformer.pictures.formats.tiff.pages import GDAL_METADATA, GDAL_NO_DATA, Page
from mixrformer.pictures.formats.tiff.reading import STALE_TAGS, Tiff
from mixrformer.pictures.metadata import Changes, edited, exif, photoshop, xmp
from mixrformer.pictures.metadata.directories import (
    BYTE,
    UNDEFINED,
    Directory,
    Tag,
    Tags,
    child,
    text_tag,
)
from mixrformer.pictures.photo import Photo

Blocks = Callable[[Page], Iterator[np.ndarray]]
"""Gives a page's new samples for each of its windows."""
_RECORD_TAG, _ROOM_TAG = 65_123, 65_124  # In the range left for private use.
_RESOLUTION = {Base.XResolution, Base.YResolution, Base.ResolutionUnit}  # The standard needs them.
_MOST_ROOM = 4 << 20
_CLASSIC_BYTES = 3_000_000_000  # Of 4 GB, as compression may make noise larger.
_KEPT_CODECS = (COMPRESSION.NONE, COMPRESSION.LZW, COMPRESSION.ZSTD)
_OLD_STATISTICS = re.compile(
    rb'\s*<(Item|MDI) (name|key)="STATISTICS_.*?</\1>|\s*<Histograms>.*?</Histograms>', re.DOTALL
)
_BAND_ROLE = re.compile(rb'<Item name="COLORINTERP" sample="\d+" role="colorinterp">\w+</Item>')


@dataclass
class _Pixels:
    directory: Directory
    """The page's other tags. It gains those of the pixels."""
    settings: Callable[[], dict[str, Any]]
    """For tifffile's `write`."""


def encode_anew(photo: Photo, changes: Changes) -> bytes:
    """For a photo of another format."""
    metadata = edited(photo.metadata, changes)
    tags = Tags.read(metadata.exif)
    directory = Directory({c: t for c, t in tags.first.items() if c not in exif.LAYOUT_TAGS})
    directory.pop(Base.NewSubfileType, None)
    suits = metadata.icc[16:20] == (b"GRAY" if photo.grey else b"RGB ")
    for code, tag in (
        (Base.XMLPacket, Tag(BYTE, metadata.xmp)),
        (Base.IPTCNAA, Tag(UNDEFINED, metadata.iptc)),
        (Base.InterColorProfile, Tag(UNDEFINED, metadata.icc if suits else b"")),
    ):
        directory |= {code: tag} if tag.value else {}
    stored = photo.stored_channels()
    settings = {
        "data": stored if photo.alpha or photo.grey else stored[..., :3],
        "photometric": "minisblack" if photo.grey else "rgb",
        "extrasamples": [EXTRASAMPLE.UNASSALPHA] if photo.alpha else None,
    }
    tags = Tags([directory], tags.order, big=stored.nbytes > _CLASSIC_BYTES)
    with io.BytesIO() as file:
        room = _write_pixels(file, tags, [_Pixels(directory, lambda: settings)])
        _finish(file, tags, changes, room)
        return file.getvalue()


def rewrite(
    source: Path, tiff: Tiff, blocks: Blocks, target: Path, changes: Changes, threads: int
) -> None:
    """The pictures and their overviews get new samples. Other pages are copied as they are."""
    new = {page.directory.at for picture in tiff.pictures for page in (picture, *picture.overviews)}
    directories = {
        p.directory.at: _kept_tags(p, p.directory.at in new, changes) for p in tiff.pages
    }
    for page in tiff.pages:
        nested = page.directory.get(Base.SubIFDs, Tag(0))
        if children := [directories[c.at] for c in nested.children if c.at in directories]:
            directories[page.directory.at][Base.SubIFDs] = nested._replace(children=children)
    most_bytes = sum(2 * p.stored.nbytes if p.is_banded else p.stored.nbytes for p in tiff.pages)
    tags = replace(tiff.tags, pages=[directories[page.at] for page in tiff.tags.pages])
    tags.big |= most_bytes > _CLASSIC_BYTES
    pixels = [
        _Pixels(directories[page.directory.at], lambda page=page: _settings(page, blocks, threads))  # type: ignore[misc]
        for page in tiff.pages
        if page.directory.at in new
    ]
    with source.open("rb") as original, target.open("w+b") as file:
        room = _write_pixels(file, tags, pixels)
        for page in (page for page in tiff.pages if page.directory.at not in new):
            _copy_pixels(page, original, file, tags, directories[page.directory.at])
        _finish(file, tags, changes, room)


def without_statistics(gdal_xml: bytes) -> bytes:
    """A GIS would stretch the new colours by the old ones' range."""
    return _OLD_STATISTICS.sub(b"", gdal_xml)


def _kept_tags(page: Page, has_new_pixels: bool, changes: Changes) -> Directory:
    private, old = changes.remove_location, page.directory
    kept = exif.safe_tags(old) if private else Directory(old)
    edits: dict[int, Callable[[bytes], bytes]] = {
        Base.XMLPacket: lambda value: xmp.edited(value, private),
        Base.ImageResources: lambda value: photoshop.edited(value, private),
        Base.IPTCNAA: photoshop.iptc_without_location if private else bytes,
        Base.InterColorProfile: lambda _: page.metadata.icc,
        GDAL_METADATA: _band_roles if private else without_statistics,
        GDAL_NO_DATA: bytes,
    }
    for code in edits.keys() & old.keys():
        if value := edits[code](old[code].value):
            text = code in (GDAL_METADATA, GDAL_NO_DATA) or value == old[code].value
            kept[code] = Tag(old[code].type if text else BYTE if code == 700 else UNDEFINED, value)
        else:
            kept.pop(code, None)
    if notes := child(kept, IFD.Exif).get(Base.MakerNote):
        blanked = {Base.MakerNote: notes._replace(value=exif.without_jpegs(notes.value))}
        kept[IFD.Exif] = kept[IFD.Exif]._replace(
            children=[Directory(child(kept, IFD.Exif) | blanked)]
        )
    for code in (*STALE_TAGS, *exif.LAYOUT_TAGS):
        kept.pop(code, None)
    if not has_new_pixels:
        kept |= {code: old[code] for code in exif.LAYOUT_TAGS - {Base.SubIFDs} if code in old}
    return kept


def _band_roles(gdal_xml: bytes) -> bytes:
    roles = b"".join(_BAND_ROLE.findall(gdal_xml))
    return b"<GDALMetadata>%s</GDALMetadata>\0" % roles if roles else b""


def _settings(page: Page, blocks: Blocks, threads: int) -> dict[str, Any]:
    first = next(rest := blocks(page))
    stored = first.dtype.newbyteorder(page.stored.parent.byteorder)
    bands, codec = first.shape[2], page.stored.compression
    plain = first.dtype == np.uint8 and bands == (1 if page.is_banded else 3)
    settings: dict[str, Any] = {
        "data": _tiles(chain([first], rest), page.tile, stored) if page.tile else first,
        "shape": (*page.size, bands) if bands > 1 else page.size,
        "dtype": stored,
        "tile": page.tile,
        "photometric": "minisblack" if page.is_banded else "rgb",
        "extrasamples": page.extra_samples or None,
        "maxworkers": threads,
        "buffersize": 1 << 25,
    }
    if not page.tile:
        settings["data"] = first.reshape(settings["shape"]).astype(stored, copy=False)
    # Lossless tiles would be ten times as large. But JPEG blurs the edge of an empty area.
    if codec == COMPRESSION.JPEG and page.tile and plain and page.no_data is None:
        return settings | {"compression": codec, "compressionargs": {"level": LOSSY_QUALITY}}
    if codec not in _KEPT_CODECS:
        settings["compressionargs"], codec = {"level": 3}, COMPRESSION.ADOBE_DEFLATE
    return settings | {"compression": codec, "predictor": codec != COMPRESSION.NONE}


def _tiles(
    blocks: Iterator[np.ndarray], tile: tuple[int, int], dtype: np.dtype
) -> Iterator[np.ndarray]:
    for block in blocks:
        for top in range(0, block.shape[0], tile[0]):
            for left in range(0, block.shape[1], tile[1]):
                yield block[top : top + tile[0], left : left + tile[1]].astype(dtype)


def _write_pixels(file: BinaryIO, tags: Tags, pages: Sequence[_Pixels]) -> int:
    """Returns how much of the file's start is left free for the maker notes."""
    notes = child(tags.first, IFD.Exif).get(Base.MakerNote)
    room = min(notes.at + len(notes.value), _MOST_ROOM) if notes else 0
    filler = [(_ROOM_TAG, UNDEFINED, room, bytes(room), True)] if room else []
    order = cast(Literal["<", ">"], tags.order)
    with tifffile.TiffWriter(file, bigtiff=tags.big, byteorder=order) as writer:
        for page in pages:
            settings = page.settings()
            several = len(settings.get("shape") or settings["data"].shape) > 2
            layout = "contig" if several else None
            writer.write(
                **settings, planarconfig=layout, metadata=None, software=False, extratags=filler
            )
            filler = []
    file.flush()
    in_memory = isinstance(file, io.BytesIO)
    with file.getbuffer() if in_memory else mmap.mmap(file.fileno(), 0) as data:  # type: ignore[attr-defined]
        written = Tags.read(data).pages
    for page, own in zip(pages, written, strict=True):
        page.directory |= {code: own[code] for code in own.keys() & exif.LAYOUT_TAGS}
        if Base.XResolution not in page.directory:
            page.directory |= {code: own[code] for code in own.keys() & _RESOLUTION}
    return room


def _copy_pixels(
    page: Page, original: BinaryIO, file: BinaryIO, tags: Tags, own: Directory
) -> None:
    offsets = []
    for start, length in zip(page.stored.dataoffsets, page.stored.databytecounts, strict=True):
        original.seek(min(start, page.stored.parent.filehandle.size))
        offsets.append(file.seek(0, io.SEEK_END) if start and length else 0)
        for done in range(0, min(length, page.stored.parent.filehandle.size), 1 << 24):
            file.write(original.read(min(length - done, 1 << 24)))
    own[Base.TileOffsets if Base.TileOffsets in own else Base.StripOffsets] = tags.offsets_tag(
        offsets
    )


def _finish(file: BinaryIO, tags: Tags, changes: Changes, room: int) -> None:
    if changes.record:
        tags.first[_RECORD_TAG] = text_tag(changes.record)
    tags.append_to(file, room)
