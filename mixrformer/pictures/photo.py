"""A decoded photo: its stored pixels, and what is needed to show and to write them truly."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import ExifTags, Image

from mixrformer.errors import UserError
from mixrformer.pictures.orientation import upright

MAX_PIXELS = 500_000_000
MAX_SIDE = 200_000
MAX_FILE_BYTES = 4_000_000_000


class TooLarge(UserError):
    pass


@dataclass(frozen=True)
class Metadata:
    exif: bytes = b""
    """A TIFF structure, without JPEG's "Exif" prefix."""
    xmp: bytes = b""
    icc: bytes = b""

    def tags(self) -> Image.Exif:
        """The parsed EXIF. Damaged EXIF reads as none, and is still copied as it is."""
        tags = Image.Exif()
        try:
            tags.load(self.exif)
        except (SyntaxError, ValueError, OSError):
            return Image.Exif()
        return tags


@dataclass(frozen=True)
class Changes:
    """What a written photo's metadata gains and loses."""

    record: bytes = b""
    remove_location: bool = False


@dataclass
class Photo:
    pixels: np.ndarray
    """(H, W, 3 or 4) as stored: RGB, then alpha or padding. uint8, uint16 or float."""
    format: str
    metadata: Metadata
    encode: Callable[["Photo", Changes], bytes]
    """Writes the photo in the format and with the settings of the file that it came from."""
    alpha: bool = False
    grey: bool = False
    full_size: tuple[int, int] | None = None
    """The stored (height, width), where the file was decoded smaller."""

    @property
    def orientation(self) -> int:
        value = self.metadata.tags().get(ExifTags.Base.Orientation, 1)
        return int(value) if value in range(1, 9) else 1

    @property
    def upright_size(self) -> tuple[int, int]:
        """(height, width) as shown."""
        stored = np.broadcast_to(0, self.full_size or self.pixels.shape[:2])
        height, width = upright(stored, self.orientation).shape
        return height, width

    def stored_channels(self) -> np.ndarray:
        """The pixels with the file's own channels: grey stays grey."""
        if not self.grey:
            return self.pixels
        grey = self.pixels[..., :3] @ np.array([0.299, 0.587, 0.114], np.float32)
        grey = (grey if self.pixels.dtype.kind == "f" else grey.round()).astype(self.pixels.dtype)
        return np.dstack([grey, self.pixels[..., 3]]) if self.alpha else grey


def from_channels(
    stored: np.ndarray, format: str, metadata: Metadata, encode: Callable[[Photo, Changes], bytes]
) -> Photo:
    """A photo from grey, grey and alpha, RGB or RGBA channels."""
    stored = np.atleast_3d(stored)
    channels = stored.shape[2]
    if channels < 3:
        stored = stored[..., [0, 0, 0, 1][: channels + 2]]
    pixels = np.require(stored, requirements=("C", "W"))
    return Photo(pixels, format, metadata, encode, alpha=channels % 2 == 0, grey=channels < 3)


def check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS or max(height, width) > MAX_SIDE:
        raise TooLarge(
            f"{width}x{height} is over the limit of {MAX_PIXELS // 10**6} megapixels and "
            f"{MAX_SIDE} pixels a side; cut it into smaller pictures"
        )
