"""Enhancing in torch: on a GPU, and for networks that run at native size."""

import math
import threading
from collections.abc import Iterator
from itertools import product

import numpy as np
import torch
from torch import Tensor

from mixrformer.model.architecture import Architecture
from mixrformer.model.devices import choose_device
from mixrformer.model.picture_model import PictureModel
from mixrformer.model.stored import StoredModel
from mixrformer.pictures.levels import white

TILE = 1280  # With its margins a tile needs under 2 GB at the paper recipe's width.


class TorchRunner:
    def __init__(self, stored: StoredModel, device: str) -> None:
        self.arch, self.device = stored.arch, choose_device(device)
        self.model = PictureModel.of(stored).to(self.device)
        self._lock = threading.Lock()  # One picture at a time: torch uses all cores on it.

    def __call__(self, picture: np.ndarray, strength: float) -> np.ndarray | None:
        """The enhanced (H, W, 3) picture, or None if the model's output is not finite."""
        out = np.empty(picture.shape, picture.dtype)
        top = white(picture.dtype)
        spans = (self._spans(length) for length in picture.shape[:2])
        # TF32 convolutions would move pixels by more than a level from the CPU's.
        exact = torch.backends.cudnn.flags(enabled=True, allow_tf32=False)
        with self._lock, torch.inference_mode(), exact:
            for (rows, inner_rows), (columns, inner_columns) in product(*spans):
                tile = self._on_device(picture[rows, columns]) / top
                result = self.model(tile, strength=strength)[0, :, inner_rows, inner_columns]
                if not result.isfinite().all():
                    return None
                result = result.clamp(0, 1).permute(1, 2, 0) * top
                result = result.round() if picture.dtype.kind == "u" else result
                result = result.byte() if picture.dtype == np.uint8 else result
                out[rows, columns][inner_rows, inner_columns] = result.contiguous().cpu().numpy()
        return out

    def _on_device(self, pixels: np.ndarray) -> Tensor:
        sent = np.array(pixels, np.uint8 if pixels.dtype == np.uint8 else np.float32, order="C")
        return torch.from_numpy(sent).to(self.device).permute(2, 0, 1)[None].float()

    def _spans(self, length: int) -> Iterator[tuple[slice, slice]]:
        """Along one axis: each tile with its margins, and the part of that which is kept."""
        period, margin = _reach(self.arch)
        step = math.ceil(TILE / period) * period
        if self.arch.working_size or length <= step + 2 * margin:
            step = length
        for start in range(0, length, step):
            first = max(0, start - margin)
            yield slice(first, start + step + margin), slice(start - first, start - first + step)


def _reach(arch: Architecture) -> tuple[int, int]:
    """In pixels: the period of the window grids, and how far a cut along them is felt.

    Tiles cut on that period with this margin give exactly the whole picture's result.
    """
    window = max(arch.window)
    scales = [*range(arch.levels), arch.levels, arch.levels, *reversed(range(arch.levels))]
    felt = 2  # The first convolution's one token.
    for block, level in enumerate(scales):
        token = 2 ** (level + 1)
        tokens = math.ceil(felt / token) + 1  # A coarse skip's depthwise convolution.
        offset = window // 2 if arch.shift and block % 2 else 0
        attended = math.ceil((tokens - offset) / window) * window + offset
        felt = (attended + 2) * token
    period = window * 2 ** (arch.levels + 1)
    return period, math.ceil((felt + 2) / period) * period
