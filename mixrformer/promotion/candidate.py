"""Training a trial's candidate, and registering it."""

import json
import shutil

from mixrformer import events
from mixrformer.data.manifests import Pair, write_manifest
from mixrformer.evaluation import gate
from mixrformer.promotion.held_out import FOLDS_TAG, save_folds
from mixrformer.promotion.reports import settle
from mixrformer.promotion.rivals import find_rivals, starting_point
from mixrformer.promotion.teaching import Diverged, Teaching
from mixrformer.promotion.trial import Trial
from mixrformer.registry.runs import Run
from mixrformer.registry.versions import Version

_DIVERGED = "Training diverged: its loss is not a number. Try a lower train.learning_rate."


def open_run(trial: Trial) -> Run:
    """The trial's earlier run if it can go on, or else a new one."""
    run = trial.earlier_run() or trial.run_of_another_release(finished=False)
    rival = str(trial.registry.champion_number())
    # A half-trained child of a champion that has since gone is not finished.
    if run and (run.tags["champion_at_start"] == rival or trial.registry.of_run(run.id)):
        run.tag(first_trial=run.tags.get("first_trial", run.tags["trial"]), trial=trial.key)
        run.set_status("RUNNING")
        return run
    tags = {"trial": trial.key, "owner": trial.owner, "champion_at_start": rival}
    tags |= {"data_digest": trial.data_digest, "simulated": json.dumps(trial.simulated)}
    tags |= {"new_lineage": json.dumps(trial.request)} if trial.new_lineage else {}
    return Run.start(trial.registry.store, tags | trial.inputs)


def train_candidate(trial: Trial, run: Run) -> Version | None:
    """None if the trial ends here, with its verdict recorded."""
    if version := trial.registry.of_run(run.id):
        return version
    if trial.new_lineage:
        events.message(f"This starts the new lineage asked for at {trial.request['at']}.")
    rivals = find_rivals(trial)
    parent, parent_name, notes = starting_point(trial, rivals)
    if unfair := gate.too_few(rivals.tests, trial.tests, trial.fewest_test_scenes):
        run.log_params(trial.settings_as_logged(trial.recipe))
        settle(trial, run, None, gate.Verdict([unfair]))
        return None
    for note in rivals.notes + notes:
        events.message(note)
    try:
        model, *held_out = Teaching(trial, run, parent, parent_name).models()
    except Diverged:
        settle(trial, run, None, gate.Verdict([gate.Finding(False, _DIVERGED)]))
        return None

    run.log_model(model)
    with run.artifacts() as folder:
        write_manifest(folder / "pairs.parquet", Pair, trial.pairs)
        save_folds(folder, held_out)
        for name in ("params.yaml", "data.dvc"):
            shutil.copyfile(trial.workspace.root / name, folder / name)
    dives = ", ".join(sorted({pair.dive for pair in trial.pairs}))
    parent_name = parent_name if model.facts["parent"] else "scratch"
    tags = {"model_id": model.id, "parent": parent_name, "dives": dives[:4000]}
    tags |= {"simulated": json.dumps(trial.simulated), "data_digest": trial.data_digest}
    tags |= {"lineage": trial.request["at"]} if trial.request else {}
    tags |= {FOLDS_TAG: str(len(held_out))} if held_out else {}
    version = trial.registry.register(run.id, tags)
    shutil.rmtree(trial.workspace.state("training"), ignore_errors=True)
    return version
