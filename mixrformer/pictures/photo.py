"""A decoded photo: its stored pixels, and what is needed to show and to write them truly."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from PIL import ExifTags

from mixrformer.errors import UserError
from mixrformer.pictures.findings import Findings
from mixrformer.pictures.metadata import Changes, Metadata
from mixrformer.pictures.orientation import upright

MAX_PIXELS = 500_000_000
MAX_SIDE = 200_000
MAX_FILE_BYTES = 4_000_000_000
Encoder = Callable[["Photo", Changes], bytes]


class TooLarge(UserError):
    pass


@dataclass
class Photo:
    pixels: np.ndarray
    """(H, W, 3 or 4) as stored: RGB, then straight alpha or padding. uint8, uint16 or float."""
    format: str
    metadata: Metadata
    encode: Encoder | None = None
    """Writes it in the format and with the settings of its own file, if that can be done."""
    alpha: bool = False
    grey: bool = False
    full_size: tuple[int, int] | None = None
    """The stored (height, width), where the file was decoded smaller."""
    empty: np.ndarray | None = None
    """(H, W): true where the file says that there is no picture. None if there is no such place."""
    findings: Findings = field(default_factory=Findings)

    @property
    def orientation(self) -> int:
        value = self.metadata.tags.get(ExifTags.Base.Orientation, 1)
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
        grey = luma(self.pixels)
        return np.dstack([grey, self.pixels[..., 3]]) if self.alpha else grey


def luma(pixels: np.ndarray) -> np.ndarray:
    grey = pixels[..., :3] @ np.array([0.299, 0.587, 0.114], np.float32)
    return (grey if pixels.dtype.kind == "f" else grey.round()).astype(pixels.dtype)


def from_channels(
    stored: np.ndarray, format: str, metadata: Metadata, encode: Encoder | None = None
) -> Photo:
    """A photo from grey, grey and alpha, RGB or RGBA channels."""
    stored = np.atleast_3d(stored)
    channels = stored.shape[2]
    if channels > 4:
        raise UserError(f"it has {channels} channels; export it as RGB")
    if channels < 3:
        stored = stored[..., [0, 0, 0, 1][: channels + 2]]
    pixels = np.require(stored, requirements=("C", "W"))
    photo = Photo(pixels, format, metadata, encode, alpha=channels % 2 == 0, grey=channels < 3)
    if photo.alpha and not pixels[..., 3].all():
        photo.empty = pixels[..., 3] == 0
    return photo


def check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS or max(height, width) > MAX_SIDE:
        raise TooLarge(
            f"{width}x{height} is over the limit of {MAX_PIXELS // 10**6} megapixels and "
            f"{MAX_SIDE} pixels a side; save it as a tiled TIFF, or cut it into smaller pictures"
        )
