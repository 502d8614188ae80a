"""EXIF orientations, as views of arrays whose first two axes are rows and columns."""

import numpy as np

_INVERSE = {6: 8, 8: 6}


def upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    view = stored.swapaxes(0, 1) if orientation >= 5 else stored
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return view[::rows, ::columns]


def as_stored(shown: np.ndarray, orientation: int) -> np.ndarray:
    return upright(shown, _INVERSE.get(orientation, orientation))
