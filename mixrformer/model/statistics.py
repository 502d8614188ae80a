"""The whole picture's colour statistics, which no attention window sees. Not in the paper."""

import torch
from torch import Tensor, nn

_QUANTILES = (0.005, 0.05, 0.25, 0.5, 0.75, 0.95, 0.995)
_MIN_RANGE = 0.1  # Keeps a flat or absent channel's noise from being stretched to full range.
_UNLIT = (6 / 255, 38 / 255)  # Highlights under the first are noise; over the second, a scene.
CONTEXT_DIM = 64


class ColourStatistics(nn.Module):
    ranks: Tensor

    def __init__(self, side: int, lifts: bool) -> None:
        """A network that `lifts` shadows would make grey fog of a frame that has no light."""
        super().__init__()
        self.lifts = lifts
        ranks = (torch.tensor(_QUANTILES) * ((side // 2) ** 2 - 1)).round().long()
        self.register_buffer("ranks", ranks, persistent=False)
        self.mlp = nn.Sequential(
            nn.Linear(3 * (len(_QUANTILES) + 2), CONTEXT_DIM),
            nn.GELU(),
            nn.Linear(CONTEXT_DIM, CONTEXT_DIM),
            nn.GELU(),
        )

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """(B, 3, S, S) -> its stretched copy, a (B, CONTEXT_DIM) summary, and its evidence.

        Evidence falls from 1 to 0 as a picture becomes featureless: a black frame or a grey card
        says nothing about the water, and is left as it is.
        """
        values = x[:, :, ::2, ::2].flatten(2)  # Sorting a quarter of the pixels is enough.
        quantiles = values.sort(-1).values.index_select(-1, self.ranks)
        mean, spread = _mean_and_spread(values)
        low, high = quantiles[..., :1, None], quantiles[..., -1:, None]
        stretched = (x - low) / (high - low).clamp(min=_MIN_RANGE)
        summary = torch.cat([4 * (quantiles - 0.4), 4 * (mean - 0.4), 10 * (spread - 0.15)], -1)
        evidence = ((high - low) / (0.004 + 0.05 * high.abs())).amax(1, keepdim=True).clamp(max=1)
        if self.lifts:
            unlit, lit = _UNLIT
            evidence = evidence * ((high.amax(1, keepdim=True) - unlit) / (lit - unlit)).clamp(0, 1)
        return stretched, self.mlp(summary.flatten(1)), evidence


class FeatureStatistics(nn.Module):
    """Adds to the summary what the bottleneck has found anywhere in the picture."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.mlp = nn.Sequential(
            nn.Linear(2 * dim, CONTEXT_DIM), nn.GELU(), nn.Linear(CONTEXT_DIM, CONTEXT_DIM)
        )

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        return context + self.mlp(torch.cat(_mean_and_spread(x.flatten(2)), 1)[..., 0])


def _mean_and_spread(values: Tensor) -> tuple[Tensor, Tensor]:
    mean = values.mean(-1, keepdim=True)
    return mean, ((values - mean).square().mean(-1, keepdim=True) + 1e-6).sqrt()


class Modulation(nn.Module):
    """Scales and shifts each channel by the summary. It starts as the identity."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.linear = nn.Linear(CONTEXT_DIM, 2 * dim)
        nn.init.zeros_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)

    def forward(self, x: Tensor, context: Tensor) -> Tensor:
        scale, shift = self.linear(context)[:, :, None, None].chunk(2, 1)
        return x * (1 + scale) + shift
