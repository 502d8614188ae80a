"""From an original to the pixels that are looked at, adjusted and saved."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.photos import enhance_photo
from mixrformer.errors import UserError
from mixrformer.isolation import Isolated
from mixrformer.pictures import colour
from mixrformer.pictures.kinds import is_video
from mixrformer.pictures.levels import fitted, from_unit, to_uint8, to_unit
from mixrformer.pictures.metadata import Metadata
from mixrformer.pictures.named_spaces import srgb_profile
from mixrformer.pictures.photo import Photo
from mixrformer.pictures.reading import as_shown, read_photo

MOST_PIXELS = 150_000_000
"""Of a photo that is corrected. It takes about 25 bytes a pixel."""
_LONG_SIDE_TO_SHORT = 0.6


class Developer:
    """Its decoders work in other processes, one for each thread that needs one."""

    def __init__(self) -> None:
        self._decode = Isolated(_decode)

    def warm_up(self, processes: int) -> None:
        """Start them now: each takes a second, which the first pictures would wait for."""
        self._decode.start(processes)

    def close(self) -> None:
        self._decode.close()

    def shown(self, file: Path, side: int) -> np.ndarray:
        """Upright uint8 sRGB, no longer than `side`. Of a video, its first frame."""
        return self._decode(file, side).pixels

    def developed(self, file: Path, engine: Engine) -> Photo:
        """The model's full-size result in uint16 sRGB, as it is stored and not yet upright."""
        photo = self._decode(file, None)
        if photo.pixels.dtype == np.uint8:
            photo.pixels = photo.pixels * np.uint16(257)
        enhance_photo(photo, engine)
        pixels = np.ascontiguousarray(photo.pixels[..., :3])
        if profile := colour.foreign_profile(photo.metadata):
            pixels = colour.to_srgb(pixels, profile)
        if pixels.dtype != np.uint16:
            pixels = from_unit(to_unit(pixels), np.uint16)
        metadata = replace(photo.metadata, icc=srgb_profile())
        return replace(photo, pixels=pixels, metadata=metadata, alpha=False, grey=False)


def shrunk(pixels: np.ndarray, side: int) -> np.ndarray:
    height, width = fitted((pixels.shape[0], pixels.shape[1]), side)
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)


def _decode(file: Path, side: int | None) -> Photo:
    """With a `side`, it is made ready to show."""
    if not side:
        if is_video(file):
            raise UserError("a video cannot be corrected here; grade it in your editor")
        if np.prod(_stated_size(file)) > MOST_PIXELS:
            raise UserError(
                f"it is over {MOST_PIXELS // 10**6} megapixels; grade it in your editor"
            )
        photo = read_photo(file)
        return replace(photo, encode=None, metadata=replace(photo.metadata))
    if is_video(file):
        from mixrformer.review.videos import frames_to_show

        pixels = next(frames_to_show(file, side))[1]
    else:
        pixels = as_shown(read_photo(file, round(_LONG_SIDE_TO_SHORT * side)))
    return Photo(to_uint8(shrunk(pixels, side)), "", Metadata())


def _stated_size(file: Path) -> tuple[int, int]:
    """Only a large file is worth a look at a small copy first."""
    return read_photo(file, 256).upright_size if file.stat().st_size > 50_000_000 else (0, 0)
