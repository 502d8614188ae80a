"""What a TIFF page's samples mean: which are colours, which is alpha, and where it is empty."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import tifffile
from PIL.ExifTags import Base
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from mixrformer.errors import NotAPicture, UserError
from mixrformer.pictures.formats.general import from_cmyk
from mixrformer.pictures.formats.tiff.storage import Storage, Window
from mixrformer.pictures.levels import filling_its_type, premultiplied, straight
from mixrformer.pictures.metadata import Metadata, exif, photoshop
from mixrformer.pictures.metadata.directories import Directory, Tags
from mixrformer.pictures.photo import Photo, TooLarge, check_size, luma

GDAL_METADATA, GDAL_NO_DATA = 42112, 42113
MAX_MOSAIC_PIXELS, MAX_MOSAIC_SIDE = 50 * 10**9, 500_000
WHOLE_PIXELS = 64_000_000
"""A larger page is a mosaic, and is worked on in blocks."""
BLOCK_PIXELS = 8_000_000
_TILE = 256  # For a mosaic that has none.
_BAND_COLOUR = re.compile(rb'sample="(\d+)"[^>]*role="colorinterp"[^>]*>(\w+)')
_OWN_PLACE = {Base.XMLPacket, Base.IPTCNAA, Base.InterColorProfile, Base.ImageResources}


@dataclass
class Block:
    window: Window
    samples: np.ndarray
    """(H, W, bands), in the form that the result stores."""
    pixels: np.ndarray
    """Its colours, as in `Photo`. It may be `samples` itself."""
    empty: np.ndarray | None


class Page:
    def __init__(
        self, stored: tifffile.TiffPage, storage: Storage, tags: Tags, directory: Directory
    ) -> None:
        self.stored, self.storage, self.directory, self._tags = stored, storage, directory, tags
        self.size = storage.size
        self.is_mask = bool(stored.subfiletype & 4) or stored.photometric == PHOTOMETRIC.MASK
        self.is_overview = bool(stored.subfiletype & 1)
        self.mask: Page | None = None
        self.overviews: list[Page] = []
        """The smaller copies of this picture."""

    def check(self) -> None:
        """Raise the reason why it cannot be enhanced, if there is one."""
        (height, width), page = self.size, self.stored
        if height * width > MAX_MOSAIC_PIXELS or max(self.size) > MAX_MOSAIC_SIDE:
            raise TooLarge(
                f"{width}x{height} is over the limit of {MAX_MOSAIC_PIXELS // 10**9} gigapixels "
                f"and {MAX_MOSAIC_SIDE} pixels a side; cut it into smaller mosaics"
            )
        if not height * width or not page.dataoffsets:
            raise UserError("it lists no pixels, so it is damaged; copy it again")
        if page.is_tiled or self.storage.segment_size[0] > _TILE:
            check_size(*self.storage.segment_size)
        on_a_map = self.directory.keys() & exif.GEOREFERENCING
        if on_a_map and page.samplesperpixel < 3 and page.photometric != PHOTOMETRIC.PALETTE:
            raise NotAPicture("it is a map of one band, such as depths, and holds no colours")
        if self.storage.by_pillow:
            return
        dtype = np.dtype(page.dtype or complex)
        unusable = dtype.kind not in "buf" or dtype.name == "uint64"
        if (unusable or dtype.name == "uint32") and page.samplesperpixel < 3:
            raise NotAPicture("it holds measurements, and not colours")
        if unusable or page.imagedepth > 1:
            raise UserError("its kind of pixels is not supported; export it as 8 or 16-bit RGB")
        if self.is_banded and page.samplesperpixel > 4 and not self._named_bands:
            raise UserError(
                f"it has {page.samplesperpixel} bands, and does not say which are red, green and "
                "blue; export those as RGB"
            )

    @property
    def is_mosaic(self) -> bool:
        return self.size[0] * self.size[1] > WHOLE_PIXELS

    @property
    def tile(self) -> tuple[int, int] | None:
        """The size of the result's tiles. None for strips."""
        if self.stored.is_tiled and not self.storage.by_pillow:
            height, width = self.storage.segment_size
            if height * width <= BLOCK_PIXELS and height % 16 == width % 16 == 0:
                return height, width
        return (_TILE, _TILE) if self.is_mosaic else None

    def windows(self) -> Iterator[Window]:
        """Blocks of whole tiles, in the order in which those are written."""
        (height, width), (down, across) = self.size, self.size
        if self.is_mosaic and self.tile:
            least = self.storage.segment_size
            down = -(-least[0] // self.tile[0]) * self.tile[0]
            if least == self.tile:
                across = BLOCK_PIXELS // (down * least[1]) * least[1]
        for top in range(0, height, down):
            for left in range(0, width, across):
                yield slice(top, min(top + down, height)), slice(left, min(left + across, width))

    @cached_property
    def metadata(self) -> Metadata:
        tags = {c: t for c, t in self.directory.items() if c not in exif.LAYOUT_TAGS | _OWN_PLACE}
        portable = Directory({c: t for c, t in tags.items() if _is_portable(c, len(t.value))})
        icc = self._value(Base.InterColorProfile)
        return Metadata(
            replace(self._tags, pages=[portable]).as_exif(),
            self._value(Base.XMLPacket),
            icc if icc[16:20] in (b"RGB ", b"GRAY") else b"",
            self._value(Base.IPTCNAA)
            or photoshop.resource(self._value(Base.ImageResources), photoshop.IPTC),
        )

    @cached_property
    def no_data(self) -> float | None:
        with suppress(ValueError):
            return float(self._value(GDAL_NO_DATA).strip(b"\0 ").replace(b",", b"."))
        return None

    @property
    def is_grey(self) -> bool:
        return len(set(self._colours)) == 1

    @property
    def extra_samples(self) -> list[int]:
        """What each band of the result is, past its first one or three."""
        if self.storage.by_pillow:
            return [EXTRASAMPLE.UNASSALPHA] * (self.stored.samplesperpixel > 3)
        own: dict[int, int] = {PHOTOMETRIC.SEPARATED: 4, PHOTOMETRIC.RGB: 3, PHOTOMETRIC.YCBCR: 3}
        count = max(0, self.stored.samplesperpixel - own.get(self.stored.photometric, 1))
        stated = [kind if kind in (1, 2) else 0 for kind in self.stored.extrasamples]
        return ([0] * count + stated)[len(stated) :]

    def read(self, window: Window) -> Block:
        stored, empty = self.storage.read(window)
        samples = self._as_light(stored)
        marks = [] if empty is None else [empty]
        if self.no_data is not None:
            own = self._colours if stored.shape == samples.shape else [0]
            unfilled = np.logical_and.reduce(
                [stored[..., band] == self.no_data for band in set(own)]
            )
            marks.append(unfilled)
            if _holds(samples.dtype, self.no_data):
                if samples is not stored:
                    samples[unfilled] = self.no_data
                if empty is not None:
                    samples[empty] = self.no_data
        if samples.dtype.kind == "f":
            marks.append(np.isnan(samples[..., self._colours]).any(2))
        if self._alpha is not None:
            marks.append(samples[..., self._alpha] == 0)
        if self.mask:
            marks.append(self.mask.storage.read(window)[0][..., 0] == 0)
        empty = np.logical_or.reduce(marks) if any(mark.any() for mark in marks) else None

        as_they_are = (
            self._colours == [0, 1, 2] and samples.shape[2] <= 4 and samples.dtype.kind == "u"
        )
        if as_they_are and not self._is_premultiplied and self.no_data is None:
            return Block(window, samples, samples, empty)
        dtype = np.float32 if samples.dtype == np.float16 else samples.dtype
        pixels = np.ascontiguousarray(samples[..., self._colours], dtype)
        if empty is not None:
            pixels[empty] = 0
        if self._is_premultiplied:
            pixels = straight(pixels, samples[..., self._alpha])
        return Block(window, samples, pixels, empty)

    def with_new_colours(self, block: Block) -> np.ndarray:
        """Its samples, with the colours that its pixels now have."""
        samples, pixels = block.samples, block.pixels
        if pixels is samples:
            return samples
        if self._is_premultiplied:
            pixels = premultiplied(pixels, samples[..., self._alpha])
        filled = True if block.empty is None else ~block.empty
        channels = [luma(pixels)] if self.is_grey else np.moveaxis(pixels, 2, 0)
        for band, values in zip(self._colours, channels, strict=False):
            if self.no_data is not None and _holds(values.dtype, self.no_data):
                # One band at that value is a hole in a GIS.
                step = 1e-6 if values.dtype.kind == "f" else 1
                beside = self.no_data - step if self.no_data >= 1 else self.no_data + step
                values = np.where(values == self.no_data, values.dtype.type(beside), values)
            np.copyto(samples[..., band], values, "unsafe", where=filled)
        return samples

    def as_photo(self, block: Block) -> Photo:
        pixels = block.pixels
        if self._alpha is None:
            pixels = np.ascontiguousarray(pixels[..., :3])
        elif pixels is not block.samples:
            pixels = np.dstack([pixels, block.samples[..., self._alpha]])
        alpha = self._alpha is not None
        return Photo(pixels, "TIFF", self.metadata, None, alpha, self.is_grey, empty=block.empty)

    def whole(self) -> Block:
        check_size(*self.size)
        return self.read((slice(0, self.size[0]), slice(0, self.size[1])))

    def _value(self, code: int) -> bytes:
        return self.directory[code].value if code in self.directory else b""

    @property
    def is_banded(self) -> bool:
        """Whether it stores a first band and others, and not RGB and others."""
        grey = self.stored.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
        return grey and not self.storage.by_pillow

    @cached_property
    def _named_bands(self) -> list[int]:
        bands = {
            name.lower(): int(n) for n, name in _BAND_COLOUR.findall(self._value(GDAL_METADATA))
        }
        found = [bands.get(name, -1) for name in (b"red", b"green", b"blue")]
        return found if min(found) >= 0 and max(found) < self.stored.samplesperpixel else []

    @cached_property
    def _colours(self) -> list[int]:
        """The bands of red, green and blue. GIS tools write 16-bit colour as plain bands."""
        if self._named_bands:
            return self._named_bands
        three = self.stored.samplesperpixel >= 3 and not any(self.extra_samples[:2])
        return [0, 0, 0] if self.is_banded and not three else [0, 1, 2]

    @cached_property
    def _alpha(self) -> int | None:
        first = 1 if self.is_banded else 3
        return next((first + i for i, kind in enumerate(self.extra_samples) if kind), None)

    @property
    def _is_premultiplied(self) -> bool:
        return next(filter(None, self.extra_samples), 0) == EXTRASAMPLE.ASSOCALPHA

    def _as_light(self, stored: np.ndarray) -> np.ndarray:
        """Grey or RGB that fills its type's range, with zero as black; then the other bands."""
        page = self.stored
        if self.storage.by_pillow:
            return stored
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            table = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
            others = filling_its_type(stored[..., 1:], page.bitspersample).astype(np.uint8)
            return np.dstack([table.astype(np.uint8)[stored[..., 0].astype(int)], others])
        if stored.dtype.kind != "f":
            bits = page.bitspersample if isinstance(page.bitspersample, int) else 8
            stored = filling_its_type(stored, bits)
        if page.photometric == PHOTOMETRIC.SEPARATED:
            colours = from_cmyk(stored[..., :4], self._value(Base.InterColorProfile))
            return np.dstack([colours, stored[..., 4:]])
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            first = stored[..., :1]
            return np.dstack([1 - first if stored.dtype.kind == "f" else ~first, stored[..., 1:]])
        return stored


def _holds(dtype: np.dtype, value: float) -> bool:
    return dtype.kind == "f" or (value.is_integer() and 0 <= value <= np.iinfo(dtype).max)


def _is_portable(code: int, length: int) -> bool:
    """Whether the tag belongs in another format's EXIF. There, georeferencing is not read."""
    return length < 30_000 and code not in exif.GEOREFERENCING | {GDAL_METADATA, GDAL_NO_DATA}
