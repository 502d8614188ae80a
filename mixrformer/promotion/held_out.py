"""A run's trained models: each part of the candidate, and the folds that test it.

A part's facts name its `run` and its `folds` there, and a fold's name what was `held_out` from it.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from mixrformer.errors import UserError
from mixrformer.model.stored import StoredModel
from mixrformer.registry.runs import Run
from mixrformer.registry.versions import Registry, Version

PARTS_TAG = "parts"


def save_parts(artifacts: Path, run: Run, parts: Sequence[Sequence[StoredModel]]) -> None:
    """Each part is its model, then those of its folds."""
    saved = 0
    for number, (model, *folds) in enumerate(parts):
        names = [_fold_file(saved + i) for i in range(len(folds))]
        for name, fold in zip(names, folds, strict=True):
            fold.save(artifacts / name)
        saved += len(folds)
        facts = model.facts | {"run": run.id, "folds": names}
        replace(model, facts=facts).save(artifacts / _part_file(number))


def parts_of(registry: Registry, run: Run) -> list[StoredModel]:
    """None until its training is done."""
    if PARTS_TAG in (tags := run.tags):
        files = map(_part_file, range(int(tags[PARTS_TAG])))
        return [registry.read_run(run.id, file, StoredModel.load) for file in files]
    version = registry.of_run(run.id)
    return [traced(registry, version)] if version else []


def traced(registry: Registry, version: Version) -> StoredModel:
    """Its model. Up to format 3, the registry alone held the facts that are added here."""
    model = registry.load(version)
    if "run" in model.facts or model.looks:
        return model
    facts = {
        "run": version.run_id,
        "folds": [_fold_file(number) for number in range(int(version.tags.get("folds", 0)))],
        "key": Run(registry.store, version.run_id).tags.get("trial"),
    }
    return replace(model, facts=model.facts | facts)


def without_hindsight(registry: Registry, part: StoredModel) -> Callable[[str | None], StoredModel]:
    """By a raw picture's hash: the part's fold that did not learn from it, or else the part."""
    models: dict[str | None, StoredModel] = {}
    for file in part.facts.get("folds", []):
        fold = registry.read_run(part.facts["run"], file, StoredModel.load)
        models |= dict.fromkeys(fold.facts["held_out"], fold)
    return lambda raw_sha256: models.get(raw_sha256, part)


def as_far_as_kept(registry: Registry, part: StoredModel) -> Callable[[str | None], StoredModel]:
    """As `without_hindsight`, for a rival. With its folds lost it is itself, which favours it."""
    with suppress(UserError):
        return without_hindsight(registry, part)
    return lambda _raw_sha256: part


def _part_file(number: int) -> str:
    return f"parts/{number}.safetensors"


def _fold_file(number: int) -> str:
    return f"folds/{number}.safetensors"
