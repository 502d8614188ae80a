"""Enhancing a decoded photo, in its own colour space and orientation."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mixrformer import events
from mixrformer.enhancing.engine import Engine
from mixrformer.errors import FILE_ERRORS
from mixrformer.parallel import in_parallel
from mixrformer.pictures import colour
from mixrformer.pictures.gamut import space_of
from mixrformer.pictures.levels import to_unit
from mixrformer.pictures.photo import Photo
from mixrformer.pictures.reading import read_picture

_SHARED_SAMPLE = 200  # Photos that a shared correction is fitted to.
_SHARED_SIZE = (128, 128)


def enhance_photo(
    photo: Photo, engine: Engine, strength: float | None = None, field: np.ndarray | None = None
) -> None:
    """Changes `photo.pixels` in place."""
    profile = colour.foreign_profile(photo.metadata)
    space = space_of(profile) if profile else None
    engine.correct(photo.pixels, photo.pixels, photo.orientation, strength, field, space)


def shared_field(paths: Sequence[Path], engine: Engine) -> np.ndarray | None:
    """One colour map for all of `paths`, the same everywhere in the frame.

    A spot of seabed then gets the same colour in each photo that shows it.
    """
    import torch

    from mixrformer.model.transfer import fit_global

    def before_and_after(path: Path) -> np.ndarray | None:
        try:
            before = to_unit(read_picture(path, _SHARED_SIZE))
        except FILE_ERRORS:
            return None  # It is named when its own turn comes.
        return np.stack([before, engine(before, strength=1)])

    sample = paths[:: -(-len(paths) // _SHARED_SAMPLE)]
    results = in_parallel(before_and_after, sample, engine.threads)
    readable = [r for r in events.progress(results, "Measuring", len(sample)) if r is not None]
    if not readable:
        return None
    before, after = torch.from_numpy(np.stack(readable)).permute(1, 0, 4, 2, 3)[..., ::2, ::2]
    return fit_global(before, after)[0].permute(1, 2, 0).numpy()
