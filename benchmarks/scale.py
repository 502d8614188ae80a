"""How time and memory grow, from the usual size to ten times that."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image

from benchmarks.making import FULL_HD, add_dive, new_workspace, write_video
from benchmarks.measuring import MIXRFORMER, cost, header, row, run, shown
from mixrformer.data.demo.reef import simulate_pair
from tests.oversized import capped, oversized

Costs = Iterator[tuple[str, tuple[float, float]]]
_TESTS = 50
app = typer.Typer()


def archive(scratch: Path, times: int) -> Costs:
    root, pairs = new_workspace(scratch, steps=20), 2500 * times
    add_dive(root / "data/archive", range(pairs), (256, 256))
    (root / "data/archive/test.txt").write_text("\n".join(map(str, range(_TESTS))))
    for stage in ("ingest", "pair", "validate", "train"):
        yield f"`{stage}`: 5,000 pictures", cost(MIXRFORMER, "stage", stage, cwd=root)


def mosaic(scratch: Path, times: int) -> Costs:
    side = round((20e6 * times) ** 0.5)
    image = Image.fromarray(_reef()).resize((side, side), Image.BILINEAR)
    for name in ("JPEG", "TIFF"):
        image.save(file := scratch / f"mosaic.{name.lower()}")
        yield f"`enhance`: a {name} of 20 megapixels", _enhancing(file)


def video(scratch: Path, times: int) -> Costs:
    reef, count = _reef(), 6 * 60 * 30 * times
    panning = (reef[100:172, abs(i % 400 - 200) :][:, :128].copy() for i in range(count))
    yield "`enhance`: 6 minutes of video", _enhancing(write_video(scratch / "pan.mp4", panning))


def _reef() -> np.ndarray:
    return simulate_pair(np.random.default_rng(0), 400)[0]


def _enhancing(file: Path) -> tuple[float, float]:
    return cost(MIXRFORMER, "enhance", file, "-o", file.with_name("out"), "--model", "starter")


@app.command()
def tenfold(only: Annotated[str, typer.Option(help="archive, mosaic or video.")] = "") -> None:
    """Each job at its usual size, and at ten times that."""
    header("Job", "Time", "Tenfold", "Ratio", "Peak memory", "Tenfold")
    for job in (job for job in (archive, mosaic, video) if only in ("", job.__name__)):
        with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
            usual, large = dict(job(Path(one), 1)), dict(job(Path(other), 10))
        for name in usual:
            times, peaks = zip(usual[name], large[name], strict=True)
            ratio = f"{times[1] / times[0]:.1f}"
            row(name, *map(shown, times), ratio, *(f"{peak:.2f} GB" for peak in peaks))


@app.command()
def refusals() -> None:
    """Files past each limit, with 1 GB of memory at most."""
    header("File", "Refused in", "Peak memory")
    with tempfile.TemporaryDirectory() as scratch:
        for file in oversized(Path(scratch)):
            command = MIXRFORMER, "enhance", file, "-o", Path(scratch, "out")
            seconds, peak = cost(*capped(*command), status=1)
            row(file.name, shown(seconds), f"{peak:.2f} GB")


@app.command()
def addition(pictures: int = 10_000, added: int = 100) -> None:
    """Time `dvc repro validate`, which is all that comes before training."""
    with tempfile.TemporaryDirectory() as scratch:
        root = new_workspace(Path(scratch))

        def timed(stage: str) -> float:
            return cost("dvc", "repro", stage, cwd=root)[0]

        add_dive(root / "data/archive", range(pictures // 2), FULL_HD)
        first, rest = timed("ingest"), timed("validate")
        add_dive(root / "data/new", range(pictures, pictures + added // 2), FULL_HD)
        later = timed("validate")
    header(
        "First ingest", "Then pair and validate", f"All three with {added} more", "Of the ingest"
    )
    row(shown(first), shown(rest), shown(later), f"{later / first:.2f}")


@app.command()
def footprint(pairs: int = 100) -> None:
    """What a new workspace takes on disk after a run, beside its dive of 27-megapixel JPEGs."""

    def size(folder: Path) -> int:
        return sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir())

    with tempfile.TemporaryDirectory() as scratch:
        root = new_workspace(Path(scratch), steps=40)
        add_dive(root / "data/reef", range(pairs), (4872, 5568))
        run(MIXRFORMER, "run", cwd=root)
        dives, results = size(root / "data"), size(root / "enhanced")
        rest = size(root) - dives - results
    header("Dives", "Results", "All else", "Without results, over the dives")
    row(*(f"{part / 1e6:.0f} MB" for part in (dives, results, rest)), f"{1 + rest / dives:.3f}")


if __name__ == "__main__":
    app()
