"""The champion as a candidate meets it: which of its looks enhances each dive today."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mixrformer.data.fingerprints import stack
from mixrformer.data.manifests import Pair
from mixrformer.enhancing.looks import best_look
from mixrformer.model.stored import STARTER, StoredModel
from mixrformer.promotion.held_out import traced
from mixrformer.promotion.trial import Trial
from mixrformer.registry.versions import Version


@dataclass(frozen=True)
class Incumbent:
    version: Version | None
    model: StoredModel
    """The starter, where there is no version."""
    waters: dict[str, np.ndarray]

    @classmethod
    def of(cls, trial: Trial, version: Version | None) -> Incumbent:
        model = traced(trial.registry, version) if version else StoredModel.load(STARTER)
        return cls(version, model, trial.waters)

    def look_name(self, dive: str) -> str | None:
        return best_look(self.model, self.waters[dive], dive)

    def look_for(self, dive: str) -> StoredModel:
        return self.model.look(self.look_name(dive))

    def has_own_look(self, dive: str, pairs: Sequence[Pair]) -> bool:
        """Whether its look was made for it, under this name or an earlier one."""
        look = self.look_for(dive)
        made_for = look.facts.get("dive")
        return made_for is not None and (made_for == dive or share_learnt(look, pairs) > 0)


def share_learnt(model: StoredModel, pairs: Sequence[Pair]) -> float:
    """The share of these very pictures that it or an ancestor learnt from."""
    seen = {row.tobytes() for row in model.seen}
    prints = stack([pair.fingerprint for pair in pairs])
    return sum(row.tobytes() in seen for row in prints) / max(1, len(pairs))
