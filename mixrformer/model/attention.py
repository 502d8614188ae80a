"""Rectangle-window attention with axial shift and dynamic position bias (CAT, NeurIPS 2022)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_MASKED = -1e4  # Finite in half precision, and exactly zero after the softmax.
_MIN_BIAS_WIDTH = 16  # CAT's dim / 32 would make the bias a constant in a narrow network.


class DynamicPositionBias(nn.Module):
    """An MLP from the offset between two tokens of a window to one bias per head."""

    offsets: Tensor
    index: Tensor

    def __init__(self, window: tuple[int, int], dim: int, num_heads: int) -> None:
        super().__init__()
        rows, cols = window
        hidden = max(dim // 32, _MIN_BIAS_WIDTH)
        self.mlp = nn.Sequential(nn.Linear(2, hidden), nn.ReLU(), nn.Linear(hidden, num_heads))
        offsets = torch.cartesian_prod(torch.arange(1 - rows, rows), torch.arange(1 - cols, cols))
        tokens = torch.cartesian_prod(torch.arange(rows), torch.arange(cols))
        dy, dx = (tokens[:, None] - tokens[None]).unbind(-1)
        index = (dy + rows - 1) * (2 * cols - 1) + dx + cols - 1
        self.register_buffer("offsets", offsets.float(), persistent=False)
        self.register_buffer("index", index, persistent=False)

    def forward(self) -> Tensor:
        """(heads, N, N), for the N tokens of a window."""
        table: Tensor = self.mlp(self.offsets).t()
        return table.index_select(1, self.index.flatten()).view(-1, *self.index.shape)


class WindowAttention(nn.Module):
    """The heads of one orientation."""

    def __init__(self, window: tuple[int, int], dim: int, num_heads: int, shift: bool) -> None:
        super().__init__()
        self.window = window
        self.shift = (window[0] // 2, window[1] // 2) if shift else (0, 0)
        self.num_heads = num_heads
        self.head_dim = dim // num_heads
        self.bias = DynamicPositionBias(window, dim, num_heads)

    def forward(self, qkv: Tensor) -> Tensor:
        """(B, H, W, 3C) -> (B, H, W, C)."""
        batch, height, width, _ = qkv.shape
        (rows, cols), (up, left) = self.window, self.shift
        down, across = (height + rows - 1) // rows, (width + cols - 1) // cols
        qkv = F.pad(qkv, (0, 0, 0, across * cols - width, 0, down * rows - height))
        if up or left:
            qkv = qkv.roll((-up, -left), (1, 2))

        tokens, heads, head_dim = rows * cols, self.num_heads, self.head_dim
        qkv = qkv.reshape(batch, down, rows, across, cols, 3, heads, head_dim)
        qkv = qkv.permute(5, 0, 1, 3, 6, 2, 4, 7).reshape(3, batch, -1, tokens, head_dim)
        # Windows and heads share one axis, so that the bias broadcasts over the batch alone.
        bias = self.bias() + self._mask(height, width, down, across, qkv.device)
        bias = bias.reshape(1, -1, tokens, tokens).to(qkv.dtype)
        q, k, v = qkv.unbind(0)
        x = F.scaled_dot_product_attention(q, k, v, bias, scale=head_dim**-0.5)

        x = x.reshape(batch, down, across, heads, rows, cols, head_dim).permute(0, 1, 4, 2, 5, 3, 6)
        x = x.reshape(batch, down * rows, across * cols, heads * head_dim)
        if up or left:
            x = x.roll((up, left), (1, 2))
        return x[:, :height, :width]

    def _mask(self, height: int, width: int, down: int, across: int, on: torch.device) -> Tensor:
        """(windows, 1, N, N): parts padding, and tokens that wrapped around, from the rest."""

        def regions(length: int, windows: int, side: int, shift: int) -> Tensor:
            source = (torch.arange(windows * side, device=on) + shift) % (windows * side)
            return ((source < shift).long() + 2 * (source >= length).long()).view(-1, side)

        y = regions(height, down, self.window[0], self.shift[0])
        x = regions(width, across, self.window[1], self.shift[1])
        region = (4 * y[:, None, :, None] + x[None, :, None, :]).flatten(2).flatten(0, 1)
        return (region[:, None, :, None] != region[:, None, None, :]).float() * _MASKED


class RectangleAttention(nn.Module):
    """Half the heads attend in horizontal windows (H-Rwin), and half in vertical ones (V-Rwin)."""

    def __init__(self, dim: int, num_heads: int, window: tuple[int, int], shift: bool) -> None:
        super().__init__()
        short, long = window
        self.qkv_horizontal = nn.Linear(dim, 3 * dim // 2)
        self.qkv_vertical = nn.Linear(dim, 3 * dim // 2)
        self.horizontal = WindowAttention((short, long), dim // 2, num_heads // 2, shift)
        self.vertical = WindowAttention((long, short), dim // 2, num_heads // 2, shift)
        self.projection = nn.Linear(dim, dim)

    def forward(self, x: Tensor) -> Tensor:
        """(B, H, W, C) -> (B, H, W, C)."""
        halves = [self.horizontal(self.qkv_horizontal(x)), self.vertical(self.qkv_vertical(x))]
        return self.projection(torch.cat(halves, -1))
