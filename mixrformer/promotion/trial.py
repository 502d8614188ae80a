"""A trial is one attempt at a new champion: what it trains on, starts from and must beat."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from mixrformer.data.manifests import TEST, Pair, read_manifest
from mixrformer.data.splitting.folds import FEWEST_SCENES, Fold, folds
from mixrformer.files import digest, read_text, write_text
from mixrformer.params import Params
from mixrformer.promotion.demo_model import is_retired
from mixrformer.registry import lineage
from mixrformer.registry.runs import Run, code_version, recent_runs, training_code
from mixrformer.registry.store import Store
from mixrformer.registry.versions import PROMOTED, RETRAIN, Registry, Version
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
    def of(cls, workspace: Workspace) -> "Trial":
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

    def split(self, name: str) -> list[Pair]:
        """The pairs of one split, in order of their hashes: renaming files changes nothing."""
        return sorted((p for p in self.pairs if p.split == name), key=lambda p: str(p.raw_sha256))

    @cached_property
    def folds(self) -> list[Fold]:
        """The cross-validation that takes the place of too small a test split. Else none."""
        scenes = {pair.scene for pair in self.split(TEST)}
        return folds(self.pairs) if len(scenes) < self.params.gate.min_test_scenes else []

    @property
    def tests(self) -> list[Pair]:
        return self.split(TEST) + [pair for fold in self.folds for pair in fold.tests]

    @property
    def fewest_test_scenes(self) -> int:
        return FEWEST_SCENES if self.folds else self.params.gate.min_test_scenes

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
        """Not yet sized: its length also depends on what it starts from."""
        train = self.params.train
        recipe = RECIPES[train.recipe]
        chosen = train.model_dump(include=_OVERRIDES, exclude_none=True)
        weights = train.perceptual_weights if recipe.paper_loss else ""
        return replace(recipe, perceptual_weights=weights, **chosen)

    @cached_property
    def data_digest(self) -> str:
        return digest(sorted((p.raw_sha256, p.reference_sha256, p.split) for p in self.pairs))

    @cached_property
    def key(self) -> str:
        """Names all that decides what is trained."""
        train = self.params.train
        settings = [asdict(self.recipe), train.seed, train.start_from]
        retrain = [self.retrain_at] if self.retrain_at else []
        held_out = [[pair.raw_sha256 for pair in fold.tests] for fold in self.folds]
        return digest([self.data_digest, settings, self.request.get("at"), *retrain, *held_out])

    @cached_property
    def inputs(self) -> dict[str, str]:
        """Digests of what people gave it, which no release reads differently. Runs carry them."""
        params = YAML(typ="safe", pure=True).load(self.workspace.root / "params.yaml")
        sections = [params.get(name) for name in ("pair", "validate", "train", "gate")]
        return {
            "given_params": digest([sections, self.request.get("at"), self.retrain_at]),
            "given_files": _files_digest(self.workspace.data_file),
        }

    @cached_property
    def gate_key(self) -> str:
        """Names all else that decides the verdict."""
        return digest([self.params.gate.model_dump(), self.params.pair.duplicate_similarity])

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
            if latest or (settled and (current or same_rival)):
                return Run(store, run_id)
        return None

    def _is_settled(self, run: Run) -> bool:
        """A rejected candidate is judged again, without training, when the gate's rules change."""
        found = self.registry.store.client.get_run(run.id)
        tags = found.data.tags
        final = tags.get("verdict") == PROMOTED or tags.get("gate") == self.gate_key
        return final and found.info.status == "FINISHED"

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
                    tags["data_digest"] == self.data_digest
                    or (finished and self._files_of(run) == self.inputs["given_files"])
                )
            ):
                return Run(self.registry.store, run.info.run_id)
        return None

    def _has_the_params_of(self, run: Any) -> bool:
        """Runs of 0.3.0 lack the tags of `inputs`, so here and below what they logged is read."""
        if "given_params" in run.data.tags:
            return run.data.tags["given_params"] == self.inputs["given_params"]
        given = self.params.model_dump(by_alias=True, exclude={"enhance"}, exclude_none=True)
        logged = {name: str(value) for name, value in _flat(given).items()}
        return (
            not (self.retrain_at or self.new_lineage) and logged.items() <= run.data.params.items()
        )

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
        sections = self.params.model_dump(by_alias=True, exclude={"enhance"})
        recipe = asdict(sized)
        sections |= {"network": recipe.pop("arch"), "recipe": recipe}
        sections["train"] |= {key: recipe[key] for key in _OVERRIDES}
        return _flat(sections) | {"data_digest": self.data_digest}


def _flat(sections: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return {f"{name}.{k}": v for name, section in sections.items() for k, v in section.items()}


def _files_digest(data_file: Path) -> str:
    outs = YAML(typ="safe", pure=True).load(data_file)["outs"]
    return digest([(out["path"], out.get("md5")) for out in outs])
