"""Which of a model's looks some pictures get. None stands for the shared one."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np

from mixrformer.data.layout import LOOSE
from mixrformer.errors import UserError
from mixrformer.model.stored import StoredModel
from mixrformer.text import folded

if TYPE_CHECKING:
    from mixrformer.data.manifests import Pair

SHARED = "shared"
"""What users call the look of the dives that have none of their own."""
_MOST_COMPARED = 256
_FEW_IN_COMMON = 0.1  # Of a dive's waters. Blank frames may be the same in any two dives.
_ALIKE = 25  # Levels. The halves of one dive lie 5 to 20 apart.
_HANDICAP = 2


def named_look(model: StoredModel, name: str) -> str | None:
    """`name` is a dive or its folder, in any case; or else "shared"."""
    typed = folded(PurePath(name).name or name)
    dives = [name] if name in model.dives else [d for d in model.dives if folded(d) == typed]
    if len(dives) == 1:
        return dives[0] if dives[0] in model.looks else None
    if typed != SHARED:
        known = ", ".join([*sorted(model.dives), SHARED])
        raise UserError(f"The model has no look for a dive {name!r}. Give one of: {known}.")
    return None


def best_look(model: StoredModel, waters: np.ndarray, dive: str | None = None) -> str | None:
    """The look of `dive` if the model knows it, or else the best match for these waters."""
    if not model.looks:
        return None
    name = known_as(model, waters, dive) if dive else None
    if name is None and len(waters):
        name = _best_match(model, _spread(waters))
    return name if name in model.looks else None


def known_as(model: StoredModel, waters: np.ndarray, dive: str) -> str | None:
    """The name that this dive had when the model was made. Its very pictures tell of a rename."""
    found = {water.tobytes() for water in waters}

    def share_of(name: str) -> float:
        return float(np.mean([water.tobytes() in found for water in model.dives[name]]))

    if dive in model.dives and share_of(dive) >= 0.5:  # As a rule; and no other need be tried.
        return dive
    shares = {name: share_of(name) for name in model.dives}
    former = max(shares, key=shares.__getitem__, default=dive)
    if shares.get(former, 0) > max(2 * shares.get(dive, 0), _FEW_IN_COMMON):
        return former
    if dive not in model.dives:
        return None
    is_reused = len(waters) and not shares[dive] and _gap(model.dives[dive], waters) > _ALIKE
    return None if is_reused else dive


def _best_match(model: StoredModel, waters: np.ndarray) -> str:
    """The dive whose water is most alike. Water that is like no dive's keeps the shared look."""
    gaps = {name: _gap(waters, known) for name, known in model.dives.items()}
    for name in model.looks:
        gaps[name] *= 1 if gaps[name] <= _ALIKE else _HANDICAP
    return min(gaps, key=lambda name: (gaps[name], name in model.looks, name))


def _gap(waters: np.ndarray, others: np.ndarray) -> float:
    from mixrformer.data.drift import distances  # SciPy is slow to import.

    return float(distances(waters, others).mean())


def waters_by_dive(rows: Iterable[Pair]) -> dict[str, np.ndarray]:
    from mixrformer.data.drift import stack_waters

    dives = defaultdict(list)
    for row in rows:
        if row.water:
            dives[row.dive].append(row.water)
    return {dive: _spread(stack_waters(waters)) for dive, waters in dives.items()}


def _spread(waters: np.ndarray) -> np.ndarray:
    """Few enough to keep in a model, and to compare quickly."""
    return np.ascontiguousarray(waters[:: 1 + len(waters) // _MOST_COMPARED])


def in_words(look: str | None) -> str:
    return "the shared look" if look is None else f"the look of {dive_in_words(look)}"


def dive_in_words(dive: str) -> str:
    return "the loose pictures" if dive == LOOSE else f"dive {dive}"
