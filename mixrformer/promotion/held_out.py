"""The models of a cross-validation, each kept with the grades that it never saw."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mixrformer.data.manifests import Pair
from mixrformer.enhancing.engine import Engine
from mixrformer.evaluation.scoring import Source
from mixrformer.model.stored import StoredModel
from mixrformer.registry.versions import Registry, Version

_FOLDER = "folds"
FOLDS_TAG = "folds"


def save_folds(artifacts: Path, models: Sequence[StoredModel]) -> None:
    """Each model's facts name the raw pictures that were `held_out` from it."""
    for number, model in enumerate(models):
        model.save(artifacts / _FOLDER / f"{number}.safetensors")


def without_hindsight(registry: Registry, version: Version, whole: Engine) -> Source:
    """Each picture by the version's model that did not learn from it, where it has one."""
    engines: dict[str | None, Engine] = {}
    for number in range(int(version.tags.get(FOLDS_TAG, 0))):
        model = registry.read(version, f"{_FOLDER}/{number}.safetensors", StoredModel.load)
        engines |= dict.fromkeys(model.facts["held_out"], whole.with_model(model, 1))

    def result(pair: Pair, raw: np.ndarray) -> np.ndarray:
        return engines.get(pair.raw_sha256, whole)(raw)

    return result
