"""Finding what a person did to one spot of a photo: a brush, a healed blemish, a watermark."""

import torch
import torch.nn.functional as F
from torch import Tensor

from mixrformer.model.picture_model import PictureModel, working_copy
from mixrformer.training.grids import channels

_CELL = 4  # Pixels of a grid.
_TIMES_THE_MEDIAN, _LEAST = 6, 12 / 255  # A cell's error passes both where it was edited.
_AT_ONCE = 8


@torch.no_grad()
def ignore_local_edits(grids: Tensor, look: PictureModel) -> None:
    """Set the weight to 0 around cells that the look, which fits the rest, is far from."""
    assert look.side
    for chunk in grids.split(_AT_ONCE):
        raw, reference, smooth, weight = channels(chunk)
        errors = (reference - look.clamped(look(raw, working_copy(smooth, look.side)))) * weight
        cells = F.avg_pool2d(errors.abs().amax(1, keepdim=True), _CELL)
        shared = cells.where(F.avg_pool2d(weight, _CELL) == 1, torch.nan)
        limits = (_TIMES_THE_MEDIAN * shared.flatten(1).nanmedian(1).values).clamp(min=_LEAST)
        edited = F.max_pool2d((cells > limits.view(-1, 1, 1, 1)).float(), 3, 1, 1)
        chunk[..., -1] *= 1 - F.interpolate(edited, scale_factor=_CELL)[:, 0]
