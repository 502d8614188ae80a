"""Frames that one thing fills: an alga, open water or a card. Their colour is no cast to remove."""

import cv2
import numpy as np

from benchmarks.starter.optics import GAMMA, X, Y, recorded
from benchmarks.starter.scenes import SIDE, clouds
from benchmarks.starter.target import LUMA, SEABED_LUMA, exposed

# Channel means over their mean, by label, in a survey team's graded photos.
_ALGAE = {
    "Sargassum": (1.26, 1.03, 0.71),
    "kelp": (1.1, 1.02, 0.88),
    "Ulva": (0.83, 1.33, 0.84),
    "red": (1.3, 0.86, 0.84),
    "coralline": (1.09, 0.94, 0.97),
}
_WATERS = ((0.15, 0.75, 1.0), (0.3, 1.0, 0.85), (0.45, 1.0, 0.6), (1.0, 1.0, 1.0))


def overgrown(rng: np.random.Generator, seabed: np.ndarray, cover: float) -> np.ndarray:
    """That share of the seabed lies under one alga, on which a few pale specks lie."""
    colour = np.log(list(_ALGAE.values())[rng.integers(len(_ALGAE))])
    colour = np.exp(rng.uniform(0.7, 1.4) * colour + rng.normal(0, 0.04, 3))
    relief = np.log(seabed.transpose(1, 0, 2) @ LUMA) * rng.uniform(0, 1)
    relief += sum(rng.uniform(0, 0.2) * clouds(rng, cells) for cells in (4, 10, 30, SIDE))
    shade = rng.uniform(0.2, 0.5) * np.exp(relief - np.median(relief))[..., None]
    alga = shade * colour ** (1 + 0.25 * clouds(rng, 7)[..., None])
    specks = (
        rng.random((SIDE, SIDE, 1)) < rng.uniform(-0.005, 0.015) * np.exp(clouds(rng, 6))[..., None]
    )
    alga += specks * rng.uniform(0, 1, (SIDE, SIDE, 1)) * (0.9 - alga)
    edge = 3 * clouds(rng, 4) + clouds(rng, 20)
    covered = (1 + np.quantile(edge, cover) - edge).clip(0, 1)[..., None]
    return (seabed + covered * (alga - seabed)).clip(0.03, 0.97).astype(np.float32)


def well_lit(rng: np.random.Generator, seabed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A close-up through little water, which the camera nearly balanced; and its target."""
    side = int(SIDE * rng.uniform(0.3, 1))
    scene = overgrown(rng, seabed, min(1, rng.uniform(0.5, 1.3)))[:side, :side]
    scene = cv2.resize(scene, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC).clip(0, 1)
    light = rng.lognormal(0, 0.07, 3) * rng.lognormal(-0.15, 0.35)
    raw = recorded(rng, scene**GAMMA * light, saturation=1)
    return raw, (scene + exposed(scene, SEABED_LUMA, least_lift=1)) / 2


def empty_water(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Water or a grey card, with only the light's falloff and some snow. It is left alone."""
    colour = np.array(_WATERS[rng.integers(len(_WATERS))]) * rng.lognormal(0, 0.1, 3)
    falloff = -rng.uniform(0, 0.6) * (X**2 + Y**2) - rng.normal(0.25, 0.3) * Y
    falloff += rng.normal(0, 0.15) * X + rng.uniform(0, 0.05) * clouds(rng, 4)
    snow = (rng.random((SIDE, SIDE)) < rng.uniform(-0.01, 0.005)) * rng.random((SIDE, SIDE))
    light = (rng.uniform(0.2, 0.7) * colour) ** GAMMA * np.exp(falloff + snow)[..., None]
    raw = recorded(rng, light, saturation=1)
    return raw, raw
