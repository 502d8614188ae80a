"""A trial is one attempt at a new champion: what it trains on, starts from and must beat."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from mixrformer.data.manifests import Pair, read_manifest
from mixrformer.enhancing.looks import waters_by_dive
from mixrformer.files import digest, read_text, write_text
from mixrformer.params import Params, TrainParams
from mixrformer.promotion.demo_model import is_retired
from mixrformer.promotion.grades import Grades
from mixrformer.registry import lineage
from mixrformer.registry.runs import Run, code_version, recent_runs, training_code
from mixrformer.registry.store import Store
from mixrformer.registry.versions import PASSED, REJECTED, RETRAIN, Registry, Version
from mixrformer.training.recipes import RECIPES, Recipe
from mixrformer.workspace import Workspace

_OVERRIDES = {"steps", "batch_size", "learning_rate", "varied_water"}


class State(Enum):
    """Where a trial stands. Only one that is due runs the training flow."""

    TOO_FEW_PAIRS = auto()
    ONLY_THE_DEMO_IS_LEFT = auto()
    DUE = auto()
    """It is new, was broken off, or must be judged again under other rules."""
    JUDGED = auto()
    JUDGED_WITH_OTHER_CODE = auto()
    """New code alone never replaces the champion: a person asks for that training."""


@dataclass(frozen=True)
class Trial:
    workspace: Workspace
    params: Params
    pairs: list[Pair]
    """Those of `valid.parquet`."""
    shortfall: str
    """What to grade before training can start. Empty if it can."""
    request: dict[str, str]
    """The latest request for a new lineage, if there was one."""
    retrain_at: str | None
    """The time of the latest request to train again."""

    @classmethod
    def of(cls, workspace: Workspace) -> Trial:
        registry = Registry(Store(workspace))
        return cls(
            workspace,
            workspace.params(),
            read_manifest(workspace.manifest("valid"), Pair),
            read_text(workspace.report("shortfall.txt")),
            lineage.latest_request(registry),
            registry.note(RETRAIN).get("at"),
        )

    @cached_property
    def registry(self) -> Registry:
        return Registry(Store(self.workspace))

    @contextmanager
    def opened(self, run_id: str) -> Iterator[Run]:
        """One of its runs, with plain messages for the store's failures."""
        with self.registry.store.reachable():
            yield Run(self.registry.store, run_id)

    def state(self) -> tuple[State, Run | None]:
        """Where the trial stands, and the run that judged it, if one has."""
        if self.shortfall:
            return State.TOO_FEW_PAIRS, None
        if self.simulated and is_retired(self.registry):
            return State.ONLY_THE_DEMO_IS_LEFT, None
        run = self.earlier_run()
        if run and self._is_settled(run):
            same_code = run.tags.get("training_code") == training_code()
            return State.JUDGED if same_code else State.JUDGED_WITH_OTHER_CODE, run
        if run := self.run_of_another_release(finished=True):
            return State.JUDGED_WITH_OTHER_CODE, run
        return State.DUE, None

    @cached_property
    def grades(self) -> Grades:
        return Grades(self.pairs, self.params.gate.min_test_scenes)

    @cached_property
    def waters(self) -> dict[str, np.ndarray]:
        """Of each dive's raw pictures, graded or not."""
        return waters_by_dive(self.raws)

    @cached_property
    def raws(self) -> list[Pair]:
        rows = read_manifest(self.workspace.manifest("pairs"), Pair)
        return [row for row in rows if row.raw and row.simulated == self.simulated]

    @property
    def simulated(self) -> bool:
        return any(pair.simulated for pair in self.pairs)

    @property
    def new_lineage(self) -> bool:
        return lineage.is_open(self.registry, self.request)

    def rival(self) -> Version | None:
        """The champion, unless a new lineage excuses the candidate from facing it."""
        return None if self.new_lineage else self.registry.champion()

    @cached_property
    def recipe(self) -> Recipe:
        return recipe_of(self.params.train)

    @cached_property
    def key(self) -> str:
        return self.key_of(self.grades)

    def key_of(self, grades: Grades) -> str:
        """Names all that decides what is trained on these grades."""
        train = self.params.train
        settings = [asdict(self.recipe), train.seed, train.start_from]
        retrain = [self.retrain_at] if self.retrain_at else []
        held_out = [[pair.raw_sha256 for pair in fold.tests] for fold in grades.folds]
        return digest([grades.digest, settings, self.request.get("at"), *retrain, *held_out])

    @cached_property
    def inputs(self) -> dict[str, str]:
        """Digests of what people gave it, which no release reads differently. Runs carry them."""
        params = YAML(typ="safe", pure=True).load(self.workspace.root / "params.yaml")
        sections = [params.get(name) for name in ("pair", "validate", "train", "gate")]
        sections += sorted(name for name, own in self.params.dives.items() if not own.train)
        sections += ["from RAW"] if self.params.ingest.source == "raw" else []
        return {
            "given_params": digest([sections, self.request.get("at"), self.retrain_at]),
            "given_files": _files_digest(self.workspace.data_file),
        }

    @cached_property
    def gate_key(self) -> str:
        """Names all else that decides the verdict."""
        params = self.params
        frozen = sorted(name for name, own in params.dives.items() if own.freeze)
        return digest([params.gate.model_dump(), params.pair.duplicate_similarity, *frozen])

    @cached_property
    def owner(self) -> str:
        """Tells this workspace's runs from those of the team's other clones."""
        path = self.workspace.state("id")
        if not path.exists():
            write_text(path, uuid.uuid4().hex)
        return path.read_text()

    def earlier_run(self) -> Run | None:
        """The run of this very trial, finished or not, unless events have overtaken it."""
        store, champion = self.registry.store, self.registry.champion()
        ours = recent_runs(store, f"tags.owner = '{self.owner}'", limit=1)
        for run in recent_runs(store, f"tags.trial = '{self.key}'"):
            tags, run_id = run.data.tags, run.info.run_id
            latest = run_id in [other.info.run_id for other in ours]
            current = champion and champion.run_id == run_id
            same_rival = tags["champion_at_start"] == str(champion.number if champion else None)
            settled = "verdict" in tags and run.info.status == "FINISHED"
            overruled = settled and lineage.was_decided_after(self.registry, run.info.start_time)
            if latest or overruled or (settled and (current or same_rival)):
                return Run(store, run_id)
        return None

    def _is_settled(self, run: Run) -> bool:
        """Not if the gate's rules have changed since a rejection, or if an experiment passed.

        That candidate is judged again, without training, unless a person has decided since.
        """
        found = self.registry.store.client.get_run(run.id)
        tags = found.data.tags
        verdict = tags.get("verdict")
        if found.info.status != "FINISHED":
            return False
        if verdict not in (REJECTED, PASSED):
            return True
        if verdict == PASSED and not self.workspace.settings.experiment:
            return lineage.was_decided_after(self.registry, found.info.end_time)
        return tags.get("gate") == self.gate_key

    def run_of_another_release(self, finished: bool) -> Run | None:
        """The latest run, if only a release's own recipes or pairing make this trial another.

        One that is not `finished` can only go on with the very same pairs.
        """
        for run in recent_runs(self.registry.store, f"tags.owner = '{self.owner}'", limit=1):
            tags = run.data.tags
            if (
                (run.info.status == "FINISHED") == finished
                and tags["code_digest"] != code_version()["code_digest"]
                and self._has_the_params_of(run)
                and (
                    tags["data_digest"] == self.grades.digest
                    or (finished and self._files_of(run) == self.inputs["given_files"])
                )
            ):
                return Run(self.registry.store, run.info.run_id)
        return None

    def _has_the_params_of(self, run: Any) -> bool:
        """Runs of 0.3.0 lack the tags of `inputs`, so here and below what they logged is read."""
        if "given_params" in run.data.tags:
            return run.data.tags["given_params"] == self.inputs["given_params"]
        given = self.params.model_dump(
            by_alias=True, exclude={"ingest", "enhance", "dives"}, exclude_none=True
        )
        logged = {name: str(value) for name, value in _flat(given).items()}
        asked = self.retrain_at or self.new_lineage or self.params.ingest.source == "raw"
        return not asked and logged.items() <= run.data.params.items()

    def _files_of(self, run: Any) -> str | None:
        if "given_files" in run.data.tags:
            return run.data.tags["given_files"]
        version = self.registry.of_run(run.info.run_id)
        return self.registry.read(version, "data.dvc", _files_digest) if version else None

    def close_abandoned_runs(self) -> None:
        """Only one training runs in a workspace, so its other RUNNING runs were killed."""
        running = f"tags.owner = '{self.owner}' and attributes.status = 'RUNNING'"
        for run in recent_runs(self.registry.store, running):
            Run(self.registry.store, run.info.run_id).set_status("KILLED")

    def settings_as_logged(self, sized: Recipe) -> dict[str, Any]:
        sections = self.params.model_dump(by_alias=True, exclude={"enhance", "dives"})
        recipe = asdict(sized)
        sections |= {"network": recipe.pop("arch"), "recipe": recipe}
        sections["train"] |= {key: recipe[key] for key in _OVERRIDES}
        return _flat(sections) | {"data_digest": self.grades.digest}


def recipe_of(train: TrainParams) -> Recipe:
    """Not yet sized: its length also depends on what it starts from."""
    recipe = RECIPES[train.recipe]
    chosen = train.model_dump(include=_OVERRIDES, exclude_none=True)
    weights = train.perceptual_weights if recipe.paper_loss else ""
    return replace(recipe, perceptual_weights=weights, **chosen)


def _flat(sections: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return {f"{name}.{k}": v for name, section in sections.items() for k, v in section.items()}


def _files_digest(data_file: Path) -> str:
    outs = YAML(typ="safe", pure=True).load(data_file)["outs"]
    return digest([(out["path"], out.get("md5")) for out in outs])
