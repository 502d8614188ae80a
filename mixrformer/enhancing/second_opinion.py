"""A second, much simpler model of the grades: a ridge regression from each pixel to its grade.

It is not as good as the champion, but it goes wrong in other ways. Where the grades settle what a
picture should look like the two agree, and where they do not, the two drift apart.
"""

from collections.abc import Sequence

import numpy as np

from mixrformer.data.thumbnails import Grade

_RIDGE = 3e-4
_NEXT, _LAST = [1, 2, 0], [2, 0, 1]  # Each channel's two neighbours.


def sampled(thumbnail: np.ndarray) -> np.ndarray:
    """A ninth of its pixels, in a row."""
    return thumbnail[1::3, 1::3].reshape(-1, *thumbnail.shape[2:])


class SecondOpinion:
    def __init__(self, grades: Sequence[Grade]) -> None:
        x = np.vstack([_terms(grade.raw)[sampled(grade.shared)] for grade in grades])
        y = np.vstack([sampled(grade.reference)[sampled(grade.shared)] for grade in grades])
        stiffness = _RIDGE * max(len(x), 1) * np.eye(x.shape[1])
        self._weights = np.linalg.solve(x.T @ x + stiffness, x.T @ y)

    def __call__(self, raw: np.ndarray) -> np.ndarray:
        """A uint8 thumbnail -> the levels that it would give the `sampled` pixels."""
        return (_terms(raw) @ self._weights).clip(0, 255)


def _terms(raw: np.ndarray) -> np.ndarray:
    """(pixels, terms), each within about -2..2: of the pixel, of its photo, and of the two."""
    pixels = sampled(raw).astype(float)
    dark, bright = np.quantile(pixels, [0.02, 0.97], axis=0)
    level, log = pixels / 128 - 1, np.log(pixels + 8) - 4.3
    low, mean, high = (
        np.broadcast_to(np.log(levels + 8) - usual, pixels.shape)
        for levels, usual in ((dark, 3.5), (pixels.mean(0), 4.3), (bright, 5))
    )
    balanced = log - mean  # As after a grey-world white balance.
    of_pixel = [level, level**2, level * level[:, _NEXT], log]
    of_photo = [low, mean, mean**2, high]
    of_both = [balanced**2, balanced * balanced[:, _NEXT], np.tanh(2 * balanced)]
    of_both += [level * x for x in (low, mean, mean[:, _NEXT], mean[:, _LAST], high)]
    return np.column_stack([*of_pixel, *of_photo, *of_both, np.full(len(pixels), 10)])
