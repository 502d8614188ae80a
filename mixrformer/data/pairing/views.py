"""Pictures at a working size, on which each place is exactly where it is at full size."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from mixrformer.data.features import shrunk
from mixrformer.data.fingerprints import THUMBNAIL
from mixrformer.data.pairing.alignment import Alignment, inner_box, inside, pixel_centres
from mixrformer.pictures.kinds import is_frame
from mixrformer.pictures.levels import resize, to_uint8
from mixrformer.pictures.photo import Photo
from mixrformer.pictures.reading import as_shown, read_photo, read_picture


def read_view(path: Path, side: int) -> np.ndarray:
    """(H, W, 3) uint8, upright and in sRGB, with a longer side of at most `side`."""
    if is_frame(str(path)):
        return to_uint8(shrunk(read_picture(path), side))
    photo = read_photo(path, at_least=round(0.7 * side))
    pixels = photo.pixels if photo.pixels.dtype.kind == "u" else photo.pixels.astype(np.float32)
    pixels = _without_padding(shrunk(pixels, side), photo)
    return to_uint8(as_shown(replace(photo, pixels=pixels)))


def warped(pixels: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The picture sampled at a grid of places. Beyond its edges, these continue."""
    height, width = pixels.shape[:2]
    columns, rows = (
        np.nan_to_num(places * side - 0.5, nan=-1).clip(-1, side).astype(np.float32)
        for places, side in ((x, width), (y, height))
    )
    return cv2.remap(pixels, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def shared_thumbnails(
    raw: np.ndarray, reference: np.ndarray, alignment: Alignment
) -> tuple[np.ndarray, np.ndarray] | None:
    """A thumbnail of each, of a large rectangle of the raw picture that both show."""
    side = 8 * THUMBNAIL
    u, v = alignment.locate(*pixel_centres(side, side))
    box = inner_box(inside(u, v))
    if min(u[box].shape) < THUMBNAIL // 2:
        return None
    ours = cv2.resize(raw, (side, side), interpolation=cv2.INTER_AREA)[box]
    graded = warped(shrunk(reference, 2 * max(u[box].shape)), u[box], v[box])
    size = THUMBNAIL, THUMBNAIL
    return resize(np.ascontiguousarray(ours), size), resize(graded, size)


def _without_padding(pixels: np.ndarray, photo: Photo) -> np.ndarray:
    """A JPEG that is decoded smaller gets whole pixels, so it may reach past the true edge."""
    decoded = np.array(photo.pixels.shape[:2])
    full = np.array(photo.full_size or decoded)
    down, across = full / (decoded * round(full.max() / decoded.max()))
    if down == across == 1:
        return pixels
    stretch = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2]])
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    size = pixels.shape[1::-1]
    return cv2.warpAffine(pixels, stretch, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
