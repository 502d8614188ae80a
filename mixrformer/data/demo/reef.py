"""A simulated dive for the first run: drawn reefs, seen through modelled water."""

import io
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageDraw

from mixrformer.data.demo.water import Water
from mixrformer.files import write_text
from mixrformer.pictures.capture import SIMULATED_CAMERA

_NOTE = (
    "These pictures are simulated: drawn scenes seen through a physical model of water.\n"
    "They and their model are left out as soon as data/ holds a real picture.\n"
)
_CORALS = [(225, 95, 70), (235, 170, 60), (190, 90, 170), (240, 130, 140), (130, 170, 80)]
_FISH = [(250, 210, 50), (250, 130, 40), (235, 235, 225), (220, 60, 60)]
# What a grader leaves of the water: blue in the distance, and no cast nearby.
_GRADED = Water(np.array([0.03, 0.012, 0.008]), 0.035, np.array([0.02, 0.17, 0.45]), 0.0)
_FAR = 200.0


def simulate_dive(folder: Path, pairs: int = 60, seed: int = 0, width: int = 400) -> None:
    exif = Image.Exif()
    exif[ExifTags.Base.Make], exif[ExifTags.Base.Model] = SIMULATED_CAMERA.split()
    for number in range(pairs):
        pictures = simulate_pair(np.random.default_rng([seed, number]), width)
        for role, pixels in zip(("raw", "reference"), pictures, strict=True):
            buffer = io.BytesIO()
            Image.fromarray(pixels).save(buffer, "JPEG", quality=95, exif=exif)
            (folder / role).mkdir(parents=True, exist_ok=True)
            (folder / role / f"simulated_{number:03}.jpg").write_bytes(buffer.getvalue())
    write_text(folder / "SIMULATED.txt", _NOTE)


def simulate_pair(rng: np.random.Generator, width: int) -> tuple[np.ndarray, np.ndarray]:
    """A raw picture and its reference, uint8, at 4:3."""
    radiance, distance = _Reef(rng, 2 * width).drawn()
    raw = Water.random(rng).seen(radiance, distance)
    raw *= rng.uniform(0.14, 0.22) / raw[..., 1].mean()  # The camera's automatic exposure.
    raw += rng.normal(size=raw.shape) * 0.012 * np.sqrt(raw + 0.002)  # Shot and read noise.
    return _encoded(raw), _encoded(_GRADED.seen(radiance, distance))


def _encoded(linear: np.ndarray) -> np.ndarray:
    pixels = (255 * linear.clip(0, 1) ** (1 / 2.2)).round().astype(np.uint8)
    return np.asarray(Image.fromarray(pixels).reduce(2))


class _Reef:
    """Draws the colours and the distances of one scene side by side, from far to near."""

    def __init__(self, rng: np.random.Generator, width: int) -> None:
        self.rng, self.width, self.height = rng, width, width * 3 // 4
        self.horizon = self.height * rng.uniform(0.05, 0.4)
        rows = np.arange(self.height)[:, None] + self._clouds(3) * 0.05 * self.height
        sand = (
            np.array([205, 185, 150])
            * (1 + 0.1 * self._clouds(9) + 0.05 * self._clouds(70))[..., None]
        )
        self.colour = Image.fromarray(sand.clip(0, 255).astype(np.uint8))
        self.distance = Image.fromarray(self._range(rows).astype(np.float32))

    def drawn(self) -> tuple[np.ndarray, np.ndarray]:
        rng = self.rng
        for row in np.sort(rng.uniform(self.horizon + 0.06 * self.height, self.height * 1.1, 46)):
            metres = float(self._range(row))
            size = self.width * rng.uniform(0.08, 0.26) / metres
            draw = (self._rock, self._rock, self._coral, self._coral, self._fish)[rng.integers(5)]
            draw(rng.uniform(0, self.width), row, size, metres)
        grain = 1 + 0.07 * self._clouds(50) + 0.05 * self._clouds(160)
        radiance = (np.asarray(self.colour, np.float32) / 255 * grain[..., None]) ** 2.2
        return radiance, np.asarray(self.distance)

    def _range(self, rows: np.ndarray | float) -> np.ndarray:
        return np.minimum(0.8 * self.height / np.maximum(rows - self.horizon, 1e-3), _FAR)

    def _clouds(self, cells: int) -> np.ndarray:
        noise = Image.fromarray(self.rng.uniform(-1, 1, (cells, cells)).astype(np.float32))
        return np.asarray(noise.resize((self.width, self.height), Image.Resampling.BICUBIC))

    def _shape(self, points: np.ndarray, colour: np.ndarray, metres: float) -> None:
        outline = points.ravel().tolist()
        fill = tuple(int(value) for value in colour.clip(0, 255))
        ImageDraw.Draw(self.colour).polygon(outline, fill)
        ImageDraw.Draw(self.distance).polygon(outline, metres)

    def _blob(self, x: float, y: float, radii: tuple[float, float], rough: float) -> np.ndarray:
        angles = np.linspace(0, 2 * np.pi, 18, endpoint=False)
        circle = np.stack([np.cos(angles), np.sin(angles)], 1)
        return (x, y) + circle * radii * (1 + rough * self.rng.uniform(-1, 1, (18, 1)))

    def _rock(self, x: float, y: float, size: float, metres: float) -> None:
        colour = np.array([125, 105, 90]) * self.rng.uniform(0.7, 1.3)
        for lit in np.linspace(0, 1, 6):  # From the shaded foot to the sunlit top.
            radii = size * (1 - 0.6 * lit), size * 0.6 * (1 - 0.65 * lit)
            blob = self._blob(x - 0.15 * size * lit, y - size * (0.3 + 0.3 * lit), radii, 0.08)
            self._shape(blob, colour * (0.25 + lit), metres)

    def _coral(self, x: float, y: float, size: float, metres: float) -> None:
        colour = np.array(_CORALS[self.rng.integers(len(_CORALS))])
        tips = [(np.array([x, y]), -np.pi / 2)]
        for level in range(5):
            grown = []
            for start, heading in tips:
                for turn in self.rng.uniform(0.15, 0.7, 2) * (-1, 1):
                    along = np.array([np.cos(heading + turn), np.sin(heading + turn)])
                    end = start + along * size * 0.45 * 0.78**level
                    side = along[::-1] * (1, -1) * size * 0.06 * 0.8**level
                    branch = np.array([start - side, start + side, end + side, end - side])
                    self._shape(branch, colour * (0.55 + 0.13 * level), metres)
                    grown.append((end, heading + turn))
            tips = grown

    def _fish(self, x: float, y: float, size: float, metres: float) -> None:
        colour = np.array(_FISH[self.rng.integers(len(_FISH))])
        y, length = y * self.rng.uniform(0.15, 0.9), size * 0.4 * self.rng.choice([-1, 1])
        tail = (x, y) + length * np.array([[0.7, 0], [1.5, -0.45], [1.3, 0], [1.5, 0.45]])
        self._shape(tail, colour * 0.8, metres)
        for dx, radii, shade in (
            (0, (1, 0.5), 1),
            (0.1, (0.1, 0.46), 0.2),
            (-0.65, (0.07,) * 2, 0),
        ):
            blob = self._blob(x + dx * length, y, (radii[0] * length, radii[1] * length), 0)
            self._shape(blob, colour * shade, metres)
