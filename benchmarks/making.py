"""Generated inputs: workspaces, dives and videos."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image

from benchmarks.measuring import MIXRFORMER, run
from mixrformer.parallel import cores, in_parallel
from tests.workspaces import set_params

FULL_HD = (1080, 1920)


def new_workspace(root: Path, **train: object) -> Path:
    run(MIXRFORMER, "init", root)
    set_params(root, train=train)
    return root


def add_dive(dive: Path, numbers: range, size: tuple[int, int]) -> None:
    """Different scenes of `size` (height, width), with the grain and file size of real photos."""
    grain = np.random.default_rng(0).normal(128, 30, (*size, 3)).clip(0, 255)
    texture = Image.fromarray(grain.astype(np.uint8))
    water = Image.new("RGB", texture.size, (10, 130, 150))
    for role in ("raw", "reference"):
        (dive / role).mkdir(parents=True)

    def write(number: int) -> None:
        blotches = np.random.default_rng(number).integers(256, size=(18, 24, 3), dtype=np.uint8)
        scene = Image.fromarray(blotches).resize(texture.size, Image.BILINEAR)
        clear = Image.blend(scene, texture, 0.2)
        for role, image in (("raw", Image.blend(clear, water, 0.5)), ("reference", clear)):
            image.save(dive / role / f"{number}.jpg", quality=92)

    for _ in in_parallel(write, numbers, cores()):
        pass


def write_video(path: Path, frames: Iterable[np.ndarray]) -> Path:
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", 30, {"crf": "16", "preset": "ultrafast"})
        for number, frame in enumerate(frames):
            if not number:
                stream.codec_context.height, stream.codec_context.width = frame.shape[:2]
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
        file.mux(stream.encode(None))
    return path


def read_video(path: Path) -> Iterator[np.ndarray]:
    with av.open(path) as file:
        yield from (frame.to_ndarray(format="rgb24") for frame in file.decode(video=0))
