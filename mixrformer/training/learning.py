"""From pairs to a model's weights: the look, then the network, then the detail.

Each part is kept only where the grades call for it, so one recipe serves 5 pairs and 5,000.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from mixrformer.data.splitting.folds import folds
from mixrformer.model.architecture import Architecture
from mixrformer.model.detail import Detail
from mixrformer.model.picture_model import PictureModel
from mixrformer.model.stored import StoredModel
from mixrformer.training.dataset import Samples
from mixrformer.training.detail_fit import fit_detail, squared_error
from mixrformer.training.grids import channels, with_results
from mixrformer.training.local_edits import ignore_local_edits
from mixrformer.training.look_fit import fit_look
from mixrformer.training.loop import TrainingJob
from mixrformer.training.objective import squared_errors
from mixrformer.training.progress import Progress
from mixrformer.training.recipes import Recipe
from mixrformer.training.trainer import Trainer

Weights = dict[str, Tensor]
_FEWEST_FOR_A_NETWORK = 12  # Pairs. After a look, it learns fewer by heart and gains nothing.
_SHARES = (0.25, 0.5, 0.75, 1.0)  # Of the network's correction.
_LEAST_GAIN = 0.2  # In 8-bit levels. Less cannot be seen, and the network costs time.
_LAST_LAYERS = {"head", "slopes"}  # The network's correction is proportional to these.
_COMPARED = 48  # Pairs.
_CPU = torch.device("cpu")


@dataclass(frozen=True)
class Plan:
    """The look, if the references share a taste, and what is left for the network to learn."""

    samples: Samples
    look: Weights | None
    job: TrainingJob | None
    recipe: Recipe
    """The job's; or, without one, a recipe of no steps."""
    detail: Detail | None = None
    """What follows the look where no network is trained and kept."""
    base: StoredModel | None = None
    """The model whose finished results the look follows, if it does."""


@dataclass(frozen=True)
class Learnt:
    arch: Architecture
    weights: Weights
    progress: Progress
    network_share: float = 1.0


