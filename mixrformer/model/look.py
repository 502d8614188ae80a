"""The look: a non-linear colour stage, shaped like a photo editor. Not in the paper.

A pixel meets, in this order: gains and a colour mix in linear light, a tone curve, local tone, and
a small network for hues. What varies by photo and by place is in the field's last six channels:
three gains, and three terms of local tone. Unlike elsewhere, pixels here are (..., 3).
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mixrformer.model.architecture import HUE_UNITS, KNOTS, LOOK_GRID, TOE
from mixrformer.model.transfer import blur_matrix

STATISTICS = 6
_LUMA = torch.tensor([0.3, 0.59, 0.11])
_SURROUNDS = (0.025, 0.08, 0.3, 10.0)  # Blurs, as shares of a side. The last is the whole picture.
_PLACE_TERMS = 5
_QUANTILES = (0.1, 0.5, 0.97)
_MID_GREY = 0.4
_MOST_UNUSUAL = 2.5  # Nearly four stops. A black frame, or a missing red, is not lifted further.


def linear(pixels: Tensor) -> Tensor:
    """Close to sRGB's curve, toe included, but with an inverse that is one square root."""
    return pixels * (pixels.abs() + 2 * TOE)


def encoded(light: Tensor) -> Tensor:
    return light / ((light.abs() + TOE**2).sqrt() + TOE)


def place_terms(side: int) -> Tensor:
    """(side, side, _PLACE_TERMS): slopes and bowls of mean zero, which add up to a falloff."""
    along = (torch.arange(side) + 0.5) * 2 / side - 1
    y, x = torch.meshgrid(along, along, indexing="ij")
    bowl = x * x + y * y - 2 / 3
    return torch.stack([x, y, bowl, x * x - y * y, bowl * bowl - 8 / 45], -1)


def photo_statistics(small: Tensor) -> Tensor:
    """Working copies (B, 3, S, S) -> (B, 3, STATISTICS): what a photo's gains may follow.

    All are logarithms of gains. Two would balance it to grey, by its mean light and by its mean
    level; one would even out its exposure; three tell how its tones spread around their mean.
    """
    pixels = small.flatten(2)
    unclipped = (pixels.amax(1, keepdim=True) < 0.97).to(small.dtype) + 1e-4
    weights, luma = unclipped / unclipped.sum(2, keepdim=True), _LUMA.to(small.device)[:, None]
    by_light = ((linear(pixels) * weights).sum(2, keepdim=True) + 1e-3).log()
    by_level = 2 * ((pixels * weights).sum(2, keepdim=True) + 5e-3).log()
    brightness, level = ((means * luma).sum(1, keepdim=True) for means in (by_light, by_level))

    tones = (linear(small[:, :, ::2, ::2].flatten(2)) * luma).sum(1, keepdim=True).sort(2).values
    ranks = [round(share * (int(tones.shape[2]) - 1)) for share in _QUANTILES]
    spread = brightness - (tones[:, :, ranks] + 1e-3).log()
    exposure = torch.cat([-brightness, spread], 2).expand(-1, 3, -1)
    return torch.cat([brightness - by_light, level - by_level, exposure], 2)


class Look(nn.Module):
    """It starts as the identity."""

    typical: Tensor
    reach: Tensor
    knots: Tensor
    places: Tensor
    blurs: Tensor

    def __init__(self, side: int) -> None:
        super().__init__()
        self.gains = nn.Parameter(torch.zeros(3))
        self.shares = nn.Parameter(torch.zeros(STATISTICS))
        self.falloff = nn.Parameter(torch.zeros(_PLACE_TERMS))
        self.mix = nn.Parameter(torch.zeros(3, 3))
        self.bends = nn.Parameter(torch.zeros(len(KNOTS)))
        self.channel_bends = nn.Parameter(torch.zeros(3, len(KNOTS)))
        self.local_tone = nn.Parameter(torch.zeros(2 * len(_SURROUNDS), 3))
        self.hues_in = nn.Parameter(torch.zeros(HUE_UNITS, 4))
        self.hues_out = nn.Parameter(torch.zeros(3, HUE_UNITS))
        self.finish = nn.Parameter(torch.zeros(3, 4))
        # The graded photos' mean statistics, and their lowest and highest level in extended sRGB.
        self.register_buffer("typical", torch.zeros(3, STATISTICS))
        self.register_buffer("reach", torch.tensor([0.0, 1.0]))

        blurs = torch.stack([blur_matrix(LOOK_GRID, share * LOOK_GRID) for share in _SURROUNDS])
        self.register_buffer("blurs", blurs, persistent=False)
        self.register_buffer("knots", torch.tensor(KNOTS), persistent=False)
        self.register_buffer("places", place_terms(side), persistent=False)

    def photo_gains(self, small: Tensor) -> Tensor:
        """(B, 3) logarithms: the exposure and white balance of each photo."""
        unusual = (photo_statistics(small) - self.typical).clamp(-_MOST_UNUSUAL, _MOST_UNUSUAL)
        return self.gains + unusual @ self.shares

    def field(self, small: Tensor) -> Tensor:
        """Working copies (B, 3, S, S) -> (B, 6, LOOK_GRID, LOOK_GRID)."""
        gains = self.gain_field(self.photo_gains(small)[:, None, None], self.places)
        tone = self.surrounds(small, gains) @ self.local_tone
        return torch.cat([_on_grid(gains.permute(0, 3, 1, 2)), tone.permute(0, 3, 1, 2)], 1)

    def gain_field(self, photo_gains: Tensor, places: Tensor) -> Tensor:
        return (photo_gains + places @ self.falloff[:, None]).exp()

    def surrounds(self, small: Tensor, gains: Tensor) -> Tensor:
        """(B, G, G, terms): the brightness and the contrast around each place, near and far."""
        toned = self.toned(small.permute(0, 2, 3, 1), gains).clamp(0, 1)
        luma = (toned @ _LUMA.to(small.device))[:, None] - _MID_GREY
        cells = _on_grid(torch.cat([luma, luma.abs() - 0.15], 1))[:, :, None]
        return (self.blurs.transpose(1, 2) @ cells @ self.blurs).flatten(1, 2).permute(0, 2, 3, 1)

    def slope_changes(self) -> Tensor:
        """(3, knots): how each channel's curve changes its slope at each knot. It always rises."""
        slopes = (self.bends + self.channel_bends).cumsum(1).exp()
        return slopes - torch.cat([torch.ones_like(slopes[:, :1]), slopes[:, :-1]], 1)

    def toned(self, pixels: Tensor, gains: Tensor) -> Tensor:
        light = linear(pixels) * gains
        levels = encoded(light + light @ self.mix.t())
        bent = zip(self.knots, self.slope_changes().t(), strict=True)
        return levels + sum(change * (levels - knot).relu() for knot, change in bent)

    def forward(self, pixels: Tensor, gains: Tensor, tone: Tensor) -> Tensor:
        """Each is (..., 3), and so is the result, which is not clamped."""
        toned = self.toned(pixels, gains)
        toned = toned + tone[..., :1] + toned * (tone[..., 1:2] + toned * tone[..., 2:])
        hues = (toned @ self.hues_in[:, :3].t() + self.hues_in[:, 3]).relu() @ self.hues_out.t()
        return toned + hues + toned @ self.finish[:, :3].t() + self.finish[:, 3]


def _on_grid(maps: Tensor) -> Tensor:
    return F.avg_pool2d(maps, int(maps.shape[2]) // LOOK_GRID)
