"""Seabed as it would look once graded: cut from good photos, or drawn. None has any water."""

from collections.abc import Sequence

import cv2
import numpy as np

from benchmarks.starter.target import LUMA, SAND_COLOUR, SEABED_LUMA, exposed

SIDE = 128
_WARM = np.array([0.16, 0.0, -0.2], np.float32)  # In logarithms: from grey toward brown.
_GREEN = np.array([-0.08, 0.1, -0.16], np.float32)


def seabed(rng: np.random.Generator, photos: Sequence[np.ndarray], usual: np.ndarray) -> np.ndarray:
    """Its mean colour is near the `usual` one. `photos` are uint8; without any, it is drawn."""
    kind = rng.random()
    if kind < 0.2:
        ground, usual = _mud(rng), SAND_COLOUR
    elif kind < 0.45 or not len(photos):
        ground = _rubble(rng)
    else:
        ground = _patchwork(rng, photos)
    # Most seabed has about the same mean colour. Kelp and red algae have their own.
    spread = 0.035 if rng.random() < 0.7 else 0.12
    colour = usual * np.exp(rng.normal(0, spread, 3))
    means = ground.mean((0, 1)) + 1e-3
    ground = (ground * (colour * means.mean() / means)).astype(np.float32)
    ground = exposed((ground / max(1, np.percentile(ground, 99.8))).clip(0, 1), SEABED_LUMA)
    _add_objects(rng, ground)
    return 0.05 + 0.93 * ground.clip(0, 1)


def clouds(rng: np.random.Generator, cells: int) -> np.ndarray:
    """(SIDE, SIDE) smooth noise, with a spread of about 1 and so many humps along a side."""
    noise = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(noise, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _mud(rng: np.random.Generator) -> np.ndarray:
    relief = sum(rng.uniform(0, 0.07) * clouds(rng, cells) for cells in (5, 12, 32, SIDE))
    return 0.42 * np.exp(relief[..., None] + 0.015 * clouds(rng, 8)[..., None] * _WARM / 0.2)


def _rubble(rng: np.random.Generator) -> np.ndarray:
    """Stones, shells and weed that cover one another: the dead leaves model."""
    ground = _mud(rng).astype(np.float32)
    count, contrast, colourful = (
        rng.integers(40, 700),
        rng.uniform(0.15, 0.6),
        rng.uniform(0.2, 1.2),
    )
    radii = np.sort(rng.uniform(0.8, 3) / np.sqrt(rng.uniform(0.004, 1, count)))[::-1]
    hues = rng.normal(0, colourful, (count, 2)) @ np.stack([_WARM, _GREEN])
    greys = rng.normal(-0.9, contrast, (count, 1))
    colours = np.exp(greys + hues * (greys < -0.4) + rng.normal(0, 0.03, (count, 3))).clip(0, 1)
    for radius, colour in zip(radii, colours, strict=True):
        box = rng.uniform(0, SIDE, 2), radius * rng.uniform(1, 2.5, 2), rng.uniform(0, 180)
        cv2.ellipse(ground, box, colour.tolist(), -1)
    shade = sum(rng.uniform(0, 0.2) * clouds(rng, cells) for cells in (8, 24, SIDE))
    return ground * np.exp(shade)[..., None]


def _patchwork(rng: np.random.Generator, photos: Sequence[np.ndarray]) -> np.ndarray:
    """Two crops that meet along a ragged edge. Of a few tries, each is the least blue."""

    def crop() -> np.ndarray:
        photo, tiles = photos[rng.integers(len(photos))], rng.choice([1, 1, 2, 3])
        side = int(len(photo) * rng.uniform(0.4, 1))
        top, left = rng.integers(len(photo) - side + 1, size=2)
        part = np.rot90(photo[top : top + side, left : left + side], rng.integers(4))
        places = np.pad(np.arange(side), (0, side * (tiles - 1)), "symmetric")
        places = places[np.linspace(0, len(places) - 1, SIDE).astype(int)]
        return part[places][:, places].astype(np.float32) / 255

    def balanced() -> np.ndarray:
        part = min(
            (crop() for _ in range(4)), key=lambda c: np.abs(c[..., 2] - 0.85 * c[..., 0]).mean()
        )
        means = part.mean((0, 1)) + 0.01
        part = part * means.mean() / means
        grey = (part @ LUMA)[..., None]
        return (grey + rng.uniform(0.5, 1) * (part - grey)).clip(0)

    edge = (3 * clouds(rng, 4) + clouds(rng, 16) + rng.normal(0, 3)).clip(0, 1)[..., None]
    return edge * balanced() + (1 - edge) * balanced()


def _add_objects(rng: np.random.Generator, ground: np.ndarray) -> None:
    """White tapes, slates and frames; specks of shell; and animals of any colour."""
    for _ in range(rng.poisson(0.6)):
        ends = rng.integers(-20, SIDE + 20, (2, 2)).tolist()
        cv2.line(ground, *ends, [rng.uniform(0.8, 1)] * 3, int(rng.integers(1, 4)))
    for _ in range(rng.poisson(0.5)):
        add_slate(rng, ground, rng.integers(4, rng.choice([16, 50]), 2))
    for _ in range(rng.poisson(1.5)):
        box = rng.uniform(0, SIDE, 2), rng.uniform(2, 18, 2), rng.uniform(0, 180)
        cv2.ellipse(ground, box, rng.uniform((0.2, 0.1, 0.08), (0.95, 0.7, 0.6)).tolist(), -1)
    specks = rng.random((SIDE, SIDE)) < rng.uniform(-0.06, 0.04) * np.exp(clouds(rng, 6))
    ground[specks] = rng.uniform(0.65, 1, (specks.sum(), 1))


def add_slate(rng: np.random.Generator, ground: np.ndarray, size: np.ndarray) -> tuple[slice, ...]:
    """A white board that bears grey or coloured squares. Returns where it lies."""
    corner = rng.integers(0, SIDE - size // 2)
    place = tuple(slice(start, start + length) for start, length in zip(corner, size, strict=True))
    ground[place] = rng.uniform(0.7, 1)
    inner = ground[place][2 : size[0] * 2 // 3, 2:-2]
    if inner.size:
        cells = rng.uniform(0.05, 0.85, (3, 5, rng.choice([1, 3]))) * np.ones(3)
        inner[:] = cv2.resize(cells, inner.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    return place
