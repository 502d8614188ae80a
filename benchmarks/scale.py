"""The pipeline on a large archive: the first pass, a small addition, and training's memory."""

import os
import tempfile
import time
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image

from benchmarks.measuring import MIXRFORMER, header, new_workspace, peak_gigabytes, row, run, shown
from mixrformer.parallel import cores, in_parallel

DVC = MIXRFORMER.with_name("dvc")


def add_dive(dive: Path, numbers: range, size: tuple[int, int]) -> None:
    """Different scenes, with the grain and so the file size of real photos."""
    grain = np.random.default_rng(0).normal(128, 30, (*size[::-1], 3)).clip(0, 255)
    texture = Image.fromarray(grain.astype(np.uint8))
    for role in ("raw", "reference"):
        (dive / role).mkdir(parents=True)

    def write(number: int) -> None:
        blotches = np.random.default_rng(number).integers(256, size=(18, 24, 3), dtype=np.uint8)
        clear = Image.blend(Image.fromarray(blotches).resize(size, Image.BILINEAR), texture, 0.2)
        murky = Image.blend(clear, Image.new("RGB", size, (10, 130, 150)), 0.5)
        for role, image in (("raw", murky), ("reference", clear)):
            image.save(dive / role / f"{number}.jpg", quality=92)

    for _ in in_parallel(write, numbers, cores()):
        pass


app = typer.Typer()


@app.command()
def addition(pictures: int = 10_000, added: int = 100, width: int = 1920) -> None:
    """Time `dvc repro validate`, which is all that comes before training."""
    size = width, width * 9 // 16
    with tempfile.TemporaryDirectory() as scratch:
        root = new_workspace(Path(scratch))
        path = f"{MIXRFORMER.parent}{os.pathsep}{os.environ['PATH']}"

        def timed(stage: str) -> float:
            start = time.perf_counter()
            run(DVC, "repro", stage, cwd=root, PATH=path)
            return time.perf_counter() - start

        add_dive(root / "data/archive", range(pictures // 2), size)
        first, rest = timed("ingest"), timed("validate")
        add_dive(root / "data/new", range(pictures, pictures + added // 2), size)
        later = timed("validate")
    header(
        "First ingest", "Then pair and validate", f"All three with {added} more", "Of the ingest"
    )
    row(shown(first), shown(rest), shown(later), f"{later / first:.2f}")


@app.command()
def memory(
    pairs: Annotated[int, typer.Option(help="For training and validation.")] = 20_000,
) -> None:
    """The peak memory of each stage."""
    with tempfile.TemporaryDirectory() as scratch:
        root = new_workspace(Path(scratch), steps=20)
        add_dive(root / "data/archive", range(pairs + 50), (256, 256))
        (root / "data/archive/test.txt").write_text("\n".join(map(str, range(50))))
        header("Stage", "Time", "Peak memory")
        for stage in ("ingest", "pair", "validate", "train"):
            start = time.perf_counter()
            peak = peak_gigabytes(MIXRFORMER, "stage", stage, cwd=root)
            row(stage, shown(time.perf_counter() - start), f"{peak:.2f} GB")


if __name__ == "__main__":
    app()
