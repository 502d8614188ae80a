"""A trial is one attempt at a new champion: what it trains on, starts from and must beat."""

import uuid
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from mixrformer.data.manifests import Pair, read_manifest
from mixrformer.files import digest, write_text
from mixrformer.params import Params
from mixrformer.registry import lineage
from mixrformer.registry.runs import Run, recent_runs
from mixrformer.registry.store import Store
from mixrformer.registry.versions import PROMOTED, Registry, Version
from mixrformer.training.recipes import RECIPES, Recipe
from mixrformer.workspace import Workspace

_OVERRIDES = {"steps", "batch_size", "learning_rate", "varied_water"}


@dataclass(frozen=True)
class Trial:
    workspace: Workspace
    params: Params
    pairs: list[Pair]
    registry: Registry
    request: dict[str, str]
    """The latest request for a new lineage, if there was one."""

    @classmethod
    def of(cls, workspace: Workspace) -> "Trial":
        workspace.settings()
        registry = Registry(Store(workspace))
        pairs = read_manifest(workspace.manifest("valid"), Pair)
        return cls(workspace, workspace.params(), pairs, registry, lineage.latest_request(registry))

    def split(self, name: str) -> list[Pair]:
        """In order of content, so that renaming files changes nothing."""
        return sorted((p for p in self.pairs if p.split == name), key=lambda p: str(p.raw_sha256))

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
        return digest([self.data_digest, settings, self.request.get("at")])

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

    def is_settled(self, run: Run) -> bool:
        """A rejected candidate is judged again, without training, when the gate's rules change."""
        found = self.registry.store.client.get_run(run.id)
        tags = found.data.tags
        final = tags.get("verdict") == PROMOTED or tags.get("gate") == self.gate_key
        return final and found.info.status == "FINISHED"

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
        flat = {f"{name}.{k}": v for name, section in sections.items() for k, v in section.items()}
        return flat | {"data_digest": self.data_digest}
