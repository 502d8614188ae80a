"""Fitting a look to graded pairs: first what was done to each photo, then the rule behind it."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.func import functional_call

from mixrformer.model.architecture import HUE_UNITS
from mixrformer.model.look import Look, linear, photo_statistics, place_terms
from mixrformer.model.picture_model import working_copy
from mixrformer.training.dataset import channels
from mixrformer.training.least_squares import LeastSquares, Weights, unclipped_errors
from mixrformer.training.shares import FOR_GAINS, FOR_VEIL, shares_of

_MAX_PHOTOS = 48
_FEWEST_PIXELS, _PIXELS_PER_PHOTO = 5000, 150
_FREE_STEPS, _TIED_STEPS = 14, 4
_STIFFNESS = {
    "own_gains": 1e-8,
    "own_veils": 1e-2,
    "look.mix": 1e-5,
    "look.bends": 1e-6,
    "look.channel_bends": 8e-5,
    "look.hues_in": 3e-7,
    "look.hues_out": 3e-6,
    "look.finish": 1e-5,
}
# A photo shows what happens over long distances only once, so these give way as photos are added.
_STIFFNESS_FOR_ONE_PHOTO = {
    "look.falloff": torch.tensor(5e-5),
    "look.local_tone": torch.tensor([1e-6, 2.5e-6, 2.5e-5, 2.5e-4]).repeat(2)[:, None],
}
_TIED_FOR_ONE_PHOTO = {"own_gains": 0.02, "own_veils": 0.6}

# Errors that tell whether references share a taste. Most are beside a colour map's for each photo.
_HOPELESS, _AS_GOOD, _FAR_BETTER = 1.6, 1.1, 0.3
_CLOSE_ENOUGH = 3 / 255
_FOLLOWS_A_RULE = 20 / 255


class _Grading(nn.Module):
    """The look on single pixels, with gains and a veil of each photo's own."""

    def __init__(self, look: Look, own_gains: Tensor) -> None:
        super().__init__()
        self.look, self.own_gains = look, nn.Parameter(own_gains)
        self.own_veils = nn.Parameter(torch.zeros_like(own_gains))

    def forward(self, pixels: Tensor, photo: Tensor, place: Tensor, surrounds: Tensor) -> Tensor:
        """`photo` is one-hot."""
        gains = self.look.gain_field(photo @ self.own_gains, place)
        return self.look(pixels - photo @ self.own_veils, gains, surrounds @ self.look.local_tone)


