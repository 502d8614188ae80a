"""Keeping a server on the registry's current champion."""

import threading

from mixrformer.enhancer import Enhancer
from mixrformer.registry.store import Store
from mixrformer.registry.versions import Registry
from mixrformer.workspace import Workspace


class Follower:
    """Asks the registry on every call, and loads a model only when the champion has changed."""

    def __init__(self, workspace: Workspace, strength: float) -> None:
        self._registry, self._strength = Registry(Store(workspace)), strength
        self._lock = threading.Lock()
        self._enhancer: Enhancer | None = None
        self._number: int | None = None

    def __call__(self) -> Enhancer:
        with self._registry.store.reachable():
            number = self._registry.champion_number()
        with self._lock:
            if not self._enhancer or number != self._number:
                self._enhancer = Enhancer.load(number or "starter", self._strength)
                self._number = number
            return self._enhancer
