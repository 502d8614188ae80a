"""Choosing a photo's decoder by its content, and telling why one has failed."""

import logging
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from mixrformer.errors import UserError
from mixrformer.pictures.containers import VIDEO_SUFFIXES
from mixrformer.pictures.formats import by_ffmpeg, general, heif, jpeg, png, psd, raw, successors
from mixrformer.pictures.kinds import RAW_SUFFIXES, head_of, is_camera_raw, true_suffix
from mixrformer.pictures.photo import MAX_FILE_BYTES, Photo, TooLarge, check_size

TIFF, RAW = ".tif", ".dng"
_LARGE_BYTES = 100_000_000  # Worth a look at its header before it is hashed and read.
_DAMAGE = re.compile(r"truncat|premature|end of|eof|crc error|not enough|too short", re.I)
_EXPORT = "if it opens in your editor, export it as JPEG or TIFF, and otherwise copy it again"

# Survey mosaics pass Pillow's own limit; `check_size` takes its place.
Image.MAX_IMAGE_PIXELS = None
warnings.filterwarnings("ignore", module=r"PIL\.")  # About odd metadata, which is copied as it is.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


class _Format(NamedTuple):
    read: Callable[[bytes, int | None], Photo]
    contents: Callable[[bytes], set[str]]


def _whole(read: Callable[[bytes], Photo], contents: Callable[[bytes], set[str]]) -> _Format:
    """A format that cannot be decoded smaller."""
    return _Format(lambda data, _at_least: read(data), contents)


def _by_ffmpeg(codec: str) -> _Format:
    return _whole(partial(by_ffmpeg.read, codec=codec), lambda _data: by_ffmpeg.contents(codec))


_FORMATS = {
    ".jpg": _Format(jpeg.read, jpeg.contents),
    RAW: _Format(raw.read, raw.contents),
    ".png": _whole(png.read, png.contents),
    ".psd": _whole(psd.read, psd.contents),
    **{f".{codec}": _by_ffmpeg(codec) for codec in ("dpx", "exr", "hdr")},
    ".heic": _whole(heif.read_heic, heif.heic_contents),
    ".avif": _whole(heif.read_avif, heif.avif_contents),
    ".jp2": _whole(successors.read_jpeg_2000, successors.jpeg_2000_contents),
    ".jxl": _whole(successors.read_jpeg_xl, successors.jpeg_xl_contents),
    ".jxr": _whole(successors.read_jpeg_xr, successors.jpeg_xr_contents),
}
_OTHER = _whole(general.read, general.contents)


def format_of(path: Path) -> str:
    """The usual suffix for its content: `RAW` for any camera's, and "" if it has no signature."""
    head = head_of(path)
    suffix = true_suffix(head) or (".jxl" if head.startswith(b"\xff\x0a") else "")
    if suffix == TIFF:
        from mixrformer.pictures.formats.tiff.reading import tags_of

        return RAW if is_camera_raw(path) or raw.holds_sensor_data(tags_of(path)) else TIFF
    return RAW if suffix in RAW_SUFFIXES or (not suffix and is_camera_raw(path)) else suffix


def check_file(path: Path) -> int:
    """Refuse a photo that is plainly unusable, without reading it. Returns its size in bytes."""
    if not path.is_file():
        raise UserError("it is not a file, or is a link to one that is missing")
    if not (size := path.stat().st_size):
        raise UserError("it is empty; copy it again")
    if size > _LARGE_BYTES and format_of(path) == TIFF:
        from mixrformer.pictures.formats.tiff.reading import opened

        with explained(), opened(path):
            return size
    if size > MAX_FILE_BYTES:
        raise TooLarge(
            f"it is over the limit of {MAX_FILE_BYTES // 10**9} GB for a photo; save it as a "
            "tiled TIFF"
        )
    if size > _LARGE_BYTES:
        check_size(*_stated_size(path))
    return size


def decode(path: Path, at_least: int | None = None) -> Photo:
    """As much of it as can be read: see its `findings`."""
    check_file(path)
    with explained():
        if (format := format_of(path)) == TIFF:
            from mixrformer.pictures.formats.tiff import reading

            return reading.read(path, at_least)
        if format in VIDEO_SUFFIXES:
            raise UserError(f"it is a video under a photo's name; rename it to end in {format}")
        return _FORMATS.get(format, _OTHER).read(path.read_bytes(), at_least)


def contents(path: Path) -> set[str]:
    """A phrase for each thing that the file holds besides its colours."""
    with explained():
        if (format := format_of(path)) == TIFF:
            from mixrformer.pictures.formats.tiff import reading

            return reading.contents(path)
        return _FORMATS.get(format, _OTHER).contents(path.read_bytes())


@contextmanager
def explained() -> Iterator[None]:
    """Decoders raise every kind of error, on a damaged file and on one that is new to them."""
    try:
        yield
    except UserError, MemoryError:
        raise
    except Image.UnidentifiedImageError:
        raise UserError(
            f"it is not a JPEG, PNG, TIFF or other picture that can be read; {_EXPORT}"
        ) from None
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise
        if _DAMAGE.search(str(error)):
            raise UserError(f"it is damaged or cut short ({error}); copy it again") from error
        raise UserError(f"it could not be decoded ({error}); {_EXPORT}") from error


def _stated_size(path: Path) -> tuple[int, int]:
    """From the header alone. A file that it cannot tell of is left to its decoder."""
    with suppress(Exception), Image.open(path, formats=("JPEG", "PNG", "BMP")) as image:
        return image.height, image.width
    return 0, 0
