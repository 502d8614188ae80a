"""Whether two sets of grades share a taste: whether one look can serve both."""

from dataclasses import dataclass

import torch
from torch import Tensor

from mixrformer.model.architecture import Architecture
from mixrformer.model.picture_model import PictureModel, working_copy
from mixrformer.training.grids import channels
from mixrformer.training.look_fit import closest_look

ARCH = Architecture(working_size=64, look=True, network=False)
_VISIBLE = 4.0  # In 8-bit levels: an error that sharing a look adds.
_FAR_APART = 15.0  # In 8-bit levels: each side's error with the other's look.
_CLEARLY_WORSE = 1.25  # About 2 dB. Grades with no one taste differ that much by chance.


@dataclass(frozen=True)
class Probe:
    """Some grids to fit a look to, and others, of other scenes, to try it on."""

    teaching: Tensor
    testing: Tensor


@dataclass(frozen=True)
class Clash:
    alone: float
    other: float
    """Errors in 8-bit levels: with a look of their own, and with the other side's."""


class Taste:
    def __init__(self, probe: Probe, seed: int) -> None:
        self._probe, self._seed = probe, seed
        self._look = self._fitted(probe.teaching)
        self._error = _error(self._look, probe.testing)

    def clash_with(self, other: Probe) -> Clash | None:
        """For the side that suffers more. None if the grades can share a look."""
        if not _is_worse(foreign := _error(self._look, other.testing), self._error):
            return None
        own = self._fitted(other.teaching)
        sides = (
            (Clash(self._error, _error(own, self._probe.testing)), self._probe.testing),
            (Clash(_error(own, other.testing), foreign), other.testing),
        )
        worst = max((clash for clash, _ in sides), key=lambda clash: clash.other / clash.alone)
        if all(clash.other > max(_FAR_APART, 3 * clash.alone) for clash, _ in sides):
            return worst  # One look could only serve both by telling them apart by their water.
        joint = self._fitted(torch.cat([self._probe.teaching, other.teaching]))
        suffers = any(_is_worse(_error(joint, grids), clash.alone) for clash, grids in sides)
        return worst if suffers else None

    def _fitted(self, grids: Tensor) -> PictureModel:
        assert ARCH.working_size
        look = closest_look(grids, ARCH.working_size, self._seed).state_dict()
        return PictureModel.with_weights(ARCH, {f"look.{name}": w for name, w in look.items()})


def _is_worse(error: float, than: float) -> bool:
    return error**2 - than**2 > _VISIBLE**2 and error > _CLEARLY_WORSE * than


@torch.no_grad()
def _error(model: PictureModel, grids: Tensor) -> float:
    """The root mean square error of the median picture."""
    assert ARCH.working_size
    raw, reference, smooth, weight = channels(grids)
    result = model(raw, working_copy(smooth, ARCH.working_size))
    squares = (result.clamp(0, 1) - reference.clamp(0, 1)).square().mean(1, keepdim=True)
    errors = ((weight * squares).sum((1, 2, 3)) / weight.sum((1, 2, 3))).sqrt()
    return max(255 * float(errors.quantile(0.5)), 0.1)
