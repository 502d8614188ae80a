"""Which models a candidate starts from and faces, and on which pictures that is fair."""

from dataclasses import dataclass, replace

from mixrformer.data.manifests import TEST, Pair
from mixrformer.evaluation import gate
from mixrformer.model.stored import STARTER, StoredModel
from mixrformer.promotion.trial import Trial
from mixrformer.registry.versions import Version


@dataclass(frozen=True)
class Rivals:
    champion: Version | None
    models: dict[str, StoredModel]
    """The champion and the starter, where each takes part."""
    tests: list[Pair]
    """The test pairs that none of them has seen. In a cross-validation, the champion may have."""
    notes: list[str]


def find_rivals(trial: Trial, candidate: StoredModel | None = None) -> Rivals:
    def unseen_by(model: StoredModel, pairs: list[Pair]) -> list[Pair]:
        return gate.unseen(pairs, model.seen, trial.params.pair.duplicate_similarity)

    champion, tests, notes = trial.rival(), _apart_from_teachers(trial), []
    models = {gate.CHAMPION: trial.registry.load(champion)} if champion else {}
    if not trial.folds:
        for model in (*models.values(), *([candidate] if candidate else [])):
            tests = unseen_by(model, tests)

    starter = StoredModel.load(STARTER)
    fair = unseen_by(starter, tests)
    too_few = gate.too_few(fair, tests, trial.fewest_test_scenes) or 2 * len(fair) < len(tests)
    if len(fair) < len(tests) and too_few:
        notes.append(
            f"The starter model has seen {len(tests) - len(fair)} of the {len(tests)} test "
            "pictures, so it is left out as a rival and as a starting point."
        )
    elif not trial.new_lineage:
        models[gate.STARTER], tests = starter, fair
    return Rivals(champion, models, tests, notes)


def _apart_from_teachers(trial: Trial) -> list[Pair]:
    """Less the scenes that a test.txt lists, though they share seabed with what trains."""
    teachers = {pair.raw_sha256 for pair in trial.pairs if pair.split != TEST}
    tainted = {p.scene for p in trial.split(TEST) if not teachers.isdisjoint(p.overlaps.split())}
    return [pair for pair in trial.tests if pair.scene not in tainted]


def starting_point(trial: Trial, rivals: Rivals) -> tuple[StoredModel | None, str, list[str]]:
    """The parent model or None, its name in the registry, and notes on what was passed over."""
    order = [gate.CHAMPION, gate.STARTER, "scratch"]
    notes: list[str] = []
    for name in order[order.index(trial.params.train.start_from) :]:
        model = rivals.models.get(name)
        # A look alone has no network to start from; and no fold may descend from its own tests.
        if not model or not model.arch.network or (trial.folds and name == gate.CHAMPION):
            continue
        if replace(model.arch, look=False, detail=False) == trial.recipe.arch:
            number = rivals.champion.number if rivals.champion and name == gate.CHAMPION else name
            return model, str(number), notes
        notes.append(f"The network of {gate.NAMES[name]} has another shape than this recipe's.")
    return None, "scratch", notes
