"""Learning a trial's models from its pairs: the candidate, and one for each fold."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np
import torch

from mixrformer import events
from mixrformer.data.drift import stack_waters
from mixrformer.data.fingerprints import stack
from mixrformer.data.manifests import TRAIN, VALIDATION, Pair
from mixrformer.model.devices import choose_device
from mixrformer.model.export import with_graph
from mixrformer.model.stored import StoredModel
from mixrformer.promotion.trial import Trial
from mixrformer.registry.runs import Run, code_version
from mixrformer.text import counted
from mixrformer.training.dataset import Samples, load_samples, stored_side
from mixrformer.training.distributed import train_with_torchrun
from mixrformer.training.learning import Learnt, Plan, carry_out, make_plan
from mixrformer.training.loop import TrainingJob, train
from mixrformer.training.progress import History, Progress


class Diverged(Exception):
    """The loss is not a number."""


class Teaching:
    def __init__(self, trial: Trial, run: Run, parent: StoredModel | None, origin: str) -> None:
        """`origin` is the parent's name in the registry."""
        self._trial, self._run, self._parent, self._origin = trial, run, parent, origin
        self._settings = trial.workspace.settings
        self._device = choose_device(self._settings.device)

    def models(self) -> list[StoredModel]:
        """The candidate, then each fold's model."""
        trial, run = self._trial, self._run
        torch.set_num_threads(self._settings.threads)
        run.tag(device=str(self._device))
        teachers, validating = trial.split(TRAIN), trial.split(VALIDATION)
        if trial.folds:
            teachers, validating = teachers + validating, []
        side = stored_side(len(teachers + validating))
        samples = self._load(teachers, side)
        plan = self._plan(samples, self._load(validating, side) if validating else None)
        run.log_params(trial.settings_as_logged(plan.recipe))
        events.message(self._announcement(plan, len(teachers)))
        learnt = self._learn(plan, "checkpoint", run.log_history)
        run.log({"best_step": learnt.progress.best_step, "network_share": learnt.network_share})
        if learnt.arch.look:
            events.message(_parts_of(learnt))

        models = [self._stored(plan, learnt, teachers + validating, [])]
        for number, fold in enumerate(trial.folds, 1):
            events.message(f"Cross-validating: fold {number} of {len(trial.folds)}.")
            plan = self._plan(samples.teaching(fold), None)
            learnt = self._learn(plan, f"fold-{number}", lambda _history: None)
            models.append(self._stored(plan, learnt, fold.teachers, fold.tests))
        return models

    def _load(self, pairs: Sequence[Pair], side: int) -> Samples:
        data, arch = self._trial.workspace.data, self._trial.recipe.arch
        return load_samples(data, pairs, arch, side, self._settings.threads)

    def _plan(self, samples: Samples, validation: Samples | None) -> Plan:
        with events.activity("Seeking a look"):
            return make_plan(
                samples, validation, self._trial.recipe, self._trial.params.train.seed, self._parent
            )

    def _announcement(self, plan: Plan, pairs: int) -> str:
        names = {"scratch": "scratch", "starter": "the starter model"}
        origin = names.get(self._origin, f"version {self._origin}")
        look = f"Fitted a look to {counted(pairs, 'pair')}. " if plan.look else ""
        if not plan.job:
            return look.strip()
        return (
            f"{look}Training the {self._trial.params.train.recipe} recipe from {origin} on "
            f"{'what the look leaves' if look else counted(pairs, 'pair')}: "
            f"{counted(plan.recipe.steps, 'step')} on {self._device}."
        )

    def _learn(self, plan: Plan, name: str, report: Callable[[History], None]) -> Learnt:
        learnt = carry_out(plan, partial(self._train, name, report))
        if learnt.progress.diverged:
            raise Diverged
        return learnt

    def _train(self, name: str, report: Callable[[History], None], job: TrainingJob) -> Progress:
        # An upgrade changes the trial's key, and the run's checkpoint still holds.
        first_key = self._run.tags.get("first_trial", self._trial.key)
        key = f"{self._run.id} {first_key} {self._parent and self._parent.id}"
        job = replace(job, key=f"{key} after a look" if job.look else key)
        checkpoint = self._trial.workspace.state("training") / f"{name}.pt"
        checkpoint.parent.mkdir(exist_ok=True)
        if arguments := self._settings.torchrun:
            progress = train_with_torchrun(
                job, self._settings.device, checkpoint, report, arguments
            )
        else:
            progress = train(job, self._device, checkpoint, report)
        report(progress.history)
        return progress

    def _stored(
        self, plan: Plan, learnt: Learnt, pairs: Sequence[Pair], held_out: Sequence[Pair]
    ) -> StoredModel:
        parent = self._parent if learnt.arch.network else None
        seen, waters = stack([p.fingerprint for p in pairs]), stack_waters([p.water for p in pairs])
        if parent:
            seen, waters = np.vstack([parent.seen, seen]), np.vstack([parent.waters, waters])
        seen, first = np.unique(seen, axis=0, return_index=True)
        facts = {
            "data_digest": self._trial.data_digest,
            "recipe": asdict(plan.recipe),
            "seed": self._trial.params.train.seed,
            "parent": parent and parent.id,
            "held_out": [pair.raw_sha256 for pair in held_out],
            **code_version(),
        }
        weights = {name: value.contiguous().numpy() for name, value in learnt.weights.items()}
        return with_graph(StoredModel(learnt.arch, weights, seen, waters[first], facts))


def _parts_of(learnt: Learnt) -> str:
    network = (
        f"{learnt.network_share:.0%} of the network's correction" if learnt.arch.network else ""
    )
    detail = "denoising and sharpening" if learnt.arch.detail else ""
    added = " and ".join(filter(None, (network, detail)))
    return f"The model is that look, with {added}." if added else "The model is that look alone."