@torch.no_grad()
def fit_look(grids: Tensor, working_size: int, seed: int, demanding: bool) -> Look | None:
    """None where the references share no taste. `grids` are as in `Samples`.

    With each photo's own settings, a look must explain them as well as a free colour map for each
    photo does. If `demanding`, it must do far better, or else come close by its rule alone.
    """
    fit = _Fit(grids, working_size, seed)
    plain_error = max(fit.affine_error(), _CLOSE_ENOUGH)
    for limit in (_HOPELESS, _AS_GOOD):
        fit.with_own_settings(_FREE_STEPS // 2)
        if not (error := fit.error()) < limit * plain_error:
            return None
    look = fit.with_a_rule()
    clear = error < _FAR_BETTER * plain_error or fit.error_by_rule() < _FOLLOWS_A_RULE
    return look if clear or not demanding else None


@torch.no_grad()
def closest_look(grids: Tensor, working_size: int, seed: int) -> Look:
    """As `fit_look`, whether or not the references share a taste."""
    fit = _Fit(grids, working_size, seed)
    fit.with_own_settings(_FREE_STEPS)
    return fit.with_a_rule()


class _Fit:
    """A look being fitted to pixels drawn from the grids. Its errors are the median photo's."""

    def __init__(self, grids: Tensor, working_size: int, seed: int) -> None:
        random = torch.Generator().manual_seed(seed)
        raw, reference, smooth, weight = channels(grids[:: -(-len(grids) // _MAX_PHOTOS)])
        small, count, side = working_copy(smooth, working_size), len(raw), raw.shape[2]
        photo, row, column = _drawn(weight, random)
        pixels, targets = raw[photo, :, row, column], reference[photo, :, row, column]

        look = Look()
        look.hues_in[:] = _first_hues(random)
        look.mid_light[:] = 1.5 * linear(small.mean((2, 3))).mean() + 1e-3
        levels = torch.cat([pixels, targets])
        look.reach[:] = torch.stack([levels.min().clamp(max=0), levels.max().clamp(min=1)])
        model = _Grading(look, _first_gains(raw, reference, weight)).requires_grad_(False)
        surrounds = _sampled(
            look.surrounds(small), (torch.stack([column, row], 1) + 0.5) * 2 / side - 1
        )
        inputs = pixels, F.one_hot(photo, count).float(), place_terms(side)[row, column], surrounds
        stiffness = _STIFFNESS | {name: s / count for name, s in _STIFFNESS_FOR_ONE_PHOTO.items()}
        self._solver = LeastSquares(
            lambda weights, *given: functional_call(model, weights, given),
            inputs,
            targets,
            {name: model.get_parameter(name) for name in stiffness},
            stiffness,
        )
        self._model, self._inputs, self._targets = model, inputs, targets
        self._small, self._count = small, count

    def with_own_settings(self, steps: int) -> None:
        """Improve the look, with each photo's gains and veil free."""
        for _ in range(steps):
            self._solver.step()

    def with_a_rule(self) -> Look:
        """Finish the look, with each photo's gains and veil drawn toward a rule for them all."""
        solver, model, look = self._solver, self._model, self._model.look
        solver.stiffness |= {name: s / self._count for name, s in _TIED_FOR_ONE_PHOTO.items()}
        statistics = photo_statistics(self._small)
        _learn_rule(look, statistics, solver.weights)
        for _ in range(_TIED_STEPS):  # What the rule cannot give a photo, the rest of the look may.
            solver.rest["own_gains"], solver.rest["own_veils"] = look.settings(self._small)
            solver.step()
            _learn_rule(look, statistics, solver.weights)
        for name, value in solver.weights.items():
            model.get_parameter(name)[:] = value
        model.own_gains[:], model.own_veils[:] = look.settings(self._small)
        return look

    def error(self) -> float:
        return _typical(self._solver.errors(), self._count)

    def error_by_rule(self) -> float:
        """Of the finished look, which gives no photo settings of its own."""
        return _typical(unclipped_errors(self._model(*self._inputs), self._targets), self._count)

    def affine_error(self) -> float:
        """Of the best affine colour map for each photo."""
        return _typical(_affine_errors(self._inputs[0], self._targets, self._count), self._count)


def _learn_rule(look: Look, statistics: tuple[Tensor, Tensor], weights: Weights) -> None:
    """Make the look's settings for these photos come close to their own."""
    for_gains, for_veil = statistics
    gains, veils = weights["own_gains"], weights["own_veils"]
    look.typical[:], look.gains[:] = for_gains.mean(0), gains.mean(0)
    look.gain_shares[:] = shares_of(for_gains, gains, FOR_GAINS)
    look.veil_shares[:] = shares_of(for_veil, veils, FOR_VEIL)
    look.veil[:] = (veils - for_veil @ look.veil_shares).mean(0)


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


def _affine_errors(pixels: Tensor, targets: Tensor, photos: int) -> Tensor:
    """Each pixel's error under the best affine colour map for its photo."""
    x, y = F.pad(pixels, (0, 1), value=1).view(photos, -1, 4), targets.view(photos, -1, 3)
    maps = torch.linalg.solve(x.mT @ x + 1e-4 * torch.eye(4), x.mT @ y)
    return unclipped_errors(x @ maps, y).flatten(0, 1)


def _typical(errors: Tensor, photos: int) -> float:
    """The median photo's error at its upper quartile, which local edits do not reach."""
    return float(errors.norm(dim=1).view(photos, -1).quantile(0.75, 1).median())
