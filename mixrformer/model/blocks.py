"""The paper's blocks. All take and give (B, C, H, W) unless they say otherwise."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mixrformer.model.architecture import Architecture
from mixrformer.model.attention import RectangleAttention


def depthwise(dim: int) -> nn.Conv2d:
    return nn.Conv2d(dim, dim, 3, padding=1, groups=dim)


class ConvBlock(nn.Module):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(dim, dim, 3, padding=1)
        self.second = nn.Conv2d(dim, dim, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(F.relu(self.first(x)))


class ConvGLU(nn.Module):
    """W2(GELU(DWConv(Wg x)) * Wv x), on (B, H, W, C) (TransNeXt, CVPR 2024)."""

    def __init__(self, dim: int, hidden: int) -> None:
        super().__init__()
        self.gate = nn.Linear(dim, hidden)
        self.value = nn.Linear(dim, hidden)
        self.depthwise = depthwise(hidden)
        self.out = nn.Linear(hidden, dim)

    def forward(self, x: Tensor) -> Tensor:
        gate = self.depthwise(self.gate(x).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return self.out(F.gelu(gate) * self.value(x))


class RGLUWinBlock(nn.Module):
    """A pre-norm Transformer block of rectangle-window attention and ConvGLU."""

    def __init__(self, dim: int, arch: Architecture, shift: bool) -> None:
        super().__init__()
        num_heads = 2 * max(1, dim // (2 * arch.head_dim))
        hidden = round(dim * arch.expansion)
        self.attention_norm = nn.LayerNorm(dim)
        self.attention = RectangleAttention(dim, num_heads, arch.window, shift)
        self.feed_forward_norm = nn.LayerNorm(dim)
        self.feed_forward: nn.Module = (
            ConvGLU(dim, hidden)
            if arch.conv_glu
            else nn.Sequential(nn.Linear(dim, hidden), nn.GELU(), nn.Linear(hidden, dim))
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x.permute(0, 2, 3, 1)
        x = x + self.attention(self.attention_norm(x))
        x = x + self.feed_forward(self.feed_forward_norm(x))
        return x.permute(0, 3, 1, 2)


class DFCB(nn.Module):
    """The dual-branch feature capture block: one input, two branches, merged by a 1x1 conv."""

    def __init__(self, dim: int, arch: Architecture, shift: bool) -> None:
        super().__init__()
        self.branches = nn.ModuleList()
        if arch.conv_branch:
            self.branches.append(ConvBlock(dim))
        if arch.attention_branch:
            self.branches.append(RGLUWinBlock(dim, arch, shift and arch.shift))
        self.merge = nn.Conv2d(len(self.branches) * dim, dim, 1)
        with torch.no_grad():  # Start as the branches' mean, so that a deep stack passes its input.
            mean = torch.eye(dim).repeat(1, len(self.branches)) / len(self.branches)
            self.merge.weight.copy_(mean[:, :, None, None])

    def forward(self, x: Tensor) -> Tensor:
        return self.merge(torch.cat([branch(x) for branch in self.branches], 1))


class CoarseSkip(nn.Module):
    """Carries the input's features one level down, and joins them to that level's."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.carry = nn.Sequential(nn.AvgPool2d(2), nn.Conv2d(dim, 2 * dim, 1), depthwise(2 * dim))
        self.join = nn.Conv2d(4 * dim, 2 * dim, 1)

    def forward(self, x: Tensor, coarse: Tensor) -> tuple[Tensor, Tensor]:
        coarse = self.carry(coarse)
        return self.join(torch.cat([x, coarse], 1)), coarse
