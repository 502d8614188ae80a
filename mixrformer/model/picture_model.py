"""A model from picture to picture in plain torch: the definition that other paths must match."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mixrformer.model.architecture import SAMPLES, Architecture
from mixrformer.model.ensemble import Ensemble
from mixrformer.model.network import MixRformer
from mixrformer.model.stored import StoredModel
from mixrformer.model.transfer import FieldFit, apply_field


def working_copy(picture: Tensor, side: int) -> Tensor:
    """(B, 3, side, side): each pixel is the mean of a regular grid of samples in its cell."""
    count = side * SAMPLES
    odd = 2 * torch.arange(count, device=picture.device) + 1
    for axis in (2, 3):
        picture = picture.index_select(axis, odd * picture.shape[axis] // (2 * count))
    return F.avg_pool2d(picture, SAMPLES)


class FieldModel(nn.Module):
    """The network and the fit: a working copy -> its field."""

    def __init__(self, network: nn.Module, side: int) -> None:
        super().__init__()
        self.network, self.fit = network, FieldFit(side)

    def forward(self, small: Tensor) -> Tensor:
        output = self.network(small)
        with torch.autocast(small.device.type, enabled=False):  # The fit needs full precision.
            return self.fit(small, output.float())


class PictureModel(nn.Module):
    """(B, 3, H, W) -> (B, 3, H, W), not clamped."""

    def __init__(self, arch: Architecture) -> None:
        super().__init__()
        self.side = arch.working_size
        self.network = Ensemble(arch) if arch.members > 1 else MixRformer(arch)
        self.field = FieldModel(self.network, self.side) if self.side else None

    @classmethod
    def of(cls, stored: StoredModel) -> "PictureModel":
        with torch.random.fork_rng([]):  # Loading must not disturb the caller's random numbers.
            model = cls(stored.arch)
        model.network.load_state_dict({k: torch.tensor(v) for k, v in stored.weights.items()})
        return model.eval()

    def forward(self, picture: Tensor, small: Tensor | None = None) -> Tensor:
        """`small` is the working copy, where the caller has it."""
        if not (self.field and self.side):
            return self.network(picture)
        field = self.field(working_copy(picture, self.side) if small is None else small)
        return apply_field(field, picture)
