"""Pairs decoded once, and kept small in memory."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mixrformer import events
from mixrformer.parallel import in_parallel
from mixrformer.pictures.levels import to_uint8
from mixrformer.pictures.reading import read_picture

_SIDE = 256
_MEMORY = 1_500_000_000  # Bytes. Beyond 3,800 pairs the side shrinks to stay within it.


def stored_side(pairs: int) -> int:
    return min(_SIDE, math.isqrt(_MEMORY // (6 * pairs)) // 16 * 16)


def load_pairs(files: Sequence[tuple[Path, Path]], side: int, threads: int) -> Tensor:
    """(N, side, side, 6) uint8: the raw picture's RGB, then the reference's."""
    pairs = np.empty((len(files), side, side, 6), np.uint8)

    def load(i: int) -> None:
        pairs[i] = np.dstack([to_uint8(read_picture(path, (side, side))) for path in files[i]])

    for _ in events.progress(
        in_parallel(load, range(len(files)), threads), "Loading pairs", len(files)
    ):
        pass
    return torch.from_numpy(pairs)
