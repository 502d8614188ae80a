"""Several networks that learn apart and answer together. Not in the paper."""

import torch
from torch import Tensor, nn

from mixrformer.model.architecture import Architecture
from mixrformer.model.network import MixRformer


class Ensemble(nn.ModuleList):
    def __init__(self, arch: Architecture) -> None:
        super().__init__(MixRformer(arch) for _ in range(arch.members))

    def forward(self, picture: Tensor) -> Tensor:
        """In training, each takes its own part of the batch; in use, their mean is the result."""
        if self.training:
            parts = zip(self, picture.chunk(len(self)), strict=True)
            return torch.cat([member(part) for member, part in parts])
        return torch.stack([member(picture) for member in self]).mean(0)
