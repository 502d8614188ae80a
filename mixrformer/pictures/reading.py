"""The one way in for photos, whatever their format."""

import io
import logging
import os
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from mixrformer.errors import UserError
from mixrformer.pictures import colour, general, jpeg, png
from mixrformer.pictures.kinds import file_and_time, is_camera_raw
from mixrformer.pictures.levels import resize
from mixrformer.pictures.orientation import upright
from mixrformer.pictures.photo import MAX_FILE_BYTES, Photo, check_size

_LARGE_BYTES = 100_000_000  # Worth a look at its header before it is hashed and read.
_TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

# Survey mosaics pass Pillow's own limit; `check_size` takes its place.
Image.MAX_IMAGE_PIXELS = None
warnings.filterwarnings("ignore", module=r"PIL\.")  # About odd metadata, which is copied as it is.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


def check_file(path: Path) -> os.stat_result:
    if not path.is_file():
        raise UserError("it is not a file, or is a link to one that is missing")
    stat = path.stat()
    if stat.st_size > MAX_FILE_BYTES:
        raise UserError(f"it is over the limit of {MAX_FILE_BYTES // 10**9} GB for a photo")
    if stat.st_size > _LARGE_BYTES:
        check_size(*_stated_size(path))
    return stat


def _stated_size(path: Path) -> tuple[int, int]:
    """From the header alone. A file that it cannot tell of is left to its decoder."""
    import tifffile

    with suppress(Exception), tifffile.TiffFile(path) as file:
        return file.pages.first.imagelength, file.pages.first.imagewidth
    with suppress(Exception), Image.open(path, formats=("JPEG", "PNG", "BMP")) as image:
        return image.height, image.width
    return 0, 0


def read_photo(path: Path, at_least: int | None = None) -> Photo:
    check_file(path)
    return decode_photo(path.read_bytes(), is_camera_raw(path), at_least)


def decode_photo(data: bytes, camera_raw: bool = False, at_least: int | None = None) -> Photo:
    """`at_least` lets a JPEG be decoded smaller, and much faster, down to that side."""
    try:
        return _decode(data, camera_raw, at_least)
    except (UserError, MemoryError):
        raise
    except Image.UnidentifiedImageError:
        raise UserError("it is not a JPEG, PNG, TIFF, WebP, BMP or HEIC picture") from None
    except Exception as error:  # Decoders raise every kind of error on a damaged file.
        raise UserError(f"it is damaged or cut short ({error}); copy it again") from error


def _decode(data: bytes, camera_raw: bool, at_least: int | None) -> Photo:
    if camera_raw or data[4:8] == b"ftyp":
        from mixrformer.pictures import extras

        return extras.read_raw(data) if camera_raw else extras.read_heic(data)
    if data.startswith(_TIFF_MAGIC):
        from mixrformer.pictures import tiff

        return tiff.read(data)
    image = Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "BMP", "WEBP"))
    check_size(image.height, image.width)
    if isinstance(image, JpegImageFile):
        return jpeg.read(image, data, at_least)
    if getattr(image, "is_animated", False):
        raise UserError("it is an animation; save it as a video or as single frames")
    if image.format == "PNG":
        return png.read(image, data)
    return general.read_webp(image, data) if image.format == "WEBP" else general.read_bmp(image)


def as_shown(photo: Photo, size: tuple[int, int] | None = None) -> np.ndarray:
    """(H, W, 3): upright, in sRGB, and resized to `size` (height, width) if that is given."""
    pixels = np.ascontiguousarray(upright(photo.pixels[..., :3], photo.orientation))
    if size:
        pixels = resize(pixels, size)
    profile = colour.foreign_profile(photo.metadata)
    return colour.to_srgb(pixels, profile) if profile else pixels


def read_picture(path: Path, size: tuple[int, int] | None = None) -> np.ndarray:
    """A photo as `as_shown` gives it, or a video's frame. Errors name the file."""
    pixels, profile = read_unconverted(path, size)
    pixels = resize(pixels, size) if size else pixels
    return colour.to_srgb(pixels, profile) if profile else pixels


def read_unconverted(
    path: Path, at_least: tuple[int, int] | None = None
) -> tuple[np.ndarray, bytes | None]:
    """The upright (H, W, 3) pixels of a photo or a frame, and their profile unless it is sRGB."""
    file, seconds = file_and_time(str(path))
    try:
        if seconds is not None:
            from mixrformer.pictures.video import read_frame

            return read_frame(Path(file), seconds), None
        # Twice the size, so that a smaller picture is Pillow's resize and not the decoder's.
        photo = read_photo(path, 2 * max(at_least) if at_least else None)
        pixels = np.ascontiguousarray(upright(photo.pixels[..., :3], photo.orientation))
        return pixels, colour.foreign_profile(photo.metadata)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
