"""Photos and video through the command and HTTP, beside plain decoding and encoding."""

import shutil
import sys
from functools import partial
from pathlib import Path
from unittest.mock import patch

import httpx
import imagecodecs
import numpy as np
from PIL import Image

from benchmarks import plain
from benchmarks.making import FULL_HD, read_video, write_video
from benchmarks.measuring import MIXRFORMER, cost, header, medians, row, run, serving, shown
from mixrformer import Enhancer
from mixrformer.enhancing.video import enhance_video
from mixrformer.pictures.levels import from_unit, resize, to_unit
from mixrformer.pictures.metadata import Changes


def commands(model: Path, photo: Path, video: Path, copies: int, scratch: Path) -> None:
    out = scratch / "out"

    def fresh(*command: object) -> None:
        shutil.rmtree(out, ignore_errors=True)
        run(*command)

    def folder(name: str, file: Path, count: int) -> Path:
        (scratch / name).mkdir()
        for number in range(count):
            shutil.copyfile(file, scratch / name / f"{number}{file.suffix}")
        return scratch / name

    with Image.open(photo) as image:
        megapixels = round(image.width * image.height / 1e6)
        image.save(scratch / "a.tif")
        image.save(
            scratch / "adobe.jpg", quality=90, icc_profile=imagecodecs.cms_profile("adobergb")
        )
        image.reduce(2).save(scratch / "a.png", compress_level=1)
        image.resize((640, 480)).save(scratch / "small.jpg")
    clip = write_video(scratch / "clip.mp4", (resize(f, FULL_HD) for f in read_video(video)))

    header("Whole command on", "Ours", "Decode and encode", "Ratio", "Our peak memory")
    for name, given in [
        (f"{copies} JPEGs of {megapixels} megapixels", folder("jpeg", photo, copies)),
        (
            f"{copies // 2} of them in Adobe RGB",
            folder("adobe", scratch / "adobe.jpg", copies // 2),
        ),
        (f"{copies // 2} of them as TIFF", folder("tiff", scratch / "a.tif", copies // 2)),
        ("8 of them as PNG, at half size", folder("png", scratch / "a.png", 8)),
        ("1000 JPEGs of 640x480", folder("small", scratch / "small.jpg", 1000)),
        ("1080p video", clip),
    ]:
        enhance = MIXRFORMER, "enhance", given, "-o", out, "--model", model
        floor = sys.executable, "-m", "benchmarks.plain", given, out
        _, memory = cost(*enhance)
        ours, least = medians(
            partial(fresh, *enhance), partial(fresh, *floor), rounds=2, warm=False
        )
        row(name, shown(ours), shown(least), f"{ours / least:.2f}", f"{memory:.2f} GB")
        shutil.rmtree(out)

    one = MIXRFORMER, "enhance", scratch / "small.jpg", "-o", out, "--model", model
    starts = one, (MIXRFORMER, "--help"), (sys.executable, "-c", "import torch")
    *ours_both, torch_import = medians(*(partial(fresh, *start) for start in starts), rounds=7)
    print()
    header("Start", "Ours", "`import torch`", "Ratio")
    for name, time in zip(("One small photo", "`--help`"), ours_both, strict=True):
        row(name, shown(time), shown(torch_import), f"{time / torch_import:.2f}")


def http(model: Path, photo: Path, scratch: Path) -> None:
    (scratch / "posted").mkdir()
    Image.open(photo).resize(FULL_HD[::-1]).save(scratch / "hd.jpg", quality=90)
    header("HTTP request with", "Ours", "Decode and encode", "Ratio")
    with serving("serve", "--model", model) as (url, _), httpx.Client(base_url=url) as client:
        for name, file in (("a 1080p JPEG", scratch / "hd.jpg"), ("the large JPEG", photo)):
            post = partial(client.post, "/enhance", content=file.read_bytes())
            post().raise_for_status()
            ours, floor = medians(post, partial(plain.photo, file, scratch / "posted"), rounds=7)
            row(name, shown(ours), shown(floor), f"{ours / floor:.2f}")


def flicker(model: Path, still: np.ndarray, scratch: Path) -> None:
    rng, enhancer = np.random.default_rng(0), Enhancer.load(model)
    noisy = (from_unit(to_unit(still) + rng.normal(0, 0.02, still.shape), "u1") for _ in range(90))
    clip = write_video(scratch / "still.mp4", noisy)
    fixed = enhancer.field(enhancer.working_copy(still))

    def measured() -> float:
        enhance_video(clip, scratch / "steady.mp4", enhancer, Changes())
        means = [frame.mean((0, 1)) for frame in read_video(scratch / "steady.mp4")]
        return float(np.abs(np.diff(means, axis=0)).mean())

    ours = measured()
    with patch("mixrformer.enhancing.steadying.SteadyField.__call__", lambda *_: fixed):
        floor = measured()
    header("Flicker, in levels a frame", "Ours", "One fixed correction", "Ratio")
    row("A still scene with noise", f"{ours:.4f}", f"{floor:.4f}", f"{ours / floor:.2f}")
