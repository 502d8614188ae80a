"""Reading photos and frames, whatever their format, to look at them or to learn from them."""

from pathlib import Path

import numpy as np

from mixrformer.errors import UserError
from mixrformer.pictures import colour
from mixrformer.pictures.decoding import decode
from mixrformer.pictures.kinds import file_and_time
from mixrformer.pictures.levels import resize
from mixrformer.pictures.orientation import upright
from mixrformer.pictures.photo import Photo


def read_photo(path: Path, at_least: int | None = None) -> Photo:
    """`at_least` lets a JPEG, a RAW or a mosaic be decoded smaller, down to that side."""
    photo = decode(path, at_least)
    if photo.findings.cut_short:
        raise UserError("it is cut short; copy it again")
    return photo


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
