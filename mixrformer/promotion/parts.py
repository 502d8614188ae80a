"""What a trial trains: the shared model, and a look of its own for each dive that may need one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mixrformer import events
from mixrformer.data.manifests import Pair
from mixrformer.enhancing.looks import dive_in_words
from mixrformer.files import digest
from mixrformer.promotion.grades import Grades
from mixrformer.promotion.incumbent import Incumbent, share_learnt
from mixrformer.promotion.trial import Trial
from mixrformer.training import tastes
from mixrformer.training.dataset import load_samples

ATTEMPTS = "attempts"
"""A version's tag, which lists each `attempt` of its trial. None is made twice: it has failed, or
a person has undone it."""
_A_FEW_SCENES = 40  # A new dive with more has the weight to move the shared model.
_PROBED_SCENES, _PROBE_SIDE = 16, 96


@dataclass(frozen=True)
class Part:
    dive: str | None
    """None for the shared model."""
    grades: Grades
    cause: str = ""
    """Why the dive's grades are kept from the shared model, if they are for their taste."""

    @property
    def title(self) -> str:
        return f"the look of {dive_in_words(self.dive)}" if self.dive else "the shared model"


def plan_parts(trial: Trial, incumbent: Incumbent) -> tuple[list[Part], list[str]]:
    """The parts worth training, the shared one first; and notes on those that are not."""
    dives = {dive: trial.grades.of({dive}) for dive in trial.grades.dives}
    own = [dive for dive in dives if incumbent.has_own_look(dive, dives[dive].pairs)]
    others = {dive: grades for dive, grades in dives.items() if dive not in own}
    causes = _in_another_taste(trial, incumbent, others)
    shared = trial.grades.of(others.keys() - causes.keys())
    new = [
        dive for dive in shared.dives if incumbent.version and _is_new(dives[dive], incumbent, dive)
    ]
    # A gain on a new dive alone is no reason to change the others: its own look delivers that.
    new = new if len(new) < len(shared.dives) else []
    parts = [Part(None, replace(shared, untested=frozenset(new)))] if shared.pairs else []
    parts += [Part(dive, dives[dive], causes.get(dive, "")) for dive in (*own, *causes, *new)]

    tried_in = {
        made: version.number
        for version in trial.registry.versions()
        for made in version.tags.get(ATTEMPTS, "").split()
    }
    due, notes = [], []
    for part in parts:
        current = incumbent.look_for(part.dive) if part.dive else incumbent.model.shared
        if current.facts.get("key") == trial.key_of(part.grades):
            continue
        if not part.grades.can_be_tested:
            needed = part.grades.fewest_test_scenes
            notes.append(
                f"{part.cause} Too few separate scenes are graded to test {part.title}: it "
                f"takes {needed}.".strip()
            )
        elif number := tried_in.get(attempt(trial, incumbent, part)):
            if part.cause or not part.dive:
                notes.append(
                    f"{part.cause} Version {number} has tried {part.title} on these grades.".strip()
                )
        else:
            due.append(part)
    return due, notes


def attempt(trial: Trial, incumbent: Incumbent, part: Part) -> str:
    """Names all that decides a part's verdict."""
    rivals = sorted({incumbent.look_for(dive).id for dive in part.grades.dives})
    return digest([trial.key_of(part.grades), part.dive is None, rivals, trial.gate_key])


def _is_new(grades: Grades, incumbent: Incumbent, dive: str) -> bool:
    learnt = share_learnt(incumbent.look_for(dive), grades.teachers)
    return grades.can_be_tested and grades.scenes <= _A_FEW_SCENES and learnt < 0.5


def _in_another_taste(
    trial: Trial, incumbent: Incumbent, dives: dict[str, Grades]
) -> dict[str, str]:
    """The dives that cannot share a look with the one that sets the taste, each with the cause.

    That one is the largest that the champion has learnt from, or else the largest.
    """
    scenes = {dive: _one_of_each_scene(grades.teachers) for dive, grades in dives.items()}
    scenes = {dive: pairs for dive, pairs in scenes.items() if len(pairs) > 1}
    if len(scenes) < 2:
        return {}

    def weight(dive: str) -> tuple[bool, bool, int]:
        learnt = incumbent.version and share_learnt(incumbent.model.shared, scenes[dive]) > 0.5
        return dives[dive].can_be_tested, bool(learnt), len(scenes[dive])

    anchor, causes = max(scenes, key=weight), {}
    with events.activity("Comparing the dives' tastes"):
        taste = tastes.Taste(_probe(trial, scenes[anchor]), trial.params.train.seed)
        for dive in sorted(scenes.keys() - {anchor}):
            if clash := taste.clash_with(_probe(trial, scenes[dive])):
                causes[dive] = (
                    f"The grades of {dive_in_words(dive)} are in another taste than those of "
                    f"{dive_in_words(anchor)}, or in very different water: the other's look is "
                    f"{clash.other:.0f} levels off, where their own is {clash.alone:.0f}. They do "
                    "not teach the shared model."
                )
    return causes


def _one_of_each_scene(pairs: Sequence[Pair]) -> list[Pair]:
    return list({pair.scene: pair for pair in pairs}.values())


def _probe(trial: Trial, pairs: Sequence[Pair]) -> tastes.Probe:
    data, threads = trial.workspace.data, trial.workspace.settings.threads
    grids = load_samples(
        data, pairs[:_PROBED_SCENES], tastes.ARCH, _PROBE_SIDE, threads, detail=False
    ).grids
    return tastes.Probe(grids[::2], grids[1::2])
