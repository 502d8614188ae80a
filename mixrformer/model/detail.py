"""The detail stage: denoising and sharpening by wavelet bands, at native scale. Not in the paper.

The paper's Haar transform halves the picture, so its result depends on where a pixel lies. This
is its undecimated kin, à trous, which treats all pixels alike.
"""

from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mixrformer.model.architecture import BANDS, FAINT, OPPONENTS, TEXTURED

TERMS = BANDS * (2 + len(FAINT) + len(TEXTURED))
TO_OPPONENTS = torch.tensor(OPPONENTS)
FROM_OPPONENTS = TO_OPPONENTS.inverse()


class Detail(nn.Module):
    """(B, 3, H, W) -> the same, not clamped. It starts as the identity."""

    def __init__(self) -> None:
        super().__init__()
        self.gains = nn.Parameter(torch.zeros(TERMS, 3), requires_grad=False)

    def forward(self, picture: Tensor, strength: float = 1) -> Tensor:
        change = torch.zeros_like(picture)
        for gain, term in zip(self.gains, terms(picture), strict=True):
            change = change + gain[:, None, None] * term
        return picture + strength * mixed(change, FROM_OPPONENTS)


def terms(picture: Tensor) -> Iterator[Tensor]:
    """What the stage may add, each (B, 3, H, W) of luma and two colour differences.

    For each band, from fine to coarse: all of it, its faint parts, which are mostly noise, its
    parts in textured places, which editors spare and sharpen, and its part in bright places.
    """
    smooth = mixed(picture, TO_OPPONENTS)
    brightness = _blurred(smooth[:, :1], 1)
    texture = _blurred(_blurred((smooth[:, :1] - brightness).abs(), 1), 2).square()
    places = [*(texture / (texture + level**2) for level in TEXTURED), brightness]
    for step in (2**i for i in range(BANDS)):
        smoother = _blurred(smooth, step)
        band, smooth = smooth - smoother, smoother
        yield band
        yield from (band.clamp(-level, level) for level in FAINT)
        yield from (band * place for place in places)


def _blurred(planes: Tensor, step: int) -> Tensor:
    """By the weights 1, 2, 1 along each axis, `step` pixels apart."""
    x = F.pad(planes, (step,) * 4, mode="replicate")
    x = x[:, :, : -2 * step] + 2 * x[:, :, step:-step] + x[:, :, 2 * step :]
    return (x[..., : -2 * step] + 2 * x[..., step:-step] + x[..., 2 * step :]) / 16


def mixed(picture: Tensor, matrix: Tensor) -> Tensor:
    return F.conv2d(picture, matrix.to(picture.device)[:, :, None, None])
