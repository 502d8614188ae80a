"""Keeping a server on the registry's current champion."""

import threading
from typing import TYPE_CHECKING

from mixrformer.enhancer import Enhancer
from mixrformer.registry import opened_registry
from mixrformer.registry.database import find_file
from mixrformer.workspace import Workspace

if TYPE_CHECKING:
    from mixrformer.registry.versions import Registry


class CurrentChampion:
    """Asks the registry on every call, and loads a model only when the champion has changed."""

    def __init__(self, workspace: Workspace, strength: float, look: str | None = None) -> None:
        self._workspace, self._strength, self._look = workspace, strength, look
        self._lock = threading.Lock()
        self._enhancer: Enhancer | None = None
        self._number: int | None = None
        self._registry: Registry | None = None

    def __call__(self) -> Enhancer:
        number = self._champion_number()
        with self._lock:
            if not self._enhancer or number != self._number:
                root = self._workspace.root
                self._enhancer = Enhancer.load(
                    number or "starter", self._strength, workspace=root, look=self._look
                )
                self._number = number
            return self._enhancer

    def _champion_number(self) -> int | None:
        if not self._workspace.may_have_registry:
            return None
        if found := find_file(self._workspace, None):
            return found.number
        if not self._registry:  # Opening it checks the whole store, which is for once only.
            with opened_registry(self._workspace) as registry:
                self._registry = registry
        with self._registry.store.reachable():
            return self._registry.champion_number()
