"""The water and the camera, which lamps and sunlight share. Light is linear.

The water follows Akkaynak and Treibitz (CVPR 2018): the scene's light fades with distance, and a
veil of scattered light builds up at a rate of its own.
"""

import cv2
import numpy as np

from benchmarks.starter.scenes import SIDE
from benchmarks.starter.target import LUMA

GAMMA = 2.2
Y, X = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j].astype(np.float32)
_CLEAR_OCEAN, _GREEN_COAST = np.array([0.3, 0.06, 0.025]), np.array([0.33, 0.13, 0.24])


def random_attenuation(rng: np.random.Generator) -> np.ndarray:
    """Per metre, for red, green and blue."""
    coastal = rng.random() ** 2.5
    return (_CLEAR_OCEAN + coastal * (_GREEN_COAST - _CLEAR_OCEAN)) * rng.lognormal(0, 0.15, 3)


def recorded(rng: np.random.Generator, light: np.ndarray, saturation: float) -> np.ndarray:
    """Through a camera's colour matrix, noise, tone curve and JPEG. A faint red is clipped."""
    grey = (light @ LUMA)[..., None]
    light = grey + saturation * (light - grey)
    noise = np.sqrt(grey.clip(0) + 2e-3) * rng.standard_normal(light.shape, np.float32)
    light = (light + rng.uniform(0, 0.1) ** 2 * noise).clip(0).astype(np.float32)

    shoulder, contrast = rng.uniform(0, 0.8), rng.uniform(0, 0.6)
    black = rng.uniform(-0.04, 0.04) * rng.random()
    light = (light * (1 + shoulder / 2) / (1 + shoulder * light)).clip(0, 1)
    levels = np.where(light < 0.0031, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)  # sRGB
    levels += contrast * levels * (1 - levels) * (2 * levels - 1)
    levels += black * (1 - levels)

    # At twice the size, as a photo's JPEG blocks are smaller than its features.
    pixels = (255 * levels).round().clip(0, 255).astype(np.uint8)
    large = cv2.resize(pixels[..., ::-1], None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    _, jpeg = cv2.imencode(".jpg", large, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 98))])
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)[::2, ::2].astype(np.float32) / 255
