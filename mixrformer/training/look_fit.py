"""Fitting a look to graded pairs: first what was done to each photo, then the rule behind it."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.func import functional_call

from mixrformer.model.look import HUE_UNITS, Look, Settings, linear, photo_statistics, place_terms
from mixrformer.model.picture_model import working_copy
from mixrformer.training.grids import channels
from mixrformer.training.least_squares import LeastSquares, unclipped_errors
from mixrformer.training.shares import FOR_CONTRAST, FOR_GAINS, FOR_VEIL, odd_one_out, shares_of

_MAX_PHOTOS = 48
_FEWEST_PIXELS, _PIXELS_PER_PHOTO = 4000, 150
_FREE_STEPS, _TIED_STEPS = 14, 4
_OWN = ("own_gains", "own_veils", "own_contrasts")  # In the order of `Settings`.
_STIFFNESS: dict[str, Tensor | float] = {
    "look.gains": 1e-8,
    "look.veil": 2e-2,
    "own_gains": 5e-6,
    "own_veils": 1.5e-2,
    "look.mix": 1.7e-5,
    "look.bends": 3e-6,
    "look.channel_bends": 5e-5,
    "look.mask_shifts": 1e-6,
    "look.unmix": 1e-5,
    "look.hues_in": 6e-7,
    "look.hues_out": 2e-6,
    "look.finish": torch.tensor([1.5e-4, 1.5e-4, 1.5e-4, 2e-3]),
}
# Local tone has a row for each mask and distance, and columns for an offset, a lift and contrast.
_BY_SOFT_MASK = torch.tensor([8e-7, 7e-6, 1e-4, 3e-4]).outer(torch.tensor([1, 3, 1.2]))
_BY_HARD_MASK = torch.tensor([1e-4, 5e-5, 1.8e-6, 2e-4]).outer(torch.tensor([25.0, 1, 6]))
# A photo shows what happens over long distances only once, so these give way as photos are added.
_STIFFNESS_FOR_ONE_PHOTO: dict[str, Tensor | float] = {
    "own_contrasts": 1.5e-5,
    "look.falloff": 2e-4,
    "look.local_tone": torch.cat([_BY_SOFT_MASK, _BY_HARD_MASK]),
}
_TIED_FOR_ONE_PHOTO = {"own_gains": 0.01, "own_veils": 2.5, "own_contrasts": 0.03}

_TO_WIDE = torch.tensor([[0.529, 0.330, 0.141], [0.098, 0.874, 0.028], [0.017, 0.118, 0.865]])
"""From sRGB's light to ProPhoto's."""
_SHOULDER, _SHOULDER_FROM = 0.15, 0.45  # The bend at each knot above this level.
_NUDGE = 0.05  # Of the exposure, to find how the masks follow it.

# Errors that tell whether references share a taste. Most are beside a colour map's for each photo.
_HOPELESS, _AS_GOOD, _FAR_BETTER = 1.6, 1.1, 0.3
_CLOSE_ENOUGH = 3 / 255
_FOLLOWS_A_RULE = 20 / 255

_PHOTOS_PER_ODD_GRADE = 4  # More odd grades than one in so many are a second taste.
_MOST_ODD_GRADES = 3  # Each costs a fit.
_ODD_TIMES, _ODD_ERROR = 3, 5 / 255  # An odd grade's error passes both: times the median's, too.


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
    fit = fit.without_odd_grades()
    look = fit.with_a_rule()
    clear = error < _FAR_BETTER * plain_error or fit.error_by_rule() < _FOLLOWS_A_RULE
    return look if clear or not demanding else None


@torch.no_grad()
def closest_look(grids: Tensor, working_size: int, seed: int) -> Look:
    """As `fit_look`, whether or not the references share a taste."""
    fit = _Fit(grids, working_size, seed)
    fit.with_own_settings(_FREE_STEPS)
    return fit.without_odd_grades().with_a_rule()


class _Grading(nn.Module):
    """The look on single pixels, with each photo's own settings added to the look's."""

    def __init__(self, look: Look, gains: Tensor) -> None:
        super().__init__()
        look.gains[:] = gains.mean(0)
        self.look, self.own_gains = look, nn.Parameter(gains - look.gains)
        self.own_veils = nn.Parameter(torch.zeros_like(gains))
        self.own_contrasts = nn.Parameter(torch.zeros(len(gains), 1))

    def forward(
        self, pixels: Tensor, photo: Tensor, place: Tensor, surrounds: Tensor, slopes: Tensor
    ) -> Tensor:
        """`photo` is one-hot. The surrounds are straight lines in the masks' exposures."""
        look = self.look
        gains, veil = look.gains + photo @ self.own_gains, look.veil + photo @ self.own_veils
        surrounds = surrounds + slopes * look.mask_exposures(gains)[..., None]
        tone = look.tone(surrounds.flatten(-2), photo @ self.own_contrasts)
        return look(pixels - veil, look.log_gains(gains, place).exp(), tone)


