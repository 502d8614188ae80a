"""Enhancing a decoded photo, in its own colour space and orientation, around its empty areas."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import numpy as np

from mixrformer.enhancing.engine import Engine, OutOfRange
from mixrformer.enhancing.pixels import sample_places
from mixrformer.errors import NotAPicture
from mixrformer.pictures import colour
from mixrformer.pictures.gamut import Space, space_of
from mixrformer.pictures.orientation import as_stored, upright
from mixrformer.pictures.photo import Photo

_NEARLY_FULL = 0.999  # An empty pixel here and there, as black is in many mosaics, sways nothing.


@dataclass(frozen=True)
class Correction:
    """What the model makes of one photo. It can be applied to any part of it, at any scale."""

    engine: Engine
    space: Space | None
    orientation: int
    field: np.ndarray | None
    """For the upright picture. None leaves it to the engine, which then needs the whole photo."""
    filled: tuple[float, float, float, float] = (0, 0, 1, 1)
    """The top, left, bottom and right of what is not empty, as shares of the stored picture."""

    @classmethod
    def of(cls, photo: Photo, engine: Engine, field: np.ndarray | None, in_parts: bool) -> Self:
        """A `field` takes the place of the photo's own."""
        profile = colour.foreign_profile(photo.metadata)
        space, pixels, empty = space_of(profile) if profile else None, photo.pixels, photo.empty
        if engine.native or field is not None:
            return cls(engine, space, photo.orientation, field)
        filled = (0.0, 0.0, 1.0, 1.0)
        if empty is not None and not empty.all() and 1 - empty.mean() < _NEARLY_FULL:
            rows, columns = (np.flatnonzero(~empty.all(axis)) for axis in (1, 0))
            box = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
            corners = np.array([rows[0], columns[0], rows[-1] + 1, columns[-1] + 1])
            filled = tuple(corners / np.tile(empty.shape, 2))
            pixels = _filled_in(pixels[box], empty[box], engine.model.arch.working_size or 0)
        elif not in_parts:
            return cls(engine, space, photo.orientation, None)
        field = engine.field(engine.working_copy(upright(pixels, photo.orientation), space))
        return cls(engine, space, photo.orientation, field, filled)

    def apply(
        self,
        pixels: np.ndarray,
        empty: np.ndarray | None,
        corner: tuple[int, int] = (0, 0),
        size: tuple[int, int] | None = None,
        detail: bool = True,
    ) -> None:
        """In place. They lie at `corner` of a stored picture of that `size`."""
        untouched = None if empty is None else pixels[empty]
        if self.field is None:
            self.engine.correct(pixels, pixels, self.orientation, space=self.space)
        else:
            sides = np.tile(size or pixels.shape[:2], 2)
            frame = tuple(np.multiply(self.filled, sides) - np.tile(corner, 2))
            self.engine.paint(
                as_stored(self.field, self.orientation), pixels, self.space, frame, detail
            )
        if empty is not None:
            pixels[empty] = untouched


def _filled_in(pixels: np.ndarray, empty: np.ndarray, side: int) -> np.ndarray:
    """The samples that make the working copy, with the picture mirrored into the empty ones."""
    from scipy.ndimage import distance_transform_edt

    places = np.ix_(*sample_places(empty.shape, side))
    samples, holes = pixels[places], empty[places]
    if holes.all():
        return np.ascontiguousarray(np.resize(pixels[~empty], samples.shape))
    nearest = distance_transform_edt(holes, return_distances=False, return_indices=True)
    mirrored = (2 * nearest - np.indices(holes.shape)).clip(0, len(holes) - 1)
    return samples[*np.where(holes[*mirrored], nearest, mirrored)]


@contextmanager
def telling_measurements(is_grey: bool) -> Iterator[None]:
    """One band of floats far outside 0..1 is data such as depths, and no badly scaled photo."""
    try:
        yield
    except OutOfRange:
        if is_grey:
            raise NotAPicture("it holds measurements, and not colours") from None
        raise


def enhance_photo(photo: Photo, engine: Engine, field: np.ndarray | None = None) -> None:
    """Changes `photo.pixels` in place."""
    Correction.of(photo, engine, field, in_parts=False).apply(photo.pixels, photo.empty)
