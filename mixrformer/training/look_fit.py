"""Fitting a look to graded pairs: first what was done to each photo, then the rule behind it."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.func import functional_call

from mixrformer.model.architecture import HUE_UNITS
from mixrformer.model.look import Look, linear, photo_statistics, place_terms
from mixrformer.model.picture_model import working_copy
from mixrformer.training.dataset import channels
from mixrformer.training.least_squares import LeastSquares, Weights, both_clipped
from mixrformer.training.shares import shares_of

_MAX_PHOTOS = 48
_FEWEST_PIXELS, _PIXELS_PER_PHOTO = 5000, 150
_STEPS = 18
# After that many steps, a look's error may be so many times that of a colour map for each photo.
_CHECKS = {4: 1.6, _STEPS: 1.1}
_CLOSE_ENOUGH = 3 / 255
_STIFFNESS = {
    "own_gains": torch.tensor(1e-8),
    "look.mix": torch.tensor(1e-5),
    "look.bends": torch.tensor(4e-7),
    "look.channel_bends": torch.tensor(4e-5),
    "look.hues_in": torch.tensor(1e-6),
    "look.hues_out": torch.tensor(1e-5),
    "look.finish": torch.tensor(1e-5),
}
# A photo shows what happens over long distances only once, so these give way as photos are added.
_STIFFNESS_FOR_ONE_PHOTO = {
    "look.falloff": torch.tensor(5e-5),
    "look.local_tone": torch.tensor([2e-6, 5e-6, 5e-5, 5e-4]).repeat(2)[:, None],
}


class _Pixel(nn.Module):
    """The look on single pixels, with an exposure and a white balance of each photo's own."""

    def __init__(self, look: Look, own_gains: Tensor) -> None:
        super().__init__()
        self.look, self.own_gains = look, nn.Parameter(own_gains)

    def forward(self, pixel: Tensor, photo: Tensor, place: Tensor, surround: Tensor) -> Tensor:
        gains = self.look.gain_field(photo @ self.own_gains, place)
        return self.look(pixel, gains, surround @ self.look.local_tone)


@torch.no_grad()
def fit_look(grids: Tensor, working_size: int, seed: int) -> Look | None:
    """None where the references share no taste. `grids` are as in `Samples`.

    They share one if a look and three gains for each photo explain them about as well as twelve
    numbers for each photo do. Otherwise all is left to the network.
    """
    random = torch.Generator().manual_seed(seed)
    raw, reference, smooth, weight = channels(grids[:: -(-len(grids) // _MAX_PHOTOS)])
    small, count, side = working_copy(smooth, working_size), len(raw), raw.shape[2]
    photo, row, column = _drawn(weight, random)
    pixels, targets = raw[photo, :, row, column], reference[photo, :, row, column]
    plain_error = _typical(_affine_errors(pixels, targets, count), count)

    look = Look(working_size)
    look.hues_in[:] = _first_hues(random)
    model = _Pixel(look, _first_gains(raw, reference, weight)).requires_grad_(False)
    stiffness = _STIFFNESS | {name: s / count for name, s in _STIFFNESS_FOR_ONE_PHOTO.items()}
    fitted: Weights = {name: model.get_parameter(name) for name in stiffness}
    solver = LeastSquares(
        lambda weights, *inputs: functional_call(model, weights, inputs), fitted, stiffness, targets
    )
    given = pixels, F.one_hot(photo, count).float(), place_terms(side)[row, column]
    places = (torch.stack([column, row], 1) + 0.5) * 2 / side - 1
    for step in range(1, _STEPS + 1):
        # The surrounds change little in a step, so each step takes them as given.
        gains = look.gain_field(model.own_gains[:, None, None], look.places)
        surrounds = _sampled(look.surrounds(small, gains), places)
        solver.step(*given, surrounds)
        for name, value in solver.weights.items():
            fitted[name][:] = value
        if step in _CHECKS:
            error = _typical(_errors(model(*given, surrounds), targets), count)
            if not error < _CHECKS[step] * max(plain_error, _CLOSE_ENOUGH):
                return None

    statistics = photo_statistics(small)
    look.typical[:], look.gains[:] = statistics.mean(0), model.own_gains.mean(0)
    look.shares[:] = shares_of(statistics - look.typical, model.own_gains - look.gains)
    levels = torch.cat([pixels, targets])
    look.reach[:] = torch.stack([levels.min().clamp(max=0), levels.max().clamp(min=1)])
    return look


def _drawn(weight: Tensor, random: torch.Generator) -> list[Tensor]:
    """The photo, row and column of each pixel to fit: equally many from each photo."""
    count, side = len(weight), weight.shape[2]
    each = max(_FEWEST_PIXELS // count, _PIXELS_PER_PHOTO)
    places = weight.flatten(1).multinomial(each, replacement=True, generator=random).flatten()
    return [torch.arange(count).repeat_interleave(each), places // side, places % side]


def _first_gains(raw: Tensor, reference: Tensor, weight: Tensor) -> Tensor:
    before, after = (
        linear((x * weight).sum((2, 3)) / weight.sum((2, 3))).clamp(min=0) for x in (raw, reference)
    )
    gains = ((after + 1e-3) / (before + 1e-3)).log()
    return gains - 0.25 * gains.mean().clamp(min=0)  # A curve does some of the lifting.


def _first_hues(random: torch.Generator) -> Tensor:
    """Half of the units part the colours around the grey axis, and the others anywhere."""
    directions = torch.randn(HUE_UNITS, 3, generator=random)
    directions[::2] -= directions[::2].mean(1, keepdim=True)
    directions = F.normalize(directions)
    greys = 0.8 * torch.rand(HUE_UNITS, 1, generator=random)
    return torch.cat([directions, -greys * directions.sum(1, keepdim=True)], 1)


def _sampled(cells: Tensor, places: Tensor) -> Tensor:
    """(N, G, G, C) at the `places` of the drawn pixels, bilinearly."""
    places = places.view(len(cells), 1, -1, 2)
    values = F.grid_sample(cells.permute(0, 3, 1, 2), places, "bilinear", "border", False)
    return values[:, :, 0].transpose(1, 2).flatten(0, 1)


def _errors(predicted: Tensor, targets: Tensor) -> Tensor:
    return ((predicted - targets) * ~both_clipped(predicted, targets)).norm(dim=-1)


def _affine_errors(pixels: Tensor, targets: Tensor, photos: int) -> Tensor:
    """Each pixel's error under the best affine colour map for its photo."""
    x, y = F.pad(pixels, (0, 1), value=1).view(photos, -1, 4), targets.view(photos, -1, 3)
    maps = torch.linalg.solve(x.mT @ x + 1e-4 * torch.eye(4), x.mT @ y)
    return _errors(x @ maps, y).flatten()


def _typical(errors: Tensor, photos: int) -> float:
    """The median photo's error at its upper quartile, which local edits do not reach."""
    return float(errors.view(photos, -1).quantile(0.75, 1).median())
