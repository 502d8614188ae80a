"""The look: a non-linear colour stage, shaped like a photo editor. Not in the paper.

A pixel meets, in this order: gains in linear light, a mix into a wide colour space, a tone curve,
local tone, the way back from that space, and a small network for hues. What varies by photo and by
place is in the field: its colour maps take a veil away, and its last six channels are three gains
and three terms of local tone.
Unlike elsewhere, pixels here are (..., 3).
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mixrformer.model.architecture import KNOTS, LOOK_GRID, TOE
from mixrformer.model.transfer import blur_matrix

GAIN_STATISTICS, VEIL_STATISTICS, CONTRAST_STATISTICS = 8, 4, 2
HUE_UNITS = 8
LUMA = torch.tensor([0.3, 0.59, 0.11])
_SURROUNDS = (0.025, 0.08, 0.3, 10.0)  # Blurs, as shares of a side. The last is the whole picture.
_PLACE_TERMS = 5
_QUANTILES = (0.01, 0.5, 0.97)
_MOST_UNUSUAL = 2.5  # Nearly four stops. A black frame, or a missing red, is not lifted further.
_MOST_UNUSUAL_SPREAD = 1.0
# Two masks tell how bright the surroundings are. The soft one follows the graded tones, for local
# contrast. The hard one parts shadows from the rest. Their softness is in logarithms of light.
_MASK_LEVELS, _MASK_SOFTNESS = torch.tensor([0.45, 0.37]), torch.tensor([1.5, 0.6])
_MASK_ZERO = 0.2
# From an offset, a lift of the shadows and contrast about the level 0.4, to the field's terms.
_TONE_TERMS = torch.tensor([[1.0, 0, 0], [0, 4, -4], [0, -1.6, 4]])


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


def luma_of(pictures: Tensor) -> Tensor:
    """(B, 3, H, W) -> (B, 1, H, W)."""
    return (pictures * LUMA.to(pictures.device)[:, None, None]).sum(1, keepdim=True)


class Settings(NamedTuple):
    """What a person sets for each photo. Each is (B, 3), but for the contrast, which is (B, 1)."""

    gains: Tensor
    """Logarithms."""
    veil: Tensor
    """It is taken away before the gains."""
    contrast: Tensor


def photo_statistics(small: Tensor) -> Settings:
    """Working copies (B, 3, S, S) -> for each setting, a last axis of what it may follow.

    The terms of the cast come first, and those of brightness after them. For the gains they are
    logarithms: those that would even out the photo's mean light, its mean level and its range,
    and then where its median and its highlights lie. For the veil they are its darkest and its
    mean level. For the contrast they are the logarithms of its luma's spread and mean.
    """
    pixels, luma = small.flatten(2), LUMA.to(small.device)[:, None]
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
    veil = torch.cat(parted(torch.cat([low, level], 2)), 2)
    lumas = luma_of(small).flatten(2)
    middle = lumas.mean(2, keepdim=True)
    spread = (lumas - middle).square().mean(2, keepdim=True).sqrt()
    return Settings(gains, veil, (torch.cat([spread, middle], 2) + 0.01).log())


class LookBase(nn.Module):
    """What every version of the look has. It starts as the identity."""

    typical: Tensor
    reach: Tensor
    knots: Tensor
    places: Tensor
    blurs: Tensor

    def __init__(self, hue_units: int) -> None:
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
        self.hues_in = nn.Parameter(torch.zeros(hue_units, 4))
        self.hues_out = nn.Parameter(torch.zeros(3, hue_units))
        self.finish = nn.Parameter(torch.zeros(3, 4))
        # Of the graded photos: the gains' mean statistics, and the range in extended sRGB, to
        # which the network's training clamps its results.
        self.register_buffer("typical", torch.zeros(3, GAIN_STATISTICS))
        self.register_buffer("reach", torch.tensor([0.0, 1.0]))

        blurs = torch.stack([blur_matrix(LOOK_GRID, share * LOOK_GRID) for share in _SURROUNDS])
        self.register_buffer("blurs", blurs, persistent=False)
        self.register_buffer("knots", torch.tensor(KNOTS), persistent=False)
        self.register_buffer("places", place_terms(LOOK_GRID), persistent=False)

    def settings(self, statistics: Settings) -> Settings:
        """What the look's rule gives photos of these statistics."""
        unusual = (statistics.gains - self.typical).clamp(-_MOST_UNUSUAL, _MOST_UNUSUAL)
        return Settings(
            self.gains + unusual @ self.gain_shares,
            self.veil + statistics.veil @ self.veil_shares,
            torch.zeros_like(statistics.contrast[..., 0]),
        )

    def field(self, small: Tensor, maps: Tensor) -> Tensor:
        """Working copies (B, 3, S, S), and the network's maps -> (B, 18, LOOK_GRID, LOOK_GRID)."""
        settings = self.settings(photo_statistics(small))
        gains = self.log_gains(settings.gains[:, None, None], self.places).exp()
        tone = self.tone_field(small, settings)
        maps = F.interpolate(maps, (LOOK_GRID, LOOK_GRID), mode="bilinear")
        maps = maps - F.pad(settings.veil[..., None], (3, 0)).reshape(-1, 12, 1, 1)
        return torch.cat([maps, gains.permute(0, 3, 1, 2), tone.permute(0, 3, 1, 2)], 1)

    def log_gains(self, photo_gains: Tensor, places: Tensor) -> Tensor:
        return photo_gains + places @ self.falloff[:, None]

    def tone_field(self, small: Tensor, settings: Settings) -> Tensor:
        """(B, G, G, 3): the terms of local tone."""
        raise NotImplementedError

    def surrounds(self, planes: Tensor) -> Tensor:
        """(B, 2, S, S) -> (B, G, G, 8): each plane's mean around each place, from near to far."""
        cells = F.avg_pool2d(planes, int(planes.shape[2]) // LOOK_GRID)[:, :, None]
        return (self.blurs.transpose(1, 2) @ cells @ self.blurs).flatten(1, 2).permute(0, 2, 3, 1)

    def curved(self, pixels: Tensor, gains: Tensor) -> Tensor:
        """Through the gains, the mix, and each channel's curve, which always rises."""
        light = linear(pixels) * gains
        levels = encoded(light + light @ self.mix.t())
        slopes = (self.bends + self.channel_bends).cumsum(1).exp()
        changes = slopes - torch.cat([torch.ones_like(slopes[:, :1]), slopes[:, :-1]], 1)
        bent = zip(self.knots, changes.t(), strict=True)
        return levels + sum(change * (levels - knot).relu() for knot, change in bent)

    def hues(self, colours: Tensor) -> Tensor:
        """What the hues' network adds."""
        return (colours @ self.hues_in[:, :3].t() + self.hues_in[:, 3]).relu() @ self.hues_out.t()


class Look(LookBase):
    """Each step is shaped to stay sound for colours and brightnesses that no grade held."""

    typical_spread: Tensor

    def __init__(self) -> None:
        super().__init__(HUE_UNITS)
        self.contrast = nn.Parameter(torch.zeros(1))
        self.contrast_shares = nn.Parameter(torch.zeros(CONTRAST_STATISTICS))
        self.mask_shifts = nn.Parameter(torch.zeros(len(_MASK_LEVELS)))
        self.unmix = nn.Parameter(torch.zeros(3, 3))
        self.register_buffer("typical_spread", torch.zeros(1, CONTRAST_STATISTICS))

    def settings(self, statistics: Settings) -> Settings:
        unusual = statistics.contrast - self.typical_spread
        unusual = unusual.clamp(-_MOST_UNUSUAL_SPREAD, _MOST_UNUSUAL_SPREAD)
        contrast = self.contrast + unusual @ self.contrast_shares
        return super().settings(statistics)._replace(contrast=contrast)

    def tone_field(self, small: Tensor, settings: Settings) -> Tensor:
        surrounds = self.surrounds(self.masks(small, self.mask_exposures(settings.gains)))
        return self.tone(surrounds, settings.contrast[:, None, None])

    def mask_exposures(self, photo_gains: Tensor) -> Tensor:
        """(..., 3) -> (..., 2). An editor finds the shadows once the exposure is set."""
        return photo_gains @ LUMA.to(photo_gains.device)[:, None] + self.mask_shifts

    def masks(self, small: Tensor, exposures: Tensor) -> Tensor:
        """(B, 2, S, S), which rise with the light. They level off, and so does the local tone."""
        falloff = F.interpolate((self.places @ self.falloff)[None, None], small.shape[2:])
        light = (luma_of(linear(small)).clamp(min=0) + 1e-3).log() + falloff
        middles = linear(_MASK_LEVELS.to(small.device)).log() - exposures
        softness = _MASK_SOFTNESS.to(small.device)[:, None, None]
        return ((light - middles[..., None, None]) / softness).sigmoid() - _MASK_ZERO

    def tone(self, surrounds: Tensor, contrast: Tensor) -> Tensor:
        """(..., 8) and (..., 1) -> (..., 3)."""
        terms = _TONE_TERMS.to(surrounds.device)
        return surrounds @ self.local_tone @ terms + contrast * terms[2]

    def forward(self, pixels: Tensor, gains: Tensor, tone: Tensor) -> Tensor:
        """Each is (..., 3), and so is the result, which is not clamped."""
        levels = self.curved(pixels, gains)
        inside = levels.clamp(0, 1)  # Only the offset moves black and white.
        hump = inside * (1 - inside) * (tone[..., 1:2] + inside * tone[..., 2:])
        light = linear(levels + tone[..., :1] + hump)
        colours = encoded(light + _chroma(light) @ self.unmix.t())
        finish = _chroma(colours) @ self.finish[:, :3].t() + self.finish[:, 3]
        return colours + self.hues(colours) + finish


def _chroma(colours: Tensor) -> Tensor:
    """Less their grey, so that a matrix on them leaves greys as they are."""
    return colours - colours.mean(-1, keepdim=True)
