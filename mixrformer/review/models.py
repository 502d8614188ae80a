"""The workspace's models as they are at this moment, for a process that stays open."""

import threading
from collections.abc import Callable
from functools import lru_cache

import numpy as np

from mixrformer.data.manifests import Pair
from mixrformer.dive_models import DiveModels
from mixrformer.enhancer import Enhancer, model_with_id
from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.looks import waters_by_dive
from mixrformer.errors import UserError
from mixrformer.files import file_state
from mixrformer.pictures.records import Record
from mixrformer.registry import opened_registry
from mixrformer.registry.database import find_file, numbers_by_id
from mixrformer.registry.starters import model_names
from mixrformer.review.listing import manifest_rows
from mixrformer.workspace import Workspace


class Models:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._loading = workspace, threading.Lock()
        self._of_dives = lru_cache(1)(self._load_for_dives)
        self._names = lru_cache(1)(self._read_names)
        self._with_id = lru_cache(4)(self._load_with_id)
        self._version = lru_cache(4)(lambda n: Enhancer.load(n, workspace=workspace.root))

    def for_dive(self, dive: str) -> Engine:
        """The one that a run would enhance it with."""
        with self._loading:  # A screen of thumbnails asks at once.
            return self._of_dives(self._state())(dive)

    def version_for_dive(self, version: int, dive: str) -> Engine:
        waters = self._waters_of(dive)
        whole = self._version(version)
        return whole if waters is None else whole.for_waters(waters, dive)

    def of_record(self, record: Record) -> Engine:
        """The one that made a result."""
        whole = self._with_id(record.model).at_strength(record.strength)
        own = [dive for dive, look in whole.whole.looks.items() if look.id == record.look]
        return whole.with_look(own[0] if own else "shared") if record.look else whole

    def name_of(self, model_id: str) -> str:
        return self._names(self._state()).get(model_id, f"model {model_id}")

    def _state(self) -> tuple[object, ...]:
        workspace = self._workspace
        files = workspace.champion_file, workspace.root / "params.yaml", workspace.root / "dvc.lock"
        return *map(file_state, files), find_file(workspace, None)

    def _load_for_dives(self, _state: object) -> Callable[[str], Engine]:
        workspace, champion = self._workspace, None
        if found := find_file(workspace, None):
            champion = found.number
        elif workspace.may_have_registry:
            with opened_registry(workspace) as registry:
                champion = registry.champion_number()
        return DiveModels(workspace, self._waters_of, champion)

    def _waters_of(self, dive: str) -> np.ndarray | None:
        rows = manifest_rows(self._workspace, "pairs", dive, "water")
        return waters_by_dive(Pair(dive, None, None, **row) for row in rows).get(dive)

    def _read_names(self, _state: object) -> dict[str, str]:
        workspace = self._workspace
        numbers = numbers_by_id(workspace) if workspace.may_have_registry else {}
        if numbers is None:
            with opened_registry(workspace) as registry:
                numbers = registry.numbers_by_id()
        return model_names(workspace, numbers)

    def _load_with_id(self, model_id: str) -> Engine:
        if not (model := model_with_id(self._workspace, model_id)):
            raise UserError(
                f"it began as a result of model {model_id}, which this workspace no longer has; "
                "remove the correction, and make it again"
            )
        return Engine(model, name=self.name_of(model_id), threads=self._workspace.settings.threads)
