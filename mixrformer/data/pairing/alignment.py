"""Where each place of a raw picture lies in its reference.

Places are shares of an upright picture's width and height: 0 and 1 are its outer edges.
"""

from dataclasses import astuple, dataclass
from typing import Self

import numpy as np
from numpy.polynomial.polynomial import polyval

from mixrformer.data.manifests import Pair

NOWHERE = -1.0
_FINEST_TRIM = 256  # A box is trimmed by about one part in this many at a time.
Places = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Lens:
    """Radial distortion. Radii are in units of half the raw picture's diagonal."""

    aspect: float = 1.0
    """The raw picture's width over its height."""
    centre_x: float = 0.5
    centre_y: float = 0.5
    reach: float = 4.0
    """The corrected radius up to which the terms are known to hold."""
    terms: tuple[float, ...] = ()
    """The corrected radius r lies at r (1 + terms[0] r + terms[1] r^2 + ...) in the raw picture."""

    def radius(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        across, down = (x - self.centre_x) * self.aspect, y - self.centre_y
        return np.sqrt((across * across + down * down) * (4 / (1 + self.aspect**2)))

    def distort(self, x: np.ndarray, y: np.ndarray) -> Places:
        """Corrected places -> places in the raw picture."""
        if not self.terms:
            return x, y
        return self._scaled(x, y, polyval(self.radius(x, y), (1, *self.terms)))

    def correct(self, x: np.ndarray, y: np.ndarray) -> Places:
        """Undoes `distort`. NaN beyond `reach`, and from where the polynomial turns back."""
        if not self.terms:
            return x, y
        corrected = np.linspace(0, self.reach, 4096)
        factors = polyval(corrected, (1, *self.terms))
        radii = corrected * factors
        rising = np.logical_and.accumulate(np.diff(radii, prepend=-1) > 0)
        factor = np.interp(self.radius(x, y), radii[rising], 1 / factors[rising], right=np.nan)
        return self._scaled(x, y, factor)

    def _scaled(self, x: np.ndarray, y: np.ndarray, factor: np.ndarray) -> Places:
        return (
            self.centre_x + (x - self.centre_x) * factor,
            self.centre_y + (y - self.centre_y) * factor,
        )


@dataclass(frozen=True)
class Alignment:
    """What an editor does to a frame: it corrects the lens, then turns, crops and resizes."""

    homography: np.ndarray
    """(3, 3), from corrected places of the raw picture to places of the reference."""
    lens: Lens = Lens()
    border: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)
    """The share of the reference that an added border takes: left, top, right and bottom."""

    @classmethod
    def of(cls, pair: Pair) -> Self:
        return cls.from_bytes(pair.alignment) if pair.alignment else cls(np.eye(3))

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        numbers = np.frombuffer(stored, "<f8").tolist()
        aspect, centre_x, centre_y, reach, *terms = numbers[13:]
        lens = Lens(aspect, centre_x, centre_y, reach, tuple(terms))
        return cls(np.reshape(numbers[:9], (3, 3)), lens, tuple(numbers[9:13]))

    def to_bytes(self) -> bytes:
        *lens, terms = astuple(self.lens)
        return np.array([*self.homography.ravel(), *self.border, *lens, *terms], "<f8").tobytes()

    def locate(self, x: np.ndarray, y: np.ndarray) -> Places:
        """Places in the raw picture -> the same in the reference.

        They are outside 0..1 where the reference has nothing, or the mapping is not known to hold.
        """
        u, v = project(self.homography, *self.lens.correct(x, y))
        known = np.isfinite(u) & np.isfinite(v)
        if any(self.border):
            known &= self.within_border(u, v)
        return np.where(known, u, NOWHERE), np.where(known, v, NOWHERE)

    def source(self, u: np.ndarray, v: np.ndarray) -> Places:
        """Places in the reference -> the same in the raw picture. It does not look at `reach`."""
        return self.lens.distort(*project(np.linalg.inv(self.homography), u, v))

    def within_border(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Whether places of the reference show the picture."""
        left, top, right, bottom = self.border
        return (u >= left) & (u <= 1 - right) & (v >= top) & (v <= 1 - bottom)


def project(homography: np.ndarray, x: np.ndarray, y: np.ndarray) -> Places:
    """NaN for places behind the horizon."""
    u, v, w = (a * x + b * y + c for a, b, c in homography.tolist())
    w = np.where(w > 1e-6, w, np.nan)
    return u / w, v / w


def pixel_centres(height: int, width: int) -> Places:
    """(1, width) and (height, 1), which broadcast to the picture's grid."""
    x, y = ((np.arange(side, dtype=np.float32) + 0.5) / side for side in (width, height))
    return x[None], y[:, None]


def inside(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Whether each place lies in the picture."""
    return (x >= 0) & (x <= 1) & (y >= 0) & (y <= 1)


def inner_box(mask: np.ndarray) -> tuple[slice, slice]:
    """A large rectangle within the mask: the emptiest edge is trimmed until all four are full."""
    top, bottom, left, right = 0, len(mask), 0, mask.shape[1]
    step = max(1, len(mask) // _FINEST_TRIM)
    while (box := mask[top:bottom, left:right]).size:
        filled = [edge.mean() for edge in (box[0], box[-1], box[:, 0], box[:, -1])]
        if min(filled) == 1:
            break
        edge = int(np.argmin(filled))
        top, bottom = top + step * (edge == 0), bottom - step * (edge == 1)
        left, right = left + step * (edge == 2), right - step * (edge == 3)
    return np.s_[top:bottom, left:right]
