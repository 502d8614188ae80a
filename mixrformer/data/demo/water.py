"""A physical model of seeing through water, in linear light."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Water:
    attenuation: np.ndarray
    """Per metre, for red, green and blue."""
    scattering: float
    """Per metre: how fast the veil builds up along the line of sight."""
    veil: np.ndarray
    """The colour of open water, at the surface's light."""
    depth: float
    """Metres of water between the sun and the scene."""

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Water":
        """Somewhere between clear blue ocean and green coastal water."""
        coastal = rng.random()
        attenuation = np.array([0.26, 0.05, 0.025]) + coastal * np.array([0.04, 0.01, 0.11])
        veil = np.array([0.05, 0.26, 0.42]) + coastal * np.array([0.04, 0.12, -0.1])
        return cls(attenuation, rng.uniform(0.08, 0.2), veil, rng.uniform(2, 7))

    def seen(self, radiance: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """(H, W, 3) radiance at (H, W) metres from the camera, as it arrives there."""
        sunlight = np.exp(-self.attenuation * self.depth)
        path = distance[..., None]
        direct = radiance * np.exp(-(self.attenuation + self.scattering / 2) * path)
        backscatter = self.veil * (1 - np.exp(-self.scattering * path))
        return sunlight * (direct + backscatter)
