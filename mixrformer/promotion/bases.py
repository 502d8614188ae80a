"""The network that a look can follow, where the grades are corrections of its results."""

from collections import Counter

from mixrformer.enhancer import model_with_id
from mixrformer.evaluation.gate import unseen
from mixrformer.model.stored import STARTER, StoredModel
from mixrformer.promotion.grades import Grades
from mixrformer.workspace import Workspace

_LEAST_SHARE = 1 / 3  # Of the grades.


def base_for(workspace: Workspace, grades: Grades) -> StoredModel | None:
    """None where they began as the results of a look alone, which a new look can repeat."""
    origins = Counter(pair.started_from for pair in grades.teachers if pair.started_from)
    if origins.total() < max(1, _LEAST_SHARE * len(grades.teachers)):
        return None
    whole = _found(workspace, origins.most_common(1)[0][0])
    model = whole.look(grades.dives[0] if len(grades.dives) == 1 else None)
    if model.arch.base:
        model = _found(workspace, model.facts["base"])
    similarity = workspace.params().pair.duplicate_similarity
    is_fair = len(unseen(grades.tests, model.seen, similarity)) == len(grades.tests)
    return model if model.arch.lifts and not model.arch.look and is_fair else None


def _found(workspace: Workspace, part_id: str) -> StoredModel:
    """One that is gone was an earlier starter, and today's is the nearest to it."""
    return model_with_id(workspace, part_id) or StoredModel.load(STARTER)
