"""Enhancing a decoded photo, in its own colour space and orientation."""

import numpy as np

from mixrformer.enhancing.engine import Engine
from mixrformer.pictures import colour
from mixrformer.pictures.gamut import space_of
from mixrformer.pictures.photo import Photo


def enhance_photo(
    photo: Photo, engine: Engine, strength: float | None = None, field: np.ndarray | None = None
) -> Engine:
    """Changes `photo.pixels` in place. Returns the engine of the look that it got."""
    profile = colour.foreign_profile(photo.metadata)
    space = space_of(profile) if profile else None
    engine = engine.matching([photo.pixels], space)
    engine.correct(photo.pixels, photo.pixels, photo.orientation, strength, field, space)
    return engine
