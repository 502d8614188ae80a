"""The orthonormal Haar transform and its inverse."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

# Rows are LL, HL, LH, HH; columns are the cell's a, b (top) and c, d (bottom).
_HAAR = [[1, 1, 1, 1], [-1, 1, -1, 1], [-1, -1, 1, 1], [1, -1, -1, 1]]


class _Haar(nn.Module):
    matrix: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        matrix = torch.block_diag(*[torch.tensor(_HAAR) / 2] * channels)
        self.register_buffer("matrix", matrix[:, :, None, None], persistent=False)


class DWT(_Haar):
    """(B, C, H, W) -> (B, 4C, H/2, W/2), with LL, HL, LH, HH of each channel in turn."""

    def forward(self, x: Tensor) -> Tensor:
        return F.conv2d(F.pixel_unshuffle(x, 2), self.matrix)


class IWT(_Haar):
    """(B, 4C, H, W) -> (B, C, 2H, 2W): the transpose of the DWT, and so its inverse."""

    def forward(self, bands: Tensor) -> Tensor:
        return F.pixel_shuffle(F.conv2d(bands, self.matrix.transpose(0, 1)), 2)
