"""Learning from some grades: the model of them all, and one for each fold."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch

from mixrformer import events
from mixrformer.data.drift import stack_waters
from mixrformer.data.fingerprints import stack
from mixrformer.data.manifests import Pair
from mixrformer.model.devices import choose_device
from mixrformer.model.export import with_graph
from mixrformer.model.stored import StoredModel
from mixrformer.params import TrainParams
from mixrformer.promotion.bases import base_for
from mixrformer.promotion.grades import Grades
from mixrformer.promotion.trial import recipe_of
from mixrformer.registry.runs import code_version
from mixrformer.text import counted
from mixrformer.training.dataset import Samples, load_samples, stored_side
from mixrformer.training.distributed import train_with_torchrun
from mixrformer.training.learning import Learnt, Plan, carry_out, make_plan
from mixrformer.training.loop import TrainingJob, train
from mixrformer.training.progress import History, Progress
from mixrformer.training.recipes import Recipe
from mixrformer.workspace import Workspace


class Diverged(Exception):
    """The loss is not a number."""


@dataclass(frozen=True)
class Teaching:
    workspace: Workspace
    params: TrainParams
    grades: Grades
    parent: StoredModel | None
    origin: str
    """The parent's name in the registry."""
    key: str
    """A checkpoint is taken up only under the same one."""
    folder: Path
    """For the checkpoints."""
    threads: int
    on_plan: Callable[[Recipe], None] = lambda _recipe: None
    on_history: Callable[[History], None] = lambda _history: None
    on_learnt: Callable[[dict[str, float]], None] = lambda _metrics: None

    def models(self) -> Iterator[StoredModel]:
        """The model of all the grades, then each fold's."""
        torch.set_num_threads(self.threads)
        teachers, validating = self.grades.teachers, self.grades.validating
        side = stored_side(len(teachers + validating))
        samples = self._load(teachers, side)
        validation = self._load(validating, side, detail=False) if validating else None
        plan = self._plan(samples, validation)
        self.on_plan(plan.recipe)
        events.message(self._announcement(plan, len(teachers)))
        learnt = self._learn(plan, "checkpoint", self.on_history)
        self.on_learnt(
            {"best_step": learnt.progress.best_step, "network_share": learnt.network_share}
        )
        if learnt.arch.look:
            events.message(_parts_of(learnt))

        yield self._stored(plan, learnt, teachers + validating, [])
        for number, fold in enumerate(self.grades.folds, 1):
            events.message(f"Cross-validating: fold {number} of {len(self.grades.folds)}.")
            plan = self._plan(samples.teaching(fold), validation)
            learnt = self._learn(plan, f"fold-{number}", lambda _history: None)
            yield self._stored(plan, learnt, fold.teachers + validating, fold.tests)

    @property
    def _device(self) -> torch.device:
        return choose_device(self.workspace.settings.device)

    @cached_property
    def _base(self) -> StoredModel | None:
        return base_for(self.workspace, self.grades)

    def _load(self, pairs: Sequence[Pair], side: int, detail: bool = True) -> Samples:
        arch, threads = recipe_of(self.params).arch, self.workspace.settings.threads
        return load_samples(self.workspace.data, pairs, arch, side, threads, detail)

    def _plan(self, samples: Samples, validation: Samples | None) -> Plan:
        with events.activity("Seeking a look"):
            return make_plan(
                samples,
                validation,
                recipe_of(self.params),
                self.params.seed,
                self.parent,
                self._base,
            )

    def _announcement(self, plan: Plan, pairs: int) -> str:
        names = {"scratch": "scratch", "starter": "the starter model"}
        origin = names.get(self.origin, f"version {self.origin}")
        look = f"Fitted a look to {counted(pairs, 'pair')}. " if plan.look else ""
        if not plan.job:
            return look.strip()
        return (
            f"{look}Training the {self.params.recipe} recipe from {origin} on "
            f"{'what the look leaves' if look else counted(pairs, 'pair')}: "
            f"{counted(plan.recipe.steps, 'step')} on {self._device}."
        )

    def _learn(self, plan: Plan, name: str, report: Callable[[History], None]) -> Learnt:
        learnt = carry_out(plan, partial(self._train, name, report))
        if learnt.progress.diverged:
            raise Diverged
        return learnt

    def _train(self, name: str, report: Callable[[History], None], job: TrainingJob) -> Progress:
        job = replace(job, key=f"{self.key} after a look" if job.look else self.key)
        checkpoint = self.folder / f"{name}.pt"
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        if arguments := self.workspace.settings.torchrun:
            progress = train_with_torchrun(
                job, self.workspace.settings.device, checkpoint, report, arguments
            )
        else:
            progress = train(job, self._device, checkpoint, report)
        report(progress.history)
        return progress

    def _stored(
        self, plan: Plan, learnt: Learnt, pairs: Sequence[Pair], held_out: Sequence[Pair]
    ) -> StoredModel:
        parent = self.parent if plan.job and learnt.arch.network else None
        seen, waters = stack([p.fingerprint for p in pairs]), stack_waters([p.water for p in pairs])
        if ancestor := parent or plan.base:
            seen, waters = np.vstack([ancestor.seen, seen]), np.vstack([ancestor.waters, waters])
        seen, first = np.unique(seen, axis=0, return_index=True)
        facts = {
            "data_digest": self.grades.digest,
            "recipe": asdict(plan.recipe),
            "seed": self.params.seed,
            "parent": parent and parent.id,
            "parent_version": parent and self.origin,
            "base": plan.base and plan.base.id,
            "threads": self.threads,
            "held_out": [pair.raw_sha256 for pair in held_out],
            **code_version(),
        }
        weights = {name: value.contiguous().numpy() for name, value in learnt.weights.items()}
        return with_graph(StoredModel(learnt.arch, weights, seen, waters[first], facts))


def _parts_of(learnt: Learnt) -> str:
    if learnt.arch.base:
        return "The model is that look, after the network whose results you corrected."
    network = (
        f"{learnt.network_share:.0%} of the network's correction" if learnt.arch.network else ""
    )
    detail = "denoising and sharpening" if learnt.arch.detail else ""
    added = " and ".join(filter(None, (network, detail)))
    return f"The model is that look, with {added}." if added else "The model is that look alone."
