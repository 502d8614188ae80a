"""The parts of an export that show no picture: an added border, and filled corners."""

import cv2
import numpy as np

_SAME = 4  # 8-bit levels: room for compression.
_SOFT_EDGE = 3  # Pixels in which resizing and compression mix a border with the picture.


def border_of(pixels: np.ndarray) -> tuple[float, ...]:
    """The share of an RGB uint8 picture that a plain border takes: left, top, right and bottom."""
    columns = pixels.swapaxes(0, 1)
    return tuple(_margin(lines) for lines in (columns, pixels, columns[::-1], pixels[::-1]))


def flat_areas(grey: np.ndarray) -> np.ndarray:
    """Where a picture has one level, and the pixels next to there."""
    square = np.ones((3, 3), np.uint8)
    flat = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, square) < 0.5
    return cv2.dilate(flat.astype(np.uint8), square, iterations=2) > 0


def _margin(lines: np.ndarray) -> float:
    """A border may hold a caption. Unlike open water, it ends along a straight line."""
    sample = lines[: len(lines) // 3, :: 1 + lines.shape[1] // 100].astype(np.int16)
    if not len(sample):
        return 0.0
    plain = (np.abs(sample - np.median(sample[0], axis=0)).max(-1) <= _SAME).mean(1)
    depth = int(np.argmax(plain < 0.5))
    if plain[0] < 0.98 or not depth or plain[max(0, depth - _SOFT_EDGE - 5) : depth].max() < 0.95:
        return 0.0
    return (depth + _SOFT_EDGE) / len(lines)
