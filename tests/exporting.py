"""Exports with a known geometry, as an editor makes them, and seabed to take them from."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from mixrformer.data.pairing.alignment import Alignment


@dataclass(frozen=True)
class Geometry:
    """In an editor's order. It shares no code or formula with the product's `Alignment`."""

    fisheye: float = 0.0
    """The angle, in radians, at which the corrected lens sees a corner. A GoPro's is about 1."""
    degrees: float = 0.0
    crop: float = 1.0
    """The share of each side that is kept."""
    offset: tuple[float, float] = (0.0, 0.0)
    """Of the crop's middle, in shares of the sides."""
    scale: float = 1.0
    mirror: bool = False
    quarters: int = 0

    def sources(self, height: int, width: int) -> np.ndarray:
        """(H, W, 2): for each pixel of the export, its x and y in the raw picture's pixels."""
        columns, rows = (round(side * self.crop * self.scale) for side in (width, height))
        x, y = (
            (((np.arange(count) + 0.5) / count - 0.5) * self.crop + offset) * side
            for count, offset, side in zip(
                (columns, rows), self.offset, (width, height), strict=True
            )
        )
        places = (x + 1j * y[:, None]).astype(np.complex64)
        places *= np.complex64(np.exp(1j * np.radians(self.degrees)))
        if self.fisheye:
            slope = np.abs(places) * np.float32(2 * np.tan(self.fisheye) / np.hypot(width, height))
            places *= np.arctan(slope + 1e-6) / (slope + 1e-6)
        places += np.complex64((width - 1) / 2 + 1j * (height - 1) / 2)
        grid = np.stack([places.real, places.imag], -1)
        return np.ascontiguousarray(np.rot90(grid[:, ::-1] if self.mirror else grid, self.quarters))

    def export(self, graded: np.ndarray) -> np.ndarray:
        if self.scale < 1:
            graded = cv2.GaussianBlur(graded, (0, 0), 0.4 / self.scale)
        return cv2.remap(graded, self.sources(*graded.shape[:2]), None, cv2.INTER_CUBIC)


def errors(alignment: Alignment, sources: np.ndarray, height: int, width: int) -> np.ndarray:
    """In the raw picture's pixels, on a grid over all that both show. NaN where it is left out."""
    rows, columns = (np.linspace(2, side - 3, 40).astype(int) for side in sources.shape[:2])
    grid = np.ix_(rows, columns)
    x, y = sources[grid].astype(float).transpose(2, 0, 1)
    u, v = alignment.locate((x + 0.5) / width, (y + 0.5) / height)
    across = u * sources.shape[1] - 0.5 - columns
    down = v * sources.shape[0] - 0.5 - rows[:, None]
    # From the export's pixels back to the raw picture's, by the true map's own slopes.
    per_column = (sources[np.ix_(rows, columns + 2)] - sources[np.ix_(rows, columns - 2)]) / 4
    per_row = (sources[np.ix_(rows + 2, columns)] - sources[np.ix_(rows - 2, columns)]) / 4
    missed = np.linalg.norm(per_column * across[..., None] + per_row * down[..., None], axis=-1)
    missed[(u < 0) | (u > 1) | (v < 0) | (v > 1)] = np.nan
    return missed[(x >= 0) & (x <= width - 1) & (y >= 0) & (y <= height - 1)]


@cache
def seabed(number: int, height: int = 240, width: int = 320) -> np.ndarray:
    """A dark raw picture of gravel and weed, with detail at every scale."""
    rng = np.random.default_rng([7, number])
    light = np.zeros((height, width), np.float32)
    for cell in (3, 6, 12, 24):
        noise = rng.normal(size=(height // cell + 1, width // cell + 1)).astype(np.float32)
        light += cv2.resize(noise, (width, height), interpolation=cv2.INTER_CUBIC)
    return (np.exp(0.22 * light)[..., None] * (28, 42, 36)).clip(0, 255).astype(np.uint8)


def grade(raw: np.ndarray) -> np.ndarray:
    return (255 * (raw / 255 * (2.2, 1.5, 1.7)).clip(0, 1) ** 0.7).round().astype(np.uint8)


def retouched(export: np.ndarray, seed: int = 0) -> np.ndarray:
    """With a brushed area, a spot healed from nearby, and a watermark."""
    export, rng = export.copy(), np.random.default_rng(seed)
    height, width = export.shape[:2]
    side, white = min(height, width) // 6, int(np.iinfo(export.dtype).max)
    (top, left), (row, column) = rng.integers(side, (height - 2 * side, width - 2 * side), (2, 2))
    export[top : top + 2 * side, left : left + 2 * side] //= 2
    export[row : row + side, column : column + side] = export[
        row - side // 8 : row + side - side // 8, column - side : column
    ].copy()
    mark = np.zeros((height, width), np.uint8)
    corner = width // 3, height - side // 3
    cv2.putText(mark, "(c) Reef survey", corner, cv2.FONT_HERSHEY_SIMPLEX, width / 500, 255, 2)
    export[mark > 0] = white
    return export
