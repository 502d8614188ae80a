"""Small dives in several waters, graded by RawTherapee, for `benchmarks.ruin` and `.doubt`.

    python -m benchmarks.waters DATA OUT PROFILE.pp3...

OUT gets <profile>/<water>/{raw,reference}. DATA holds the folders that `_WATERS` names.
"""

from itertools import product
from pathlib import Path

import typer
from PIL import Image

from benchmarks.grading import grade, new_dive, tiles

_WATERS = {
    "transect": "survey/transect/*",
    "ruie": "ruie/*/*",
    "oceandark": "oceandark/*",
    "euvp": "euvp-dark/trainA/*",
    "ufo": "ufo-120/lrd/*",
}
_FRAMES, _SIDE = 200, 192
_CUT_UP = {"transect": (0, 0.33, 0.67, 1), "oceandark": (0, 1)}  # These have too few photos.


def frames_of(data: Path, water: str) -> dict[str, Image.Image]:
    """In the order of their names, which keeps the tiles of one photo together."""
    frames = {}
    for photo in sorted(data.glob(_WATERS[water]))[:_FRAMES]:
        if across := _CUT_UP.get(water):
            half = tuple(side // 2 for side in Image.open(photo).size)
            frames |= tiles(photo, half, list(product(across, (0, 1))))
        else:
            frames[photo.stem] = Image.open(photo).convert("RGB")
    for frame in frames.values():
        frame.thumbnail((_SIDE, _SIDE))
    return frames


def main(data: Path, out: Path, profiles: list[Path]) -> None:
    waters = {water: frames_of(data, water) for water in _WATERS}
    for profile, (water, frames) in product(profiles, waters.items()):
        grade(new_dive(out / profile.stem / water, frames), [profile], lambda _raw: "")


if __name__ == "__main__":
    typer.run(main)