class _Fit:
    """A look being fitted to pixels drawn from the grids. Its errors are the median photo's."""

    def __init__(self, grids: Tensor, working_size: int, seed: int) -> None:
        self._grids, self._seed = grids[:: -(-len(grids) // _MAX_PHOTOS)], seed
        raw, reference, smooth, weight = channels(self._grids)
        self._small, count, side = working_copy(smooth, working_size), len(raw), raw.shape[2]
        self._statistics, self._count = photo_statistics(self._small), count
        photo, row, column = _drawn(weight, torch.Generator().manual_seed(seed))
        pixels, self._targets = raw[photo, :, row, column], reference[photo, :, row, column]
        self._drawn = pixels, F.one_hot(photo, count).float(), place_terms(side)[row, column]
        self._places = (torch.stack([column, row], 1) + 0.5) * 2 / side - 1

        look, levels = _first_look(), torch.cat([pixels, self._targets])
        look.reach[:] = torch.stack([levels.min().clamp(max=0), levels.max().clamp(min=1)])
        self._model = _Grading(look, _first_gains(raw, reference, weight)).requires_grad_(False)
        model = self._model
        stiffness = _STIFFNESS | {name: s / count for name, s in _STIFFNESS_FOR_ONE_PHOTO.items()}
        self._solver = LeastSquares(
            lambda weights, *given: functional_call(model, weights, given),
            self._inputs(),
            self._targets,
            {name: model.get_parameter(name) for name in stiffness},
            stiffness,
        )
        self._solver.rest["own_gains"] = torch.zeros(count, 3)

    def with_own_settings(self, steps: int) -> None:
        """Improve the look, with each photo's settings free."""
        for _ in range(steps):
            self._step()

    def without_odd_grades(self) -> "_Fit":
        """This fit, or a new one as far along, without the few grades that are unlike the rest."""
        fit = self
        for _ in range(min(self._count // _PHOTOS_PER_ODD_GRADE, _MOST_ODD_GRADES)):
            if (odd := fit._odd_grade()) is None:
                break
            fit = _Fit(fit._grids[torch.arange(fit._count) != odd], fit._small.shape[2], fit._seed)
            fit.with_own_settings(_FREE_STEPS)
        return fit

    def with_a_rule(self) -> Look:
        """Finish the look, with each photo's settings drawn toward a rule for them all."""
        solver, look = self._solver, self._model.look
        solver.stiffness |= {name: s / self._count for name, s in _TIED_FOR_ONE_PHOTO.items()}
        for _ in range(_TIED_STEPS):  # What the rule cannot give a photo, the rest of the look may.
            solver.rest |= dict(zip(_OWN, self._learn_rule(), strict=True))
            self._step()
        for name, by_rule in zip(_OWN, self._learn_rule(), strict=True):
            self._model.get_parameter(name)[:] = by_rule
        self._by_rule = self._model(*self._inputs())
        # The rule is about the graded photos' mean, which now goes into the look's own settings.
        gains, veils, contrasts = (self._model.get_parameter(name) for name in _OWN)
        look.gains.add_(gains.mean(0))
        look.veil.add_((veils - self._statistics.veil @ look.veil_shares).mean(0))
        look.contrast.add_(contrasts.mean(0))
        return look

    def error(self) -> float:
        return _typical(self._solver.errors(), self._count)

    def error_by_rule(self) -> float:
        """Of the finished look, which gives no photo settings of its own."""
        return _typical(unclipped_errors(self._by_rule, self._targets), self._count)

    def affine_error(self) -> float:
        """Of the best affine colour map for each photo."""
        return _typical(_affine_errors(self._drawn[0], self._targets, self._count), self._count)

    def _step(self) -> None:
        self._solver.step()
        for name, value in self._solver.weights.items():
            self._model.get_parameter(name)[:] = value
        self._solver.inputs = self._inputs()

    def _inputs(self) -> tuple[Tensor, ...]:
        """For `_Grading`, with the surrounds worked out about its present settings."""
        look = self._model.look
        exposures = look.mask_exposures(look.gains + self._model.own_gains)
        surrounds, nudged = (
            _sampled(look.surrounds(look.masks(self._small, e)), self._places).unflatten(1, (2, -1))
            for e in (exposures, exposures + _NUDGE)
        )
        slopes = (nudged - surrounds) / _NUDGE
        return *self._drawn, surrounds - slopes * (self._drawn[1] @ exposures)[..., None], slopes

    def _odd_grade(self) -> int | None:
        """One that no settings explain, or else one whose settings break the others' rule."""
        errors = _by_photo(self._solver.errors(), self._count, 0.5)
        if errors.max() > max(_ODD_TIMES * float(errors.median()), _ODD_ERROR):
            return int(errors.argmax())
        return odd_one_out(self._statistics.gains, self._model.own_gains)

    def _learn_rule(self) -> Settings:
        """Set the look's shares from the photos' own settings, and give what they make of those."""
        look, statistics = self._model.look, self._statistics
        look.typical[:], look.typical_spread[:] = (
            statistics.gains.mean(0),
            statistics.contrast.mean(0),
        )
        by_rule = []
        for name, shares, followed, expected in zip(
            _OWN,
            (look.gain_shares, look.veil_shares, look.contrast_shares),
            statistics,
            (FOR_GAINS, FOR_VEIL, FOR_CONTRAST),
            strict=True,
        ):
            own = self._model.get_parameter(name)
            shares[:] = shares_of(followed, own, expected)
            by_rule.append(own.mean(0) + (followed - followed.mean(0)) @ shares)
        return Settings(*by_rule)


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
    return gains - 0.2 * gains.mean().clamp(min=0)  # A curve does some of the lifting.


def _first_look() -> Look:
    """What editors do, which is what a look does where the grades do not say.

    They apply their curves in a wide colour space, with a shoulder toward white, and they treat
    hues alike at every brightness.
    """
    look = Look().requires_grad_(False)
    look.mix[:], look.unmix[:] = _TO_WIDE - torch.eye(3), _TO_WIDE.inverse() - torch.eye(3)
    look.bends[look.knots > _SHOULDER_FROM] = -_SHOULDER
    # Each unit parts the colours at another angle around the grey axis.
    angles = torch.arange(HUE_UNITS) * (torch.pi / HUE_UNITS + torch.pi)
    chroma_axes = F.normalize(torch.tensor([[1.0, -1, 0], [1, 1, -2]]))
    look.hues_in[:, :3] = torch.stack([angles.cos(), angles.sin()], 1) @ chroma_axes
    return look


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


def _by_photo(errors: Tensor, photos: int, quantile: float) -> Tensor:
    return errors.norm(dim=1).view(photos, -1).quantile(quantile, 1)


def _typical(errors: Tensor, photos: int) -> float:
    """The median photo's error at its upper quartile, which local edits do not reach."""
    return float(_by_photo(errors, photos, 0.75).median())
