"""A model from picture to picture in plain torch: the definition that other paths must match."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mixrformer.model.architecture import BASE_LIFT, SAMPLES, Architecture
from mixrformer.model.detail import Detail
from mixrformer.model.ensemble import Ensemble
from mixrformer.model.first_look import FirstLook
from mixrformer.model.look import Look, LookBase
from mixrformer.model.network import MixRformer
from mixrformer.model.stored import StoredModel
from mixrformer.model.transfer import FieldFit, apply_maps, lifted


def working_copy(picture: Tensor, side: int) -> Tensor:
    """(B, 3, side, side): each pixel is the mean of a regular grid of samples in its cell."""
    count = side * SAMPLES
    odd = 2 * torch.arange(count, device=picture.device) + 1
    for axis in (2, 3):
        picture = picture.index_select(axis, odd * picture.shape[axis] // (2 * count))
    return F.avg_pool2d(picture, SAMPLES)


def toned(maps: Tensor, picture: Tensor) -> Tensor:
    """Through each pixel's colour map, and then its tone curve if it has a thirteenth channel."""
    mapped = apply_maps(maps[:, :12], picture)
    return lifted(mapped, maps[:, 12:]) if maps.shape[1] > 12 else mapped


class FieldModel(nn.Module):
    """A working copy -> its field: (B, 12, G, G), and with a look (B, 18, G, G) on its grid.

    A look on a base has four channels more: the base's lift, and the veil that is then taken away.
    """

    def __init__(self, network: nn.Module | None, look: LookBase | None, side: int) -> None:
        """The network sees the working copy shrunk to this `side`."""
        super().__init__()
        self.network, self.look, self.fit, self.side = network, look, FieldFit(side), side

    def forward(self, small: Tensor) -> Tensor:
        shrink = int(small.shape[2]) // self.side
        seen = F.avg_pool2d(small, shrink) if shrink > 1 else small
        output = self.network(seen) if self.network else None
        with torch.autocast(small.device.type, enabled=False):  # These need full precision.
            if output is None:
                maps = torch.eye(3, 4, device=small.device).view(1, 12, 1, 1)
                maps = maps.expand(small.shape[0], -1, -1, -1)
            else:
                maps = self.fit(seen, output.float())
            if not self.look:
                return maps
            return (
                self._on_a_base(small, maps) if maps.shape[1] > 12 else self.look.field(small, maps)
            )

    def _on_a_base(self, small: Tensor, base: Tensor) -> Tensor:
        assert self.look
        result = toned(F.interpolate(base, small.shape[2:], mode="bilinear"), small).clamp(0, 1)
        own = self.look.field(result, torch.zeros_like(base[:, :12]))
        base = F.interpolate(base, own.shape[2:], mode="bilinear")
        return torch.cat([base[:, :12], own[:, 12:], base[:, 12:], -own[:, 3:12:4]], 1)


class PictureModel(nn.Module):
    """(B, 3, H, W) -> (B, 3, H, W), not clamped."""

    def __init__(self, arch: Architecture) -> None:
        super().__init__()
        self.side = arch.working_size
        network = Ensemble if arch.members > 1 else MixRformer
        self.network = (
            network(replace(arch, working_size=arch.network_size))
            if arch.network
            else nn.Identity()
        )
        look = FirstLook if arch.look_version == 1 else Look
        self.look = look().requires_grad_(False) if arch.look else None
        self.detail = Detail() if arch.detail else None
        self.field = None
        if side := arch.network_size:
            self.field = FieldModel(self.network if arch.network else None, self.look, side)

    @classmethod
    def of(cls, stored: StoredModel) -> "PictureModel":
        return cls.with_weights(
            stored.arch, {k: torch.tensor(v) for k, v in stored.weights.items()}
        )

    @classmethod
    def with_weights(cls, arch: Architecture, weights: dict[str, Tensor]) -> "PictureModel":
        """Weights that are not named "look.*" or "detail.*" are the network's."""
        with torch.random.fork_rng([]):  # Loading must not disturb the caller's random numbers.
            model = cls(arch)
        rest = dict(weights)
        for prefix, part in ("look.", model.look), ("detail.", model.detail):
            names = [name for name in rest if name.startswith(prefix)]
            if part:
                part.load_state_dict({name.removeprefix(prefix): rest.pop(name) for name in names})
        model.network.load_state_dict(rest)
        return model.eval()

    def forward(self, picture: Tensor, small: Tensor | None = None, strength: float = 1) -> Tensor:
        """`small` is the working copy, where the caller has it."""
        if self.field and self.side:
            field = self.field(working_copy(picture, self.side) if small is None else small)
            result = self.coloured(
                picture, F.interpolate(field, picture.shape[2:], mode="bilinear")
            )
        else:
            result = self.network(picture)
        if strength != 1:
            result = picture + strength * (result - picture)
        return self.detail(result.clamp(0, 1), strength) if self.detail else result

    def clamped(self, result: Tensor) -> Tensor:
        """To sRGB, or as far past it as the look's grades went."""
        return (
            result.clamp(self.look.reach[0], self.look.reach[1])
            if self.look
            else result.clamp(0, 1)
        )

    def coloured(self, picture: Tensor, maps: Tensor) -> Tensor:
        """`maps` is the field at each pixel of the picture."""
        if not self.look:
            return toned(maps, picture)
        mapped = apply_maps(maps[:, :12], picture)
        if maps.shape[1] > BASE_LIFT:
            lift, veil = maps[:, BASE_LIFT:].split([1, 3], 1)
            mapped = lifted(mapped, lift).clamp(0, 1) - veil
        with torch.autocast(picture.device.type, enabled=False):
            inputs = (x.permute(0, 2, 3, 1) for x in (mapped, maps[:, 12:15], maps[:, 15:18]))
            return self.look(*inputs).permute(0, 3, 1, 2)
