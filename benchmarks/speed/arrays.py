"""`Enhancer` on arrays, beside a peer."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import torch

from benchmarks.making import FULL_HD
from benchmarks.measuring import header, medians, row, shown
from mixrformer import Enhancer
from mixrformer.enhancing.pixels import Grid, apply_field, in_strips
from mixrformer.model.export import to_onnx
from mixrformer.model.network import MixRformer
from mixrformer.model.transfer import FieldFit
from mixrformer.parallel import cores
from mixrformer.pictures.levels import from_unit, resize, to_unit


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
    turns = [lambda rival=rival: deque(map(*rival, strict=False), maxlen=0) for rival in rivals]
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
        grid = Grid.over(field[0].permute(1, 2, 0).numpy(), frame.shape)
        in_strips(
            lambda rows: apply_field(grid.part(rows), frame[rows], out[rows]), frame.shape, cores()
        )
        return out

    sized = [resize(frame, FULL_HD) for frame in frames]
    batches = [as_batch(frame) for frame in sized[:2]]
    bare = replace(enhancer.model.arch, working_size=None, statistics=False, tone_curve=False)
    native = session(to_onnx(MixRformer(bare), torch.from_numpy(batches[0]), "x", "y"), cores())
    torch.set_num_threads(1)
    *others, theirs = per_frame([(native, batches), (peer_with_transfer, sized), (peer, batches)])
    names = "our network at native size", "the peer through our transfer"
    for name, time in zip(names, others, strict=True):
        row(f"1920x1080, {name}", shown(time), shown(theirs), f"{theirs / time:.1f}")