def make_plan(
    samples: Samples,
    validation: Samples | None,
    recipe: Recipe,
    seed: int,
    parent: StoredModel | None,
    base: StoredModel | None = None,
) -> Plan:
    """The network starts from the `parent`'s. Without `validation`, the plan finds its own.

    `base` is a network whose results the grades were made from.
    """
    look, detail = _look_of(samples, recipe, seed)
    if base and (plan := _plan_on(base, samples, recipe, seed, rival=look)):
        return plan
    start = _network_of(parent, after_a_look=bool(look)) if parent else None
    if not look:
        # So few pairs that none can validate are all needed, and the last weights are the best.
        recipe = recipe.sized(_pairs_in(samples, validation), bool(start))
        job = TrainingJob(recipe, seed, samples.grids, (validation or samples).grids, start)
        return Plan(samples, None, job, recipe)

    recipe, teaching = recipe.after_a_look(), samples
    if not validation and (inner := folds(samples.owners)):
        fold = inner[len(inner) // 2]
        teaching, validation = samples.teaching(fold), samples.of(fold.tests)
    if not validation or _pairs_in(teaching) < _FEWEST_FOR_A_NETWORK:
        return Plan(samples, look, None, replace(recipe, steps=0), detail)
    alone = _model_of(look, recipe)
    for part in (teaching, validation):
        ignore_local_edits(part.grids, alone)
    recipe = recipe.sized(_pairs_in(teaching, validation), bool(start))
    job = TrainingJob(recipe, seed, teaching.grids, validation.grids, start, look=look)
    return Plan(samples, look, job, recipe, detail)


def _plan_on(
    base: StoredModel, samples: Samples, recipe: Recipe, seed: int, rival: Weights | None
) -> Plan | None:
    """A look that follows the base's results, if it comes closer than the `rival` look does.

    What a network did to each place of each photo is in such grades, and no look could repeat it.
    """
    side = base.arch.working_size
    assert side
    grids = with_results(PictureModel.of(base), samples.grids)
    demanding = _pairs_in(samples) >= _FEWEST_FOR_A_NETWORK
    if not recipe.arch.working_size or not (look := fit_look(grids, side, seed, demanding)):
        return None
    arch = replace(base.arch, look=True, base=True)
    weights = _network_of(base, after_a_look=False) | _named("look", look.state_dict())
    model = PictureModel.with_weights(arch, weights)
    if rival and _error(_model_of(rival, recipe), samples) < _error(model, samples):
        return None
    detail = fit_detail(model, list(samples.windows.values()))
    return Plan(samples, look.state_dict(), None, replace(recipe, arch=arch, steps=0), detail, base)


def _error(model: PictureModel, samples: Samples) -> Tensor:
    results, references, _, weights = channels(with_results(model, samples.grids[:_COMPARED]))
    return squared_errors(results, references, weights).median()


def _look_of(samples: Samples, recipe: Recipe, seed: int) -> tuple[Weights | None, Detail | None]:
    """The look, and the detail that goes with it."""
    side, enough = recipe.arch.working_size, _pairs_in(samples) >= _FEWEST_FOR_A_NETWORK
    if not side or not (look := fit_look(samples.grids, side, seed, demanding=enough)):
        return None, None
    windows, first = list(samples.windows.values()), _model_of(look.state_dict(), recipe)
    detail = fit_detail(first, windows)
    # Noise that the editor took out flattens the curves. Blocks' means have less, but miss the
    # lightest and darkest tones of a fine texture, so the better of the two fits is kept.
    blocks = samples.averaged if detail else None
    if blocks and (other := fit_look(blocks.grids, side, seed, demanding=False)):
        second = _model_of(other.state_dict(), recipe)
        its_detail = fit_detail(second, windows)
        if squared_error(second, its_detail, windows) < squared_error(first, detail, windows):
            return other.state_dict(), its_detail
    return look.state_dict(), detail


def _model_of(look: Weights, recipe: Recipe) -> PictureModel:
    return PictureModel.with_weights(_look_alone(recipe), _named("look", look))


def carry_out(plan: Plan, train: Callable[[TrainingJob], Progress]) -> Learnt:
    progress = train(plan.job) if plan.job else Progress()
    if not plan.look or progress.diverged:
        return Learnt(plan.recipe.arch, progress.best, progress)

    share = _share_to_trust(plan.job, progress.best) if plan.job else 0
    arch, weights = _look_alone(plan.recipe), _named("look", plan.look)
    if share:
        arch, weights = plan.recipe.arch, _scaled(progress.best, share) | weights
    elif plan.base:
        arch, weights = plan.recipe.arch, _network_of(plan.base, after_a_look=False) | weights
    detail, windows = plan.detail, list(plan.samples.windows.values())
    if share:  # The network changes the colours that the detail was fitted after.
        detail = fit_detail(PictureModel.with_weights(arch, weights), windows)
    if detail:
        arch, weights = replace(arch, detail=True), weights | _named("detail", detail.state_dict())
    return Learnt(arch, weights, progress, share)


def _share_to_trust(job: TrainingJob, network: Weights) -> float:
    """The share of its correction that validates best, less a standard error. 0 if none helps.

    A person's tuning is partly chance, which a network learns as readily as the rest.
    """
    trainer = Trainer(job.recipe, job.seed, _CPU, look=job.look)

    def errors(share: float) -> Tensor:
        trainer.start_from(_scaled(network, share))
        return 255 / 10 ** (trainer.psnr(job.validation) / 20)

    def sure_gain(gains: Tensor) -> float:
        error = gains.std() / len(gains) ** 0.5 if len(gains) > 1 else gains.abs() / 2
        return float(gains.mean() - error)

    look_alone = errors(0)
    gain, share = max((sure_gain(look_alone - errors(share)), share) for share in _SHARES)
    return share if gain > _LEAST_GAIN else 0


def _network_of(parent: StoredModel, after_a_look: bool) -> Weights:
    """If it gains or loses a look, its old correction is wrong, and it starts with none."""
    weights = {
        k: torch.tensor(v)
        for k, v in parent.weights.items()
        if not k.startswith(("look.", "detail."))
    }
    return weights if parent.arch.adds_to_a_look == after_a_look else _scaled(weights, 0)


def _scaled(network: Weights, share: float) -> Weights:
    return {
        name: weight if _LAST_LAYERS.isdisjoint(name.split(".")) else share * weight
        for name, weight in network.items()
    }


def _look_alone(recipe: Recipe) -> Architecture:
    return replace(recipe.arch, look=True, network=False)


def _named(part: str, weights: Weights) -> Weights:
    return {f"{part}.{name}": weight for name, weight in weights.items()}


def _pairs_in(*parts: Samples | None) -> int:
    return sum(len(set(part.owners)) for part in parts if part)
