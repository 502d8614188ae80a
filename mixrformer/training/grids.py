"""The form in which training holds a pair: a grid of pixels, with both pictures in its channels."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from mixrformer.model.picture_model import PictureModel, working_copy

CHANNELS = 10


def channels(grids: Tensor) -> list[Tensor]:
    """Grids -> (B, C, side, side) float32 of four things.

    They are: the raw picture's pixels, the reference's, the raw picture shrunk smoothly, and
    each pixel's weight, which is 0 where the reference has nothing to teach.
    """
    planes = grids.permute(0, 3, 1, 2).to(torch.float32, memory_format=torch.contiguous_format)
    return list(planes.split(3, 1))


@torch.no_grad()
def with_results(model: PictureModel, grids: Tensor) -> Tensor:
    """Grids that have the model's results in place of the raw pictures."""
    assert model.side
    results = grids.clone()
    for grid in results.split(1):
        raw, _, smooth, _ = channels(grid)
        small = working_copy(smooth, model.side)
        for place, pixels in ((slice(0, 3), raw), (slice(6, 9), smooth)):
            grid[..., place] = model.clamped(model(pixels, small)).permute(0, 2, 3, 1)
    return results


def grids_of(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> Tensor:
    """Grids from square uint8 pictures, raw and reference, that are small and aligned already."""
    stacked = [np.dstack([raw, graded, raw, np.full(raw.shape[:2], 255)]) for raw, graded in pairs]
    return (torch.from_numpy(np.stack(stacked)) / 255).half()
