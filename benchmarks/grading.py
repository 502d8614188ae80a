"""Graded dives to learn looks from, made by RawTherapee out of real survey photos.

    python -m benchmarks.grading DATA OUT PROFILE.pp3...

DATA holds survey/transect and camera/202*.JPG. OUT gets a folder for each look, with dives to
train on and a `test` dive that shares no seabed with them. It needs rawtherapee-cli.
"""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image

from benchmarks.measuring import run
from mixrformer.pictures.reading import read_photo

Settings = Callable[[Path], str]
"""What is set on one photo, over the profile."""
_TRAINING, _HELD_OUT = slice(12), slice(21, None)  # Of the transect. Nearer frames overlap.
_PROPHOTO = "[Color Management]\nOutputProfile=RTv4_Large\n"


def grade(dive: Path, profiles: Sequence[Path], settings: Settings, bits: int = 8) -> None:
    """Fill the dive's reference/ with TIFFs of its raw/."""
    (dive / "reference").mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        copies = [Path(shutil.copy(raw, scratch)) for raw in sorted((dive / "raw").iterdir())]
        for copy in copies:
            Path(f"{copy}.pp3").write_text("[General]\nRank=0\n" + settings(copy))
        given = [word for profile in profiles for word in ("-p", profile.resolve())]
        options = ["-q", "-a", "-o", dive / "reference", *given, "-s", "-t", f"-b{bits}", "-Y"]
        run("rawtherapee-cli", *options, "-c", *copies)


def tuning(chance: float) -> Settings:
    """A person's habits: lift dark photos, add contrast to flat ones, and offset a cast.

    With a `chance` of 1, they also stray by 0.15 stops, 3% of temperature and 4 of contrast.
    """

    def settings(raw: Path) -> str:
        pixels = np.asarray(Image.open(raw)) / 255
        luma, (red, _, blue) = pixels @ [0.299, 0.587, 0.114], pixels.mean((0, 1))
        stray = chance * np.random.default_rng(list(raw.name.encode())).normal(size=4)
        stops = 0.6 + np.clip(1.2 * np.log2(0.15 / np.median(luma)), -0.8, 1) + 0.15 * stray[0]
        contrast = np.clip(10 + 200 * (0.09 - luma.std()), -10, 30) + 4 * stray[1]
        temperature = 5600 * (blue / red / 0.65) ** 0.5 * np.exp(0.03 * stray[2])
        return (
            f"[Exposure]\nCompensation={stops:.3f}\nContrast={contrast:.0f}\n[White Balance]\n"
            f"Temperature={temperature:.0f}\nGreen={0.85 * np.exp(0.015 * stray[3]):.4f}\n"
        )

    return settings


def exported(settings: Settings) -> Settings:
    """Also cropped to 70-100% of each side, straightened by up to 5 degrees, and in ProPhoto."""

    def with_geometry(raw: Path) -> str:
        rng = np.random.default_rng([1, *raw.name.encode()])
        size = np.array(read_photo(raw, at_least=64).upright_size[::-1])
        kept = (size * rng.uniform(0.7, 1, 2)).astype(int)
        (width, height), (x, y) = kept, rng.integers(size - kept + 1)
        return (
            f"{settings(raw)}{_PROPHOTO}[Rotation]\nDegree={rng.uniform(-5, 5):.2f}\n"
            f"[Crop]\nEnabled=true\nFixedRatio=false\nX={x}\nY={y}\nW={width}\nH={height}\n"
            "[Common Properties for Transformations]\nAutoFill=false\n"
        )

    return with_geometry


def new_dive(dive: Path, pictures: dict[str, Image.Image | Path]) -> Path:
    (dive / "raw").mkdir(parents=True)
    for name, picture in pictures.items():
        if isinstance(picture, Path):
            shutil.copyfile(picture, dive / "raw" / picture.name)
        else:
            picture.save(dive / "raw" / f"{name}.png", compress_level=1)
    return dive


def tiles(photo: Path, size: tuple[int, int], corners: Sequence[tuple[float, float]]) -> dict:
    """`corners` are shares of the room that a tile has to move in."""
    image = Image.open(photo).convert("RGB")
    room = np.array(image.size) - size
    boxes = ((*at, *(at + size)) for at in (room * corners).astype(int))
    return {f"{photo.stem}_{i}": image.crop(box) for i, box in enumerate(boxes)}


def colour_dives(data: Path, out: Path, profile: Path, settings: Settings) -> None:
    transect = sorted((data / "survey/transect").iterdir())
    photos = {f"camera-{p.stem}": Image.open(p).reduce(4) for p in data.glob("camera/202*.JPG")}
    test = new_dive(out / "test", photos | {p.stem: p for p in transect[_HELD_OUT]})
    grade(test, [profile], settings)
    for count, raws in (5, [transect[i] for i in (0, 3, 6, 9, 11)]), (25, transect):
        dive = new_dive(out / f"exports-{count}", {raw.stem: raw for raw in raws})
        grade(dive, [profile], exported(settings), bits=16)

    half, quarters = tuple(side // 2 for side in Image.open(transect[0]).size), {}
    for photo in transect[_TRAINING]:
        quarters |= tiles(photo, half, list(product((0, 0.5, 1), repeat=2)))
    shuffled = np.random.default_rng(0).permutation(list(quarters))[:100]
    quarters = {name: quarters[name] for name in shuffled}
    grade(new_dive(out / "quarters-100", quarters), [profile], settings)
    for count in (5, 25):
        for role, kind in ("raw", "png"), ("reference", "tif"):
            (folder := out / f"quarters-{count}" / role).mkdir(parents=True)
            for name in shuffled[:count]:
                (folder / f"{name}.{kind}").hardlink_to(out / f"quarters-100/{role}/{name}.{kind}")


def detail_dives(data: Path, out: Path, profile: Path, detail: Path) -> None:
    """Tiles of each photo teach, and those of the other test. `plain` has no detail profile."""
    photos = sorted(data.glob("camera/202*.JPG"))
    tiled = [tiles(p, (1392, 1218), list(product((0.05, 0.5, 0.95), repeat=2))) for p in photos]
    for photo, own, other in zip(photos, tiled, tiled[::-1], strict=True):
        for name, pictures in ("tiles-9", own), ("test", other), ("plain", other):
            dive = new_dive(out / f"detail-from-{photo.name[:4]}" / name, pictures)
            grade(dive, [profile] if name == "plain" else [profile, detail], lambda _raw: "")


def main(
    data: Path,
    out: Path,
    profiles: list[Path],
    tuned: Annotated[bool, typer.Option(help="Add the first profile, tuned by photo.")] = False,
    detail: Annotated[Path | None, typer.Option(help="Add it with this over it.")] = None,
) -> None:
    for profile in profiles:
        colour_dives(data, out / profile.stem, profile, lambda _raw: "")
    for name, chance in (("tuned-by-content", 0), ("tuned-at-random", 1)) if tuned else ():
        colour_dives(data, out / name, profiles[0], tuning(chance))
    if detail:
        detail_dives(data, out, profiles[0], detail)


if __name__ == "__main__":
    typer.run(main)
