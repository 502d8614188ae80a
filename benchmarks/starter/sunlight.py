"""A scene lit by the sun, through the water above it."""

import numpy as np

from benchmarks.starter.optics import GAMMA, X, Y, random_attenuation, recorded
from benchmarks.starter.scenes import clouds
from benchmarks.starter.target import LUMA, SAND_COLOUR, lifted, with_contrast


def in_sunlight(rng: np.random.Generator, scene: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A graded scene -> the raw picture, and a target whose far seabed fades into the water."""
    if rng.random() < 0.5:
        scene = _on_pale_sand(rng, scene)
    attenuation, scattering = random_attenuation(rng), rng.uniform(0.03, 0.25)
    near = rng.uniform(0.7, 3.5)
    distance = near * _receding(rng)
    depth = rng.uniform(0, 14) * rng.uniform(0.2, 1)  # Less what the camera balances away.
    falloff = np.exp(-rng.uniform(0, 0.5) * (X**2 + Y**2) + 0.1 * clouds(rng, 4))[..., None]
    water = rng.uniform(0.08, 0.35) * rng.lognormal(-attenuation * rng.uniform(2, 6), 0.1)

    direct = scene**GAMMA * np.exp(-(attenuation + scattering / 2) * distance)
    veil = water * (1 - np.exp(-scattering * distance))
    seen = np.exp(-attenuation * depth) * falloff * (direct + veil)
    level = rng.triangular(0.12, 0.55, 0.8)  # The raw picture's median green.
    seen *= level**GAMMA / np.median(seen[..., 1])
    raw = recorded(rng, seen, saturation=rng.uniform(0.9, 1.5))
    if rng.random() < 0.4:  # Strong contrast takes a weak red away, but for its highlights.
        lost = rng.uniform(0, 0.3)
        raw[..., 0] = ((raw[..., 0] - lost) / (1 - lost)).clip(0)
    if rng.random() < 0.3:  # A camera's own contrast setting deepens the shadows of the others too.
        black = rng.uniform(0.3, 1) * np.percentile(raw[..., 1:], 0.5)
        raw = ((raw - black) / max(np.percentile(raw, 99.8) - black, 0.5)).clip(0, 1)
        raw = raw.astype(np.float32)

    open_water = raw[distance[..., 0] >= np.percentile(distance, 90)].mean(0)
    open_water = (0.65 * open_water + 0.35 * (open_water @ LUMA)) * max(1, 0.5 / level)
    faded = (1 - np.exp(-scattering * (distance - near))) ** 2
    clear = lifted(scene, 1.15) * falloff**0.2
    return raw, with_contrast(clear + faded * (open_water - clear))


def _on_pale_sand(rng: np.random.Generator, scene: np.ndarray) -> np.ndarray:
    covered = (4 * clouds(rng, 4) + clouds(rng, 14)).clip(0, 1)[..., None]
    sand = rng.uniform(0.5, 0.8) * SAND_COLOUR * (1 + 0.3 * (scene @ LUMA - 0.4))[..., None]
    return scene + covered * (np.maximum(sand, scene.min(-1, keepdims=True)).clip(0, 1) - scene)


def _receding(rng: np.random.Generator) -> np.ndarray:
    """Distance over the nearest, for a camera that looks anywhere from straight down to ahead."""
    height = (1 - Y + rng.normal(0, 0.2) * X + 0.15 * clouds(rng, 5)) / 2
    return 1 / (1 - rng.uniform(0, 1.6) * height).clip(0.04, 1)[..., None]
