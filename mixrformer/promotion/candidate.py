"""Training a trial's candidate, part by part, and keeping it in the trial's run."""

import json
import shutil
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from ruamel.yaml import YAML

from mixrformer import events
from mixrformer.data.manifests import Pair, write_manifest
from mixrformer.evaluation import gate
from mixrformer.model.devices import choose_device
from mixrformer.model.stored import StoredModel
from mixrformer.pictures.kinds import is_camera_raw
from mixrformer.promotion.held_out import PARTS_TAG, save_parts
from mixrformer.promotion.incumbent import Incumbent
from mixrformer.promotion.parts import Part, plan_parts
from mixrformer.promotion.reports import settle
from mixrformer.promotion.rivals import Rivals, find_rivals, starting_point
from mixrformer.promotion.teaching import Diverged, Teaching
from mixrformer.promotion.trial import Trial
from mixrformer.registry.runs import Run

_DIVERGED = "Training diverged: its loss is not a number. Try a lower train.learning_rate."
_NOTHING_NEW = "The champion has learnt from these very grades. Add a grade, or change one."


def open_run(trial: Trial) -> Run:
    """The trial's earlier run if it can go on, or else a new one."""
    run = trial.earlier_run() or trial.run_of_another_release(finished=False)
    rival = str(trial.registry.champion_number())
    # A half-trained child of a champion that has since gone is not finished.
    if run and (run.tags["champion_at_start"] == rival or _is_trained(trial, run)):
        run.tag(first_trial=run.tags.get("first_trial", run.tags["trial"]), trial=trial.key)
        run.set_status("RUNNING")
        return run
    tags = {"trial": trial.key, "owner": trial.owner, "champion_at_start": rival}
    tags |= {"data_digest": trial.grades.digest, "simulated": json.dumps(trial.simulated)}
    tags |= {"new_lineage": json.dumps(trial.request)} if trial.new_lineage else {}
    tags |= {"experiment": name} if (name := trial.workspace.settings.experiment) else {}
    return Run.start(trial.registry.store, tags | trial.inputs)


def _is_trained(trial: Trial, run: Run) -> bool:
    return PARTS_TAG in run.tags or bool(trial.registry.of_run(run.id))


def train_candidate(trial: Trial, run: Run) -> bool:
    """False if the trial ends here, with its verdict recorded."""
    if _is_trained(trial, run):
        return True
    if trial.new_lineage:
        events.message(f"This starts the new lineage asked for at {trial.request['at']}.")
    run.tag(device=str(choose_device(trial.workspace.settings.device)))
    incumbent = Incumbent.of(trial, trial.rival())
    parts, notes = plan_parts(trial, incumbent)
    trained: list[list[StoredModel]] = []
    for part in parts:
        rivals = find_rivals(trial, incumbent, part)
        if unfair := gate.too_few(rivals.tests, part.grades.tests, part.grades.fewest_test_scenes):
            notes.append(unfair.text)
            continue
        if len(parts) > 1 or part.dive:
            events.message(f"{part.cause} Learning {part.title}.".strip())
        try:
            trained.append(_teach(trial, run, incumbent, part, rivals, is_first=not trained))
        except Diverged:
            notes.append(_DIVERGED)
    if not trained:
        run.log_params(trial.settings_as_logged(trial.recipe))
        findings = [gate.Finding(False, note) for note in notes or [_NOTHING_NEW]]
        settle(trial, run, None, gate.Verdict(findings))
        return False

    with run.artifacts() as folder:
        save_parts(folder, run, trained)
        write_manifest(folder / "pairs.parquet", Pair, trial.pairs)
        shutil.copyfile(trial.workspace.data_file, folder / "data.dvc")
        _record_params(trial, [model for model, *_ in trained], folder / "params.yaml")
    run.tag(notes="\n".join(notes)[:2000], **{PARTS_TAG: str(len(trained))})
    shutil.rmtree(trial.workspace.state("training"), ignore_errors=True)
    return True


def _teach(
    trial: Trial, run: Run, incumbent: Incumbent, part: Part, rivals: Rivals, is_first: bool
) -> list[StoredModel]:
    """The part's model, then its folds'. The run's parameters and curves are the first part's."""
    parent, origin, notes = starting_point(trial, incumbent, part, rivals)
    for note in rivals.notes + notes:
        events.message(note)
    workspace, key = trial.workspace, trial.key_of(part.grades)
    # An upgrade changes the trial's key, and the run's checkpoint still holds.
    first_key = run.tags.get("first_trial", key) if key == trial.key else key
    teaching = Teaching(
        workspace,
        trial.params.train,
        part.grades,
        parent,
        origin,
        key=f"{run.id} {first_key} {parent and parent.id}",
        folder=workspace.state("training") / (key if part.dive else ""),
        threads=workspace.settings.threads,
    )
    if is_first:
        teaching = replace(
            teaching,
            on_plan=lambda recipe: run.log_params(trial.settings_as_logged(recipe)),
            on_history=run.log_history,
            on_learnt=run.log,
        )
    model, *folds = teaching.models()
    facts: dict[str, Any] = {
        "dive": part.dive,
        "dives": part.grades.dives,
        "cause": part.cause,
        "key": key,
    }
    from_raw = {is_camera_raw(PurePath(str(pair.raw))) for pair in part.grades.pairs}
    if len(from_raw) == 1:
        facts["source"] = "raw" if from_raw.pop() else "jpeg"
    facts["untested"] = sorted(part.grades.untested)
    return [replace(model, facts=model.facts | facts), *folds]


def _record_params(trial: Trial, parts: list[StoredModel], target: Path) -> None:
    """With the version that "champion" stood for, so that they give the same model later."""
    source = trial.workspace.root / "params.yaml"
    if trial.params.train.start_from != gate.CHAMPION:
        shutil.copyfile(source, target)
        return
    parents = {part.facts["parent_version"] or "scratch" for part in parts}
    numbers = [int(parent) for parent in parents if parent.isdecimal()]
    named = gate.STARTER if gate.STARTER in parents else "scratch"
    yaml = YAML()
    params = yaml.load(source)
    params.setdefault("train", {})["start_from"] = numbers[0] if numbers else named
    yaml.dump(params, target)
