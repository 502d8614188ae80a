"""The look's first version, kept so that stored models give the pixels that they gave."""

import torch
from torch import Tensor

from mixrformer.model.look import LookBase, Settings, linear, luma_of

_HUE_UNITS = 12
_MID_GREY = 0.4


class FirstLook(LookBase):
    mid_light: Tensor

    def __init__(self) -> None:
        super().__init__(_HUE_UNITS)
        self.register_buffer("mid_light", torch.ones(1))

    def tone_field(self, small: Tensor, settings: Settings) -> Tensor:
        """From the brightness and the contrast around each place, whatever the settings."""
        light = luma_of(linear(small))
        luma = light / (light + self.mid_light) - _MID_GREY  # About as it is once graded.
        return self.surrounds(torch.cat([luma, luma.abs() - 0.15], 1)) @ self.local_tone

    def forward(self, pixels: Tensor, gains: Tensor, tone: Tensor) -> Tensor:
        """As `Look.forward`."""
        toned = self.curved(pixels, gains)
        toned = toned + tone[..., :1] + toned * (tone[..., 1:2] + toned * tone[..., 2:])
        return toned + self.hues(toned) + toned @ self.finish[:, :3].t() + self.finish[:, 3]
