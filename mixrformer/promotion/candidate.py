"""Training a trial's candidate, and registering it."""

import json
import shutil
from dataclasses import asdict

import numpy as np
import torch

from mixrformer import events
from mixrformer.data.drift import stack_waters
from mixrformer.data.fingerprints import stack
from mixrformer.data.manifests import TEST, TRAIN, VALIDATION, Pair, write_manifest
from mixrformer.evaluation import gate
from mixrformer.model.devices import choose_device
from mixrformer.model.export import with_graph
from mixrformer.model.stored import StoredModel
from mixrformer.promotion.reports import settle
from mixrformer.promotion.rivals import find_rivals, starting_point
from mixrformer.promotion.trial import Trial
from mixrformer.registry.runs import Run, code_version
from mixrformer.registry.versions import Version
from mixrformer.text import counted
from mixrformer.training.dataset import load_pairs, stored_side
from mixrformer.training.distributed import train_with_torchrun
from mixrformer.training.loop import TrainingJob, train
from mixrformer.training.progress import Progress
from mixrformer.training.recipes import Recipe

_DIVERGED = "Training diverged: its loss is not a number. Try a lower train.learning_rate."


def open_run(trial: Trial) -> Run:
    """The trial's earlier run if it can go on, or else a new one."""
    run, rival = trial.earlier_run(), str(trial.registry.champion_number())
    # A half-trained child of a champion that has since gone is not finished.
    if run and (run.tags["champion_at_start"] == rival or trial.registry.of_run(run.id)):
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
    recipe = trial.recipe.sized(len(trial.pairs) - len(trial.split(TEST)), bool(parent))
    run.log_params(trial.settings_as_logged(recipe))
    if unfair := gate.too_few(rivals.tests, trial.split(TEST), trial.params.gate):
        settle(trial, run, None, gate.Verdict([unfair]))
        return None
    for note in rivals.notes + notes:
        events.message(note)
    origin = {"scratch": "scratch", "starter": "the starter model"}.get(parent_name)
    progress = _train(trial, run, recipe, parent, origin or f"version {parent_name}")
    if progress.diverged:
        settle(trial, run, None, gate.Verdict([gate.Finding(False, _DIVERGED)]))
        return None

    model = with_graph(_stored(trial, recipe, progress, parent))
    run.log({"best_step": progress.best_step})
    run.log_model(model)
    with run.artifacts() as folder:
        write_manifest(folder / "pairs.parquet", Pair, trial.pairs)
        for name in ("params.yaml", "data.dvc"):
            shutil.copyfile(trial.workspace.root / name, folder / name)
    dives = ", ".join(sorted({pair.dive for pair in trial.pairs}))
    tags = {"model_id": model.id, "parent": parent_name, "dives": dives[:4000]}
    tags |= {"simulated": json.dumps(trial.simulated), "data_digest": trial.data_digest}
    tags |= {"lineage": trial.request["at"]} if trial.request else {}
    version = trial.registry.register(run.id, tags)
    shutil.rmtree(trial.workspace.state("training"), ignore_errors=True)
    return version


def _train(
    trial: Trial, run: Run, recipe: Recipe, parent: StoredModel | None, origin: str
) -> Progress:
    settings, data = trial.workspace.settings, trial.workspace.data
    device = choose_device(settings.device)
    torch.set_num_threads(settings.threads)
    splits = [
        [(data / str(pair.raw), data / str(pair.reference)) for pair in trial.split(name)]
        for name in (TRAIN, VALIDATION)
    ]
    events.message(
        f"Training the {trial.params.train.recipe} recipe from {origin} on "
        f"{counted(len(splits[0]), 'pair')}: {counted(recipe.steps, 'step')} on {device}."
    )
    run.tag(device=str(device))
    side = stored_side(sum(map(len, splits)))
    training, validation = (load_pairs(files, side, settings.threads) for files in splits)
    start = {name: torch.tensor(v) for name, v in parent.weights.items()} if parent else None
    key = f"{run.id} {trial.key} {parent and parent.id}"
    job = TrainingJob(recipe, trial.params.train.seed, training, validation, start, key)
    checkpoint = trial.workspace.state("training") / "checkpoint.pt"
    checkpoint.parent.mkdir(exist_ok=True)
    if settings.torchrun:
        progress = train_with_torchrun(
            job, settings.device, checkpoint, run.log_history, settings.torchrun
        )
    else:
        progress = train(job, device, checkpoint, run.log_history)
    run.log_history(progress.history)
    return progress


def _stored(
    trial: Trial, recipe: Recipe, progress: Progress, parent: StoredModel | None
) -> StoredModel:
    learnt = trial.split(TRAIN) + trial.split(VALIDATION)
    seen, waters = stack([p.fingerprint for p in learnt]), stack_waters([p.water for p in learnt])
    if parent:
        seen, waters = np.vstack([parent.seen, seen]), np.vstack([parent.waters, waters])
    seen, first = np.unique(seen, axis=0, return_index=True)
    facts = {
        "data_digest": trial.data_digest,
        "recipe": asdict(recipe),
        "seed": trial.params.train.seed,
        "parent": parent and parent.id,
        **code_version(),
    }
    weights = {name: value.contiguous().numpy() for name, value in progress.best.items()}
    return StoredModel(recipe.arch, weights, seen, waters[first], facts)
