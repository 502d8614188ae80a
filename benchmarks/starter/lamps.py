"""A scene lit by lamps beside the camera, with no sun."""

import cv2
import numpy as np

from benchmarks.starter.optics import GAMMA, X, Y, random_attenuation, recorded
from benchmarks.starter.scenes import SIDE, add_slate, clouds
from benchmarks.starter.target import (
    LUMA,
    SEABED_LUMA,
    exposed,
    lifted,
    with_clarity,
    with_contrast,
)

_FALLOFF_KEPT = 0.35  # As an exponent. Wholly even light looks flat, and its corners are noise.
_FAINTEST = 0.05  # Under this raw level, there is less and less to bring back.


def under_lamps(rng: np.random.Generator, scene: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A graded scene -> the raw picture, and its target."""
    attenuation = random_attenuation(rng)
    light = _lamplight(rng, attenuation)
    level = np.exp(rng.uniform(np.log(0.09), np.log(0.8)))  # Of well-lit seabed, in the raw picture
    scene, nearness = scene.copy(), np.ones((SIDE, SIDE, 1))
    if rng.random() < 0.2:  # Gear close to the lamps, which the camera burns out.
        nearness[add_slate(rng, scene, rng.integers(10, 80, 2))] = rng.uniform(0.5, 2) / level**2

    glow = cv2.GaussianBlur(light, (0, 0), SIDE / 8) * np.exp(-attenuation * rng.uniform(0, 3))
    flakes = rng.random((SIDE, SIDE, 1)) < rng.uniform(-0.01, 0.004)
    snow = flakes * rng.random((SIDE, SIDE, 1))
    seen = _radiance(rng, scene, level, nearness) * light
    seen += rng.uniform(0, 0.9) ** 2 * glow + snow * light.mean((0, 1))
    raw = recorded(rng, seen * level**GAMMA, saturation=rng.uniform(0.75, 1.1))

    lit = (light @ LUMA).clip(1e-6, 1.2)[..., None] ** (1 / GAMMA)
    shade = lit**_FALLOFF_KEPT * np.minimum(1, lit * level / _FAINTEST) ** 0.7
    near_gear = scene * (nearness > 1) * raw.max(-1, keepdims=True)
    target = np.maximum((scene + 0.5 * snow) * shade, near_gear).clip(0, 1)
    target += 0.7 * (exposed(target, SEABED_LUMA, least_lift=1) - target)
    return raw, with_clarity(with_contrast(target))


def _radiance(
    rng: np.random.Generator, scene: np.ndarray, level: float, nearness: np.ndarray
) -> np.ndarray:
    """Over its median. An editor lifts the shadows and holds highlights back: this undoes both."""
    lift = np.clip(SEABED_LUMA / level, 1.1, 4) ** rng.uniform(0.3, 1.1)
    radiance = lifted(scene, 1 / lift) ** GAMMA
    whiteness = np.interp(scene.min(-1, keepdims=True), (0.6, 0.9), (0, 1))
    glint = 1 + rng.uniform(0, 2.2) ** 2 * whiteness
    return radiance * np.maximum(nearness, glint) / np.median(radiance @ LUMA)


def _lamplight(rng: np.random.Generator, attenuation: np.ndarray) -> np.ndarray:
    """(SIDE, SIDE, 3): what reaches the camera from grey seabed: 1 where that is well lit."""
    beam = _beams(rng)
    distance = rng.uniform(0.4, 1.6) * np.exp(0.06 * clouds(rng, 5)) * (beam + 0.02) ** -0.12
    # The camera balances most of the water away, and leaves any cast from orange to blue.
    balance = np.exp(1.6 * attenuation * distance.mean())
    warmth, green = rng.normal(0.1, 0.45), rng.normal(0.12, 0.18)
    cast = np.exp([0.6 * warmth, green, -warmth])
    light = beam[..., None] * balance * cast * np.exp(-2 * attenuation * distance[..., None])
    return light / np.percentile(light @ LUMA, 90)


def _beams(rng: np.random.Generator) -> np.ndarray:
    """(SIDE, SIDE): the light of one or two lamps, on seabed that may end in darkness."""
    width = np.exp(rng.uniform(np.log(0.55), np.log(3)))
    beam = np.zeros((SIDE, SIDE))
    for x, y in rng.normal((0, 0.15), 0.35, (rng.integers(1, 3), 2)):
        spread = ((X - x) ** 2 + (Y - y) ** 2) / width**2
        beam += (1 + spread / 2) ** -rng.uniform(2, 5)
    if rng.random() < 0.22:
        edge = rng.uniform(-0.3, 1) + Y + rng.normal(0, 0.5) * X + 0.3 * clouds(rng, 4)
        beam *= 0.01 + (edge * rng.uniform(1, 6)).clip(0, 1) ** 2
    return beam / beam.max()
