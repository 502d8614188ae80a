"""Time every command and `Enhancer`, on small and large inputs."""

import itertools
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.making import read_video
from benchmarks.speed.arrays import arrays
from benchmarks.speed.files import commands, flicker, http
from benchmarks.speed.pipeline import pipeline
from mixrformer import Enhancer


def main(
    model: Annotated[Path, typer.Argument(help="A model file.")],
    peer: Annotated[Path, typer.Argument(help="ONNX, from (1, 3, H, W) floats to the same.")],
    photo: Annotated[Path, typer.Argument(help="A large JPEG.")],
    video: Path,
    copies: int = 100,
    only: Annotated[str, typer.Option(help="arrays, commands, http, flicker or pipeline.")] = "",
) -> None:
    frames = list(itertools.islice(read_video(video), 0, 200, 10))
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for name, measure in {
            "arrays": lambda: arrays(Enhancer.load(model), peer, frames),
            "commands": lambda: commands(model, photo, video, copies, scratch),
            "http": lambda: http(model, photo, scratch),
            "flicker": lambda: flicker(model, frames[0], scratch),
            "pipeline": lambda: pipeline(scratch),
        }.items():
            if only in ("", name):
                measure()
                print()


if __name__ == "__main__":
    typer.run(main)
