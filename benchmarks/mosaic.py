"""Time and memory for a tiled GeoTIFF of gigapixels, and where GDAL finds its result.

    python -m benchmarks.mosaic PHOTO [--gigapixels 2] [--model starter]

The photo is repeated into an elliptic mosaic with a mask and overviews. It needs gdalinfo, and
about 1 GB of disk for each gigapixel.
"""

import json
import math
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

import numpy as np
import tifffile
import typer

from benchmarks.measuring import MIXRFORMER, cost, header, medians, row, run, shown
from mixrformer.parallel import cores
from mixrformer.pictures.reading import read_picture
from tests.shooting import ON_THE_MAP

_TILE, _REDUCTIONS = 512, (1, 8, 64)
_JPEG = {"compression": "jpeg", "compressionargs": {"level": 90}, "photometric": "rgb"}


def write_mosaic(path: Path, photo: np.ndarray, side: int) -> None:
    def tiles(step: int, make: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Iterator:
        for top, left in product(range(0, side // step, _TILE), repeat=2):
            yield make(*(step * (start + np.arange(_TILE)) for start in (top, left)))

    def filled(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.hypot(rows[:, None] / side - 0.5, columns / side - 0.5) < 0.55

    def colours(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        seabed = photo.take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")
        return seabed * filled(rows, columns)[..., None]

    with tifffile.TiffWriter(path, bigtiff=True) as file:
        for step in _REDUCTIONS:
            size, reduced = (side // step, side // step), int(step > 1)
            common = {"tile": (_TILE, _TILE), "metadata": None, "buffersize": 1 << 25}
            place = [] if reduced else ON_THE_MAP
            file.write(
                tiles(step, colours),
                shape=(*size, 3),
                dtype="u1",
                subfiletype=reduced,
                extratags=place,
                **_JPEG,
                **common,
            )
            file.write(
                tiles(step, filled),
                shape=size,
                dtype=bool,
                photometric="mask",
                subfiletype=4 + reduced,
                compression="zlib",
                **common,
            )


def recode(source: Path, target: Path) -> None:
    with tifffile.TiffFile(source) as file:
        page = file.pages.first
        tiles = (tile[0] for tile, *_ in page.segments(maxworkers=cores(), buffersize=1 << 22))
        settings = _JPEG | {"compressionargs": {"level": 95}, "tile": (_TILE, _TILE)}
        tifffile.imwrite(
            target,
            tiles,
            shape=page.shape,
            dtype="u1",
            bigtiff=True,
            maxworkers=cores(),
            buffersize=1 << 25,
            **settings,
        )


def as_gdal_sees(path: Path) -> dict[str, object]:
    info = json.loads(run("gdalinfo", "-json", path))
    bands = [
        (band["mask"], band["overviews"], band["colorInterpretation"]) for band in info["bands"]
    ]
    return {key: info[key] for key in ("size", "geoTransform", "coordinateSystem")} | {
        "bands": bands
    }


def main(photo: Path, gigapixels: float = 2, model: str = "starter") -> None:
    side = math.ceil(math.sqrt(gigapixels * 1e9) / 64) * 64
    with tempfile.TemporaryDirectory() as scratch:
        source, out = Path(scratch, "mosaic.tif"), Path(scratch, "out")
        write_mosaic(source, read_picture(photo), side)
        seconds, memory = cost(MIXRFORMER, "enhance", source, "-o", out, "--model", model)
        same = as_gdal_sees(source) == as_gdal_sees(out / source.name)
        (plain,) = medians(lambda: recode(source, out / source.name), rounds=1, warm=False)
    header("Pixels", "Ours", "Decode and encode", "Ratio", "Peak memory", "The same in GDAL")
    row(
        f"{side}x{side}",
        shown(seconds),
        shown(plain),
        f"{seconds / plain:.2f}",
        f"{memory:.2f} GB",
        same,
    )
    sys.exit(not same)


if __name__ == "__main__":
    typer.run(main)
