"""A model's colours for some pictures, as a 3D LUT in the .cube format."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mixrformer.data.layout import RAW, place_of
from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.sharing import frames_of, measured, shared_field
from mixrformer.errors import UserError
from mixrformer.files import walk
from mixrformer.pictures.kinds import is_photo, is_video

POINTS = 65  # The most that Resolve and Premiere take. Dark footage needs them all.
_COMPARED, _COMPARED_PIXELS = 8, 200_000
_FRAMES = 12  # Of each video.


@dataclass(frozen=True)
class Cube:
    table: np.ndarray
    """(POINTS, POINTS, POINTS, 3) in 0..1, by blue, green and red."""

    @classmethod
    def of(cls, engine: Engine, pictures: Sequence[Path]) -> Cube:
        field = shared_field(pictures, engine)
        if field is None:
            raise UserError(f"{pictures[0]} cannot be read, and nor can any other picture given.")
        levels = np.linspace(0, 1, POINTS, dtype=np.float32)
        blue, green, red = np.meshgrid(levels, levels, levels, indexing="ij")
        lattice = np.stack([red, green, blue], -1).reshape(POINTS, -1, 3)
        return cls(engine.colours(lattice, field, engine.strength).reshape(*red.shape, 3))

    def __call__(self, picture: np.ndarray) -> np.ndarray:
        """(..., 3) floats in 0..1, by tetrahedral interpolation, as FFmpeg does by default."""
        places = picture[..., ::-1].clip(0, 1) * (POINTS - 1)
        corner = places.astype(int).clip(max=POINTS - 2)
        fractions = places - corner
        # From the cell's first corner to its last, along the axis of the largest fraction first.
        order = np.argsort(-fractions, -1)
        steps = np.array([POINTS**2, POINTS, 1])
        start = (corner @ steps)[..., None]
        path = np.concatenate([start, start + steps[order].cumsum(-1)], -1)
        weights = -np.diff(np.take_along_axis(fractions, order, -1), prepend=1, append=0)
        return (weights[..., None] * self.table.reshape(-1, 3)[path]).sum(-2)

    def text(self, title: str) -> str:
        rows = (f"{r:.6f} {g:.6f} {b:.6f}" for r, g, b in self.table.reshape(-1, 3).tolist())
        return "\n".join([f'TITLE "{title}"', f"LUT_3D_SIZE {POINTS}", *rows, ""])

    def distances(self, engine: Engine, pictures: Sequence[Path]) -> np.ndarray:
        """The root mean square difference from the full model on some of them, in 8-bit levels."""

        def distance(picture: np.ndarray) -> np.ndarray:
            step = 1 + picture[..., 0].size // _COMPARED_PIXELS
            raw, full = (p.reshape(-1, 3)[::step] for p in (picture, engine(picture)))
            return 255 * np.sqrt(np.square(self(raw) - full).mean())

        return np.array(measured(pictures, _COMPARED, None, distance, threads=1))


def pictures_in(path: Path) -> list[Path]:
    """A photo; frames of a video; or those of a folder, less its references."""
    files = [path]
    if path.is_dir():
        files = [
            f for f in walk(path) if place_of(f"dive/{f.relative_to(path).as_posix()}").role == RAW
        ]
    photos = [file for file in files if is_photo(file)]
    pictures = photos or [frame for file in files if is_video(file) for frame in _frames(file)]
    if not pictures:
        raise UserError(f"There are no raw photos or videos in {path}.")
    return pictures


def _frames(video: Path) -> list[Path]:
    try:
        return frames_of(video, _FRAMES)
    except UserError as error:
        raise UserError(f"{video}: {error}") from error
