"""Which models a part starts from and faces, and on which pictures that is fair."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from mixrformer.data.manifests import TEST, Pair
from mixrformer.evaluation import gate
from mixrformer.model.stored import STARTER, StoredModel
from mixrformer.promotion.held_out import as_far_as_kept
from mixrformer.promotion.incumbent import Incumbent
from mixrformer.promotion.parts import Part
from mixrformer.promotion.trial import Trial

ModelFor = Callable[[Pair], StoredModel]


@dataclass(frozen=True)
class Rivals:
    models: dict[str, ModelFor]
    """The champion and the starter, where each takes part."""
    tests: list[Pair]
    """The test pairs that none of them has seen. With few grades, the champion may have."""
    notes: list[str]


def find_rivals(
    trial: Trial, incumbent: Incumbent, part: Part, candidate: ModelFor | None = None
) -> Rivals:
    def unseen_by(model_for: ModelFor, pairs: list[Pair]) -> list[Pair]:
        models = {pair: model_for(pair) for pair in pairs}
        tainted = set()
        for model in {model.id: model for model in models.values()}.values():
            own = [pair for pair in pairs if models[pair].id == model.id]
            fair = gate.unseen(own, model.seen, trial.params.pair.duplicate_similarity)
            tainted |= {pair.scene for pair in own} - {pair.scene for pair in fair}
        return [pair for pair in pairs if pair.scene not in tainted]

    grades, notes = part.grades, []
    tests = _apart_from_teachers(trial, grades.tests)
    models = {gate.CHAMPION: _champion(trial, incumbent)} if incumbent.version else {}
    if candidate:
        tests = unseen_by(candidate, tests)
    for model_for in models.values():
        fair = unseen_by(model_for, tests)
        if grades.has_test_split or not gate.too_few(fair, tests, grades.min_test_scenes):
            tests = fair

    starter = StoredModel.load(STARTER)
    fair = unseen_by(lambda _pair: starter, tests)
    too_few = gate.too_few(fair, tests, grades.fewest_test_scenes) or 2 * len(fair) < len(tests)
    if len(fair) < len(tests) and too_few:
        notes.append(
            f"The starter model has seen {len(tests) - len(fair)} of the {len(tests)} test "
            "pictures, so it is left out as a rival and as a starting point."
        )
    elif not trial.new_lineage:
        models[gate.STARTER], tests = lambda _pair: starter, fair
    return Rivals(models, tests, notes)


def _champion(trial: Trial, incumbent: Incumbent) -> ModelFor:
    look_name = cache(incumbent.look_name)
    folds = cache(lambda look: as_far_as_kept(trial.registry, incumbent.model.look(look)))
    return lambda pair: folds(look_name(pair.dive))(pair.raw_sha256)


def _apart_from_teachers(trial: Trial, tests: list[Pair]) -> list[Pair]:
    """Less the scenes that a test.txt lists, though they share seabed with what trains."""
    teachers = {pair.raw_sha256 for pair in trial.pairs if pair.split != TEST}
    listed = trial.grades.split(TEST)
    tainted = {pair.scene for pair in listed if not teachers.isdisjoint(pair.overlaps.split())}
    return [pair for pair in tests if pair.scene not in tainted]


def starting_point(
    trial: Trial, incumbent: Incumbent, part: Part, rivals: Rivals
) -> tuple[StoredModel | None, str, list[str]]:
    """The parent model or None, its name in the registry, and notes on what was passed over."""
    choice, parents = trial.params.train.start_from, {}
    if isinstance(choice, int):
        incumbent = Incumbent.of(trial, trial.registry.version(choice))
    if incumbent.version and choice not in (gate.STARTER, "scratch"):
        model = incumbent.look_for(part.dive) if part.dive else incumbent.model.shared
        parents[str(incumbent.version.number)] = model
    if gate.STARTER in rivals.models and choice != "scratch":
        parents[gate.STARTER] = StoredModel.load(STARTER)

    notes: list[str] = []
    held_out = [pair for fold in part.grades.folds for pair in fold.tests]
    for name, model in parents.items():
        unseen = gate.unseen(held_out, model.seen, trial.params.pair.duplicate_similarity)
        # A look alone has no network to start from; and no fold may descend from its own tests.
        if not model.arch.network or (name != gate.STARTER and len(unseen) < len(held_out)):
            continue
        wanted = trial.recipe.arch
        plain = replace(model.arch, look=False, base=False, detail=False)
        if replace(plain, tone_curve=wanted.tone_curve) == wanted:
            return model, name, notes
        whose = gate.NAMES.get(name, f"version {name}")
        notes.append(f"The network of {whose} has another shape than this recipe's.")
    return None, "scratch", notes
