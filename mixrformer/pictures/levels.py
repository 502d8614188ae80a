"""Pixel values and sizes. The scale of an array comes from its type, never from its content."""

import numpy as np
from numpy.typing import DTypeLike
from PIL import Image


def white(dtype: DTypeLike) -> float:
    return float(np.iinfo(np.dtype(dtype).name).max) if np.dtype(dtype).kind == "u" else 1.0


def to_unit(pixels: np.ndarray) -> np.ndarray:
    """float32 in 0..1."""
    return np.multiply(pixels, np.float32(1 / white(pixels.dtype)), dtype=np.float32)


def from_unit(unit: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    scaled = unit.clip(0, 1) * white(dtype)
    return (scaled.round() if np.dtype(dtype).kind == "u" else scaled).astype(dtype)


def to_uint8(pixels: np.ndarray) -> np.ndarray:
    return pixels if pixels.dtype == np.uint8 else from_unit(to_unit(pixels), np.uint8)


def resize(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(H, W, 3) to `size` (height, width) with Pillow's bicubic filter, keeping the type."""
    if pixels.shape[:2] == size:
        return pixels
    if pixels.dtype == np.uint8:
        return np.asarray(Image.fromarray(pixels).resize(size[::-1]))
    planes = (Image.fromarray(to_unit(pixels[..., channel])) for channel in range(3))
    return from_unit(np.dstack([np.asarray(p.resize(size[::-1])) for p in planes]), pixels.dtype)


def fitted(size: tuple[int, int], longest: int) -> tuple[int, int]:
    """`size` shrunk, if need be, so that its longer side is `longest`."""
    scale = min(1, longest / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def filling_its_type(values: np.ndarray, bits: int) -> np.ndarray:
    """Whole numbers of so many bits, as uint8 or uint16 over the whole range."""
    dtype = np.uint8 if bits <= 8 else np.uint16
    if bits in (8, 16):
        return values.astype(dtype, copy=False)
    return from_unit(values / np.float32(2**bits - 1), dtype)


def straight(colours: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """(H, W, C) colours that were stored times their (H, W) alpha, as they are without it."""
    shares = to_unit(alpha)[..., None]
    return from_unit(to_unit(colours) / np.where(shares > 0, shares, 1), colours.dtype)


def premultiplied(colours: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Undoes `straight`."""
    shares = to_unit(alpha)[..., None]
    return from_unit(to_unit(colours) * np.where(shares > 0, shares, 1), colours.dtype)
