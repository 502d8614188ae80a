"""How often each scene has tested a candidate since it last saw one promoted."""

from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import pandas as pd

from mixrformer.errors import UserError
from mixrformer.evaluation.gate import CANDIDATE
from mixrformer.promotion.trial import Trial
from mixrformer.registry.runs import Run
from mixrformer.registry.standing import gate_outcome
from mixrformer.registry.versions import PROMOTED

PASSED_PARTS = "passed_parts"
"""A version's tag, which lists the ids of the parts that passed in its trial."""


def earlier_tries(trial: Trial, run: Run, own_ids: Collection[str]) -> Counter[str]:
    """By scene, from the registry, which all clones share. The same weights count once."""
    tries: Counter[str] = Counter()
    counted = set(own_ids)
    for version in trial.registry.versions():
        tags = version.tags
        if version.run_id == run.id or tags.get("lineage") != trial.request.get("at"):
            continue
        with suppress(UserError):  # It was never scored, or its files are lost.
            for model, scenes in trial.registry.read(version, "scores.csv", _tested).items():
                passed = model in tags.get(PASSED_PARTS, model).split() or not model
                if passed and gate_outcome(version) == PROMOTED:
                    tries = Counter({scene: n for scene, n in tries.items() if scene not in scenes})
                elif model not in counted:
                    tries.update(scenes)
                counted.add(model or tags["model_id"])
    return tries


def _tested(file: Path) -> dict[str, set[str]]:
    """The scenes, by the id of each part. Up to 0.5.0 there was one part, and no column for it."""
    rows = pd.read_csv(file, dtype=str)
    rows = rows[rows.method == CANDIDATE].assign(model=lambda rows: rows.get("model", ""))
    return {str(model): set(group.scene) for model, group in rows.groupby("model")}
