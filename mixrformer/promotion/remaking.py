"""Making a version again from its record."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from mixrformer import __version__, events
from mixrformer.data.manifests import Pair, Picture, read_manifest
from mixrformer.errors import UserError
from mixrformer.model.stored import STARTER, StoredModel
from mixrformer.params import load_params
from mixrformer.promotion.grades import Grades
from mixrformer.promotion.held_out import traced
from mixrformer.promotion.teaching import Teaching
from mixrformer.registry.versions import Registry, Version
from mixrformer.text import counted

_NAMED = 3


def remake(registry: Registry, version: Version) -> tuple[StoredModel, StoredModel]:
    """The version's model, and that model trained again part by part. Nothing is registered."""
    model, starter = traced(registry, version), StoredModel.load(STARTER)
    pictures = read_manifest(registry.store.workspace.manifest("pictures"), Picture)
    paths = {picture.sha256: picture.path for picture in pictures}
    parts = {part.id: part for part in model.parts}
    lessons = {
        name: _lesson(registry, part, paths, starter)
        for name, part in parts.items()
        if "run" in part.facts  # The starter is shipped, not trained here.
    }
    for name, lesson in lessons.items():
        if (release := parts[name].facts.get("code_version")) != __version__:
            events.message(f"Release {release} made {name}. Install that one for the same weights.")
        with tempfile.TemporaryDirectory() as folder:
            again = next(replace(lesson, folder=Path(folder)).models())
        parts[name] = replace(again, facts=parts[name].facts | again.facts)
    looks = {dive: parts[look.id] for dive, look in model.looks.items()}
    return model, replace(parts[model.shared.id], looks=looks, dives=model.dives)


def _lesson(
    registry: Registry, part: StoredModel, paths: Mapping[str | None, str], starter: StoredModel
) -> Teaching:
    facts, workspace = part.facts, registry.store.workspace
    params = registry.read_run(facts["run"], "params.yaml", load_params)
    pairs = registry.read_run(facts["run"], "pairs.parquet", lambda file: read_manifest(file, Pair))
    pairs = [pair for pair in pairs if pair.dive in facts.get("dives", [pair.dive])]
    grades = Grades(pairs, params.gate.min_test_scenes)
    missing = [
        str(path)
        for pair in grades.teachers + grades.validating
        for path, sha256 in ((pair.raw, pair.raw_sha256), (pair.reference, pair.reference_sha256))
        if sha256 not in paths
    ]
    if missing:
        raise UserError(
            f"data/ lacks {counted(len(missing), 'file')} as the version learnt from them, such as "
            f"{', '.join(missing[:_NAMED])}. Put them back, under any name, and run: dvc repro "
            f"ingest. The data.dvc of MLflow run {facts['run']} names them on a remote."
        )
    found = [
        replace(pair, raw=paths.get(pair.raw_sha256), reference=paths.get(pair.reference_sha256))
        for pair in pairs
    ]
    if facts.get("parent_version") == "starter" and facts["parent"] != starter.id:
        raise UserError(
            f"It started from the starter model of release {facts.get('code_version')}. "
            "Install that release to make it again."
        )
    parent, origin = _parent(registry, facts["parent"], starter)
    threads = facts.get("threads", workspace.settings.threads)
    grades = replace(grades, pairs=found)
    return Teaching(workspace, params.train, grades, parent, origin, part.id, Path(), threads)


def _parent(
    registry: Registry, model_id: str | None, starter: StoredModel
) -> tuple[StoredModel | None, str]:
    if not model_id:
        return None, "scratch"
    if model_id == starter.id:
        return starter, "starter"
    for version in registry.versions():
        if model_id in version.ids:
            model = registry.load(version)
            part = next(p for p in model.parts if p.id == model_id)
            return part, str(version.number)
    raise UserError(f"It started from the model {model_id}, which this release and registry lack.")
