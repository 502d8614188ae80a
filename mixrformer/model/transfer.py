"""Colour transfer: carry what the network did to a small copy over to the full picture.

A field is (B, 12, G, G): a grid of 3x4 affine colour maps, row by row. With a tone curve, a
thirteenth channel is its lift: how many times brighter it makes the shadows. Not in the paper.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

GRID = 16
_BLUR = 1.0  # In grid cells.
_LOCAL_RIDGE = 1e-3  # Pulls each local map toward the global one.
_GLOBAL_RIDGE = 1e-4  # Pulls the global map toward the identity.


def _moments(before: Tensor, after: Tensor) -> Tensor:
    """(B, 24, H, W): per pixel, the values and products that a least-squares fit averages."""
    both = torch.cat([before, after - before], 1)
    return torch.cat([both, (before[:, :, None] * both[:, None]).flatten(1, 2)], 1)


def _solve(moments: Tensor, ridge: float, prior: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Ridge regression of the change in colour on the colour, in each of N cells.

    (B, 24, N) -> slopes (B, 3 in, 3 out, N) and offsets (B, 3 out, N).
    """
    mean = moments[:, :6]
    system = moments[:, 6:].reshape(-1, 3, 6, moments.shape[2]) - mean[:, :3, None] * mean[:, None]
    eye = torch.eye(3, 6, device=moments.device)[None, :, :, None]
    system = system + ridge * (eye if prior is None else eye + F.pad(prior, (0, 0, 3, 0)))
    for k in range(3):  # Gauss-Jordan: stable on a positive definite system, and ONNX has no solve.
        row = system[:, k : k + 1]
        pivot = row / row[:, :, k : k + 1]
        system = system - (system[:, :, k : k + 1] - eye[:, :, k : k + 1]) * pivot
    slopes = system[:, :, 3:]
    return slopes, mean[:, 3:] - (slopes * mean[:, :3, None]).sum(1)


def _maps(slopes: Tensor, offsets: Tensor) -> Tensor:
    """(B, 12, N): the affine maps that add the fitted change to the colour."""
    eye = torch.eye(3, device=slopes.device)[None, :, :, None]
    return torch.cat([slopes.transpose(1, 2) + eye, offsets[:, :, None]], 2).flatten(1, 2)


def fit_global(before: Tensor, after: Tensor) -> Tensor:
    """The one map, as a 1x1 field, that best takes all of `before` to `after`."""
    moments = _moments(before, after).mean((0, 2, 3))[None, :, None]
    return _maps(*_solve(moments, _GLOBAL_RIDGE))[..., None]


def blur_matrix(cells: int, sigma: float) -> Tensor:
    """A row of cells times this matrix is that row with a Gaussian blur."""
    distance = torch.arange(cells)[:, None] - torch.arange(cells)
    blur = (-0.5 * (distance / sigma) ** 2).softmax(0)
    # Far weights would be denormal numbers, which processors multiply very slowly.
    return blur * (blur > 1e-6)


class FieldFit(nn.Module):
    """A guided filter: two (B, 3, S, S) pictures -> the smooth field from one to the other."""

    blur: Tensor

    def __init__(self, side: int) -> None:
        super().__init__()
        self.cell = side // GRID
        self.register_buffer("blur", blur_matrix(GRID, _BLUR), persistent=False)

    def forward(self, before: Tensor, after: Tensor) -> Tensor:
        """A fourth channel of `after` is the logarithm of a lift."""
        maps = self._fitted(before, after[:, :3])
        if after.shape[1] == 3:
            return maps
        return torch.cat([maps, self._smooth(F.avg_pool2d(after[:, 3:], self.cell)).exp()], 1)

    def _fitted(self, before: Tensor, after: Tensor) -> Tensor:
        cells = F.avg_pool2d(_moments(before, after), self.cell)
        overall, _ = _solve(cells.flatten(2).mean(2, keepdim=True), _GLOBAL_RIDGE)
        maps = _maps(*_solve(self._smooth(cells).flatten(2), _LOCAL_RIDGE, overall))
        return self._smooth(maps.reshape(-1, 12, GRID, GRID))

    def _smooth(self, cells: Tensor) -> Tensor:
        return self.blur.t() @ cells @ self.blur


def apply_maps(maps: Tensor, picture: Tensor) -> Tensor:
    """Map each pixel of (B, 3, H, W) by its own map in (B, 12, H, W). Not clamped."""
    red, green, blue, offset = maps.reshape(-1, 3, 4, *picture.shape[2:]).unbind(2)
    return red * picture[:, :1] + green * picture[:, 1:2] + blue * picture[:, 2:] + offset


def lifted(picture: Tensor, lift: Tensor) -> Tensor:
    """The tone curve: it scales shadows by `lift`, and brighter colours by less and less.

    A colour's channels are scaled alike, so its hue is kept, and none is taken past white.
    """
    brightest = picture.amax(1, keepdim=True).clamp(0, 1)
    return picture * (lift / (1 + (lift - 1) * brightest))
