"""One TIFF page's samples as they are stored, read a window at a time."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image
from PIL.ExifTags import Base
from tifffile import COMPRESSION, PHOTOMETRIC

from mixrformer.errors import UserError
from mixrformer.parallel import in_parallel
from mixrformer.pictures.orientation import as_stored
from mixrformer.pictures.photo import check_size

Window = tuple[slice, slice]
_PLAIN = (
    PHOTOMETRIC.MINISWHITE,
    PHOTOMETRIC.MINISBLACK,
    PHOTOMETRIC.RGB,
    PHOTOMETRIC.PALETTE,
    PHOTOMETRIC.MASK,
    PHOTOMETRIC.SEPARATED,
)


class Storage:
    def __init__(self, path: Path, page: tifffile.TiffPage, number: int, threads: int) -> None:
        """`number` is the page's among those that are not nested in another."""
        self._path, self._page, self._number, self._threads = path, page, number, threads
        self.size = page.imagelength, page.imagewidth
        is_jpeg = page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
        self.by_pillow = (
            not (page.photometric in _PLAIN or is_jpeg)
            or page.compression == COMPRESSION.OJPEG
            or page.compression not in tifffile.TIFF.DECOMPRESSORS
        )
        """Pillow's libtiff has Lab, YCbCr and some old codecs, and makes 8-bit RGB of them."""
        self.unreadable: dict[int, Exception] = {}
        """By their numbers, the tiles or strips that could not be decoded."""
        self.read_any = False

    @property
    def segment_size(self) -> tuple[int, int]:
        """The least that can be read at once."""
        page = self._page
        if self.by_pillow:
            return self.size
        if page.is_tiled:
            return page.tilelength, page.tilewidth
        return 1 if self._is_mappable else min(page.rowsperstrip, self.size[0]), self.size[1]

    @property
    def cut_short(self) -> bool:
        page = self._page
        ends = (start + n for start, n in zip(page.dataoffsets, page.databytecounts, strict=False))
        return max(ends, default=0) > page.parent.filehandle.size

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray | None]:
        """(H, W, samples), and where tiles or strips are absent or unreadable, if any are."""
        if self.by_pillow:
            return self._from_pillow[window].copy(), None
        if self._is_mappable:
            self.read_any = True
            return self._mapped(window), None
        (top, bottom), (left, right) = ((side.start, side.stop) for side in window)
        out = np.zeros((bottom - top, right - left, self._page.samplesperpixel), self._page.dtype)
        absent = None
        height, width = self.segment_size
        # Here, as tifffile reads the file to find these, and the threads may not.
        tables = {"jpegtables": self._page.jpegtables, "jpegheader": self._page.jpegheader}
        decoded = partial(self._decoded, partial(self._page.decode, **tables))
        for segment, (plane, y, x) in in_parallel(decoded, self._segments(window), self._threads):
            rows = slice(max(y, top) - top, min(y + height, bottom) - top)
            columns = slice(max(x, left) - left, min(x + width, right) - left)
            if segment is None:
                absent = np.zeros(out.shape[:2], bool) if absent is None else absent
                absent[rows, columns] = True
                continue
            part = segment[rows.start + top - y : rows.stop + top - y]
            part = part[:, columns.start + left - x : columns.stop + left - x]
            out[rows, columns, plane : plane + part.shape[2]][: len(part)] = part
        return out, absent

    @cached_property
    def _is_mappable(self) -> bool:
        return bool(self._page.is_final and not self._page.is_tiled and not self.cut_short)

    def _mapped(self, window: Window) -> np.ndarray:
        page = self._page
        planes, _, *shape = page.shaped
        dtype = np.dtype(page.dtype).newbyteorder(page.parent.byteorder)
        stored = np.memmap(self._path, dtype, "r", page.dataoffsets[0], (planes, *shape))
        part = np.moveaxis(stored[:, window[0], window[1]], 0, -1)
        return np.array(part.reshape(*part.shape[:2], -1), page.dtype, order="C")

    def _segments(self, window: Window) -> Iterator[tuple[int, bytes, tuple[int, int, int]]]:
        """Each one's number, bytes, and plane, top and left."""
        page, (height, width) = self._page, self.segment_size
        down, across = -(-self.size[0] // height), -(-self.size[1] // width)
        rows = range(window[0].start // height, -(-window[0].stop // height))
        columns = range(window[1].start // width, -(-window[1].stop // width))
        file = page.parent.filehandle
        for plane, row, column in product(range(page.shaped[0]), rows, columns):
            number, data = (plane * down + row) * across + column, b""
            if number < len(page.dataoffsets) and page.dataoffsets[number]:
                file.seek(min(page.dataoffsets[number], file.size))
                data = file.read(min(page.databytecounts[number], file.size))
            yield number, data, (plane, row * height, column * width)

    def _decoded(
        self, decode: Callable[..., Any], segment: tuple[int, bytes, tuple[int, int, int]]
    ) -> tuple[np.ndarray | None, tuple[int, int, int]]:
        number, data, place = segment
        if not data:
            return None, place
        try:
            decoded = decode(data, number)[0]
        except (RuntimeError, ValueError) as error:
            self.unreadable[number] = error
            return None, place
        self.read_any = True
        return None if decoded is None else decoded[0], place

    @cached_property
    def _from_pillow(self) -> np.ndarray:
        check_size(*self.size)
        try:
            image = Image.open(self._path, formats=["TIFF"])
            image.seek(self._number)
            stored = np.array(image.convert("RGBA" if image.has_transparency_data else "RGB"))
        except OSError, ValueError:
            raise UserError(
                "its kind of pixels or of compression cannot be read; export it as 8 or 16-bit RGB"
            ) from None
        self.read_any = True
        return as_stored(stored, int(self._page.tags.valueof(Base.Orientation, 1)))
