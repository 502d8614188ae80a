"""Enhancing speed through each interface, beside a peer and plain decoding and encoding."""

import itertools
import shutil
import socket
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated
from unittest.mock import patch

import av
import httpx
import imagecodecs
import numpy as np
import onnxruntime
import torch
import typer
from PIL import Image

from benchmarks import plain
from benchmarks.measuring import MIXRFORMER, header, medians, peak_gigabytes, row, run, shown
from mixrformer import Enhancer
from mixrformer.enhancing.pixels import apply_field
from mixrformer.enhancing.video import enhance_video
from mixrformer.model.architecture import Architecture
from mixrformer.model.export import to_onnx
from mixrformer.model.network import MixRformer
from mixrformer.model.transfer import FieldFit
from mixrformer.parallel import cores
from mixrformer.pictures.levels import from_unit, resize, to_unit
from mixrformer.pictures.photo import Changes

FULL_HD = (1080, 1920)


def session(graph: bytes | Path, threads: int) -> Callable[..., np.ndarray]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Spinning on after its turn, it would take a core from the rival that is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    loaded = onnxruntime.InferenceSession(graph, options)
    return lambda batch: loaded.run(None, {loaded.get_inputs()[0].name: batch})[0]


def as_batch(picture: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(to_unit(picture).transpose(2, 0, 1)[None])


def per_frame(rivals: list[tuple[Callable, list]], rounds: int = 3) -> list[float]:
    """Each rival goes through its own list of different frames."""
    turns = [lambda rival=rival: deque(map(*rival), maxlen=0) for rival in rivals]
    times = medians(*turns, rounds=rounds)
    return [time / len(frames) for time, (_, frames) in zip(times, rivals, strict=True)]


def arrays(enhancer: Enhancer, peer_file: Path, frames: list[np.ndarray]) -> None:
    peer = session(peer_file, cores())  # It is handed floats, and spared the conversions.
    header("`Enhancer` on", "Ours", "Peer", "Times faster")
    for size, dtype in [
        (FULL_HD, "uint8"),
        ((256, 256), "uint8"),
        ((2160, 3840), "uint8"),
        (FULL_HD, "uint16"),
        (FULL_HD, "float32"),
    ]:
        sized = [from_unit(to_unit(resize(frame, size)), dtype) for frame in frames]
        batches = [as_batch(frame) for frame in sized[: 20 if size[0] < 1000 else 2]]
        ours, theirs = per_frame([(enhancer, sized), (peer, batches)])
        row(f"{size[1]}x{size[0]} {dtype}", shown(ours), shown(theirs), f"{theirs / ours:.1f}")

    side = enhancer.model.arch.working_size or 64
    small_peer, fit = session(peer_file, 1), FieldFit(side)

    def peer_with_transfer(frame: np.ndarray) -> np.ndarray:
        small, out = enhancer.working_copy(frame)[None], np.empty_like(frame)
        field = fit(torch.from_numpy(small), torch.from_numpy(small_peer(small)))
        apply_field(field[0].permute(1, 2, 0).contiguous().numpy(), frame, out, cores())
        return out

    sized = [resize(frame, FULL_HD) for frame in frames]
    batches = [as_batch(frame) for frame in sized[:2]]
    bare = Architecture(**vars(enhancer.model.arch) | {"working_size": None, "statistics": False})
    native = session(to_onnx(MixRformer(bare), torch.from_numpy(batches[0]), "x", "y"), cores())
    torch.set_num_threads(1)
    *others, theirs = per_frame([(native, batches), (peer_with_transfer, sized), (peer, batches)])
    names = "our network at native size", "the peer through our transfer"
    for name, time in zip(names, others, strict=True):
        row(f"1920x1080, {name}", shown(time), shown(theirs), f"{theirs / time:.1f}")


def write_video(path: Path, frames: Iterator[np.ndarray]) -> Path:
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", 30, {"crf": "16", "preset": "ultrafast"})
        for number, frame in enumerate(frames):
            if not number:
                stream.height, stream.width = frame.shape[:2]
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
        file.mux(stream.encode(None))
    return path


def read_video(path: Path) -> Iterator[np.ndarray]:
    with av.open(path) as file:
        yield from (frame.to_ndarray(format="rgb24") for frame in file.decode(video=0))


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
        memory = peak_gigabytes(*enhance)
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


@contextmanager
def server(model: Path) -> Iterator[httpx.Client]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [MIXRFORMER, "serve", "--model", model, "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout
            process.stdout.readline()
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as client:
                yield client
        finally:
            process.terminate()


def http(model: Path, photo: Path, scratch: Path) -> None:
    (scratch / "posted").mkdir()
    Image.open(photo).resize(FULL_HD[::-1]).save(scratch / "hd.jpg", quality=90)
    header("HTTP request with", "Ours", "Decode and encode", "Ratio")
    with server(model) as client:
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
        enhance_video(clip, scratch / "steady.mp4", enhancer, Changes(), cores())
        means = [frame.mean((0, 1)) for frame in read_video(scratch / "steady.mp4")]
        return float(np.abs(np.diff(means, axis=0)).mean())

    ours = measured()
    with patch("mixrformer.enhancing.steadying.SteadyField.__call__", lambda *_: fixed):
        floor = measured()
    header("Flicker, in levels a frame", "Ours", "One fixed correction", "Ratio")
    row("A still scene with noise", f"{ours:.4f}", f"{floor:.4f}", f"{ours / floor:.2f}")


def main(
    model: Annotated[Path, typer.Argument(help="A model file.")],
    peer: Annotated[Path, typer.Argument(help="ONNX, from (1, 3, H, W) floats to the same.")],
    photo: Annotated[Path, typer.Argument(help="A large JPEG.")],
    video: Path,
    copies: int = 100,
    only: Annotated[str, typer.Option(help="arrays, commands, http or flicker.")] = "",
) -> None:
    frames = list(itertools.islice(read_video(video), 0, 200, 10))
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for name, measure in {
            "arrays": lambda: arrays(Enhancer.load(model), peer, frames),
            "commands": lambda: commands(model, photo, video, copies, scratch),
            "http": lambda: http(model, photo, scratch),
            "flicker": lambda: flicker(model, frames[0], scratch),
        }.items():
            if only in ("", name):
                measure()
                print()


if __name__ == "__main__":
    typer.run(main)
