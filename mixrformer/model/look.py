"""The look: a non-linear colour stage, shaped like a photo editor. Not in the paper.

A pixel meets, in this order: gains and a colour mix in linear light, a tone curve, local tone, and
a small network for hues. What varies by photo and by place is in the field: its colour maps take a
veil away, and its last six channels are three gains and three terms of local tone.
Unlike elsewhere, pixels here are (..., 3).
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mixrformer.model.architecture import HUE_UNITS, KNOTS, LOOK_GRID, TOE
from mixrformer.model.transfer import blur_matrix

GAIN_STATISTICS, VEIL_STATISTICS = 8, 4
_LUMA = torch.tensor([0.3, 0.59, 0.11])
_SURROUNDS = (0.025, 0.08, 0.3, 10.0)  # Blurs, as shares of a side. The last is the whole picture.
_PLACE_TERMS = 5
_QUANTILES = (0.01, 0.5, 0.97)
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


def photo_statistics(small: Tensor) -> tuple[Tensor, Tensor]:
    """Working copies (B, 3, S, S) -> what a photo's gains, and what its veil, may follow.

    Both are (B, 3, K), with the terms of the cast first and those of brightness after them. For
    the gains they are logarithms: those that would even out its mean light, its mean level and
    its range, and then where its median and its highlights lie. For the veil they are its darkest
    and its mean level.
    """
    pixels, luma = small.flatten(2), _LUMA.to(small.device)[:, None]
    unclipped = (pixels.amax(1, keepdim=True) < 0.97).to(small.dtype) + 1e-4
    weights = unclipped / unclipped.sum(2, keepdim=True)
    light, level = ((x * weights).sum(2, keepdim=True) for x in (linear(pixels), pixels))
    ordered = small[:, :, ::2, ::2].flatten(2).sort(2).values
    ranks = [round(share * (int(ordered.shape[2]) - 1)) for share in _QUANTILES]
    low, median, high = ordered[:, :, ranks].split(1, 2)

    def parted(values: Tensor) -> tuple[Tensor, Tensor]:
        grey = (values * luma).sum(1, keepdim=True).expand(-1, 3, -1)
        return values - grey, grey

    evening = [light + 1e-3, (level + 5e-3).square(), (high - low + 0.03).square()]
    casts, greys = parted(
        -torch.cat([*evening, linear(median) + 1e-3, linear(high) + 1e-3], 2).log()
    )
    mean = greys[..., :1]
    gains = torch.cat([casts[..., :3], mean, greys[..., 1:] - mean], 2)
    return gains, torch.cat(parted(torch.cat([low, level], 2)), 2)


class Look(nn.Module):
    """It starts as the identity."""

    typical: Tensor
    mid_light: Tensor
    reach: Tensor
    knots: Tensor
    places: Tensor
    blurs: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.gains = nn.Parameter(torch.zeros(3))
        self.gain_shares = nn.Parameter(torch.zeros(GAIN_STATISTICS))
        self.veil = nn.Parameter(torch.zeros(3))
        self.veil_shares = nn.Parameter(torch.zeros(VEIL_STATISTICS))
        self.falloff = nn.Parameter(torch.zeros(_PLACE_TERMS))
        self.mix = nn.Parameter(torch.zeros(3, 3))
        self.bends = nn.Parameter(torch.zeros(len(KNOTS)))
        self.channel_bends = nn.Parameter(torch.zeros(3, len(KNOTS)))
        self.local_tone = nn.Parameter(torch.zeros(2 * len(_SURROUNDS), 3))
        self.hues_in = nn.Parameter(torch.zeros(HUE_UNITS, 4))
        self.hues_out = nn.Parameter(torch.zeros(3, HUE_UNITS))
        self.finish = nn.Parameter(torch.zeros(3, 4))
        # Of the graded photos: mean statistics, a mid tone, and the range in extended sRGB.
        self.register_buffer("typical", torch.zeros(3, GAIN_STATISTICS))
        self.register_buffer("mid_light", torch.ones(1))
        self.register_buffer("reach", torch.tensor([0.0, 1.0]))

        blurs = torch.stack([blur_matrix(LOOK_GRID, share * LOOK_GRID) for share in _SURROUNDS])
        self.register_buffer("blurs", blurs, persistent=False)
        self.register_buffer("knots", torch.tensor(KNOTS), persistent=False)
        self.register_buffer("places", place_terms(LOOK_GRID), persistent=False)

    def settings(self, small: Tensor) -> tuple[Tensor, Tensor]:
        """Each photo's (B, 3) log gains, and the (B, 3) veil that is taken from it before them."""
        for_gains, for_veil = photo_statistics(small)
        unusual = (for_gains - self.typical).clamp(-_MOST_UNUSUAL, _MOST_UNUSUAL)
        return self.gains + unusual @ self.gain_shares, self.veil + for_veil @ self.veil_shares

    def field(self, small: Tensor, maps: Tensor) -> Tensor:
        """Working copies (B, 3, S, S), and the network's maps -> (B, 18, LOOK_GRID, LOOK_GRID)."""
        photo_gains, veil = self.settings(small)
        gains = self.gain_field(photo_gains[:, None, None], self.places)
        tone = self.surrounds(small) @ self.local_tone
        maps = F.interpolate(maps, (LOOK_GRID, LOOK_GRID), mode="bilinear")
        maps = maps - F.pad(veil[..., None], (3, 0)).reshape(-1, 12, 1, 1)
        return torch.cat([maps, gains.permute(0, 3, 1, 2), tone.permute(0, 3, 1, 2)], 1)

    def gain_field(self, photo_gains: Tensor, places: Tensor) -> Tensor:
        return (photo_gains + places @ self.falloff[:, None]).exp()

    def surrounds(self, small: Tensor) -> Tensor:
        """(B, G, G, terms): the brightness and the contrast around each place, near and far."""
        light = (linear(small) * _LUMA.to(small.device)[:, None, None]).sum(1, keepdim=True)
        luma = light / (light + self.mid_light) - _MID_GREY  # About as it is once graded.
        both = torch.cat([luma, luma.abs() - 0.15], 1)
        cells = F.avg_pool2d(both, int(small.shape[2]) // LOOK_GRID)[:, :, None]
        return (self.blurs.transpose(1, 2) @ cells @ self.blurs).flatten(1, 2).permute(0, 2, 3, 1)

    def slope_changes(self) -> Tensor:
        """(3, knots): how each channel's curve changes its slope at each knot. It always rises."""
        slopes = (self.bends + self.channel_bends).cumsum(1).exp()
        return slopes - torch.cat([torch.ones_like(slopes[:, :1]), slopes[:, :-1]], 1)

    def forward(self, pixels: Tensor, gains: Tensor, tone: Tensor) -> Tensor:
        """Each is (..., 3), and so is the result, which is not clamped."""
        light = linear(pixels) * gains
        levels = encoded(light + light @ self.mix.t())
        bent = zip(self.knots, self.slope_changes().t(), strict=True)
        toned = levels + sum(change * (levels - knot).relu() for knot, change in bent)
        toned = toned + tone[..., :1] + toned * (tone[..., 1:2] + toned * tone[..., 2:])
        hues = (toned @ self.hues_in[:, :3].t() + self.hues_in[:, 3]).relu() @ self.hues_out.t()
        return toned + hues + toned @ self.finish[:, :3].t() + self.finish[:, 3]
