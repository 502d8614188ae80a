"""Which model and look enhance each dive of a workspace."""

from collections.abc import Callable
from functools import cache

import numpy as np

from mixrformer.enhancer import Enhancer, kept_starter
from mixrformer.errors import UserError
from mixrformer.workspace import Workspace


class DiveModels:
    """Called with a dive's name. It keeps to the parameters as they were when it was made."""

    def __init__(
        self,
        workspace: Workspace,
        waters_of: Callable[[str], np.ndarray | None],
        champion: int | None,
    ) -> None:
        self._workspace, self._waters_of, self._champion = workspace, waters_of, champion
        self._params = workspace.params()
        self._loaded, self._chosen = cache(self._load), cache(self._choose)

    def __call__(self, dive: str) -> Enhancer:
        return self._chosen(dive)

    def _choose(self, dive: str) -> Enhancer:
        """For a dive of videos alone that the model does not know, each video finds its match."""
        freeze = self._params.of_dive(dive).freeze
        try:
            whole = self._loaded(freeze or self._champion or "starter")
        except UserError as error:
            if not freeze:
                raise
            raise UserError(f"params.yaml: dives.{dive}.freeze: {error}") from None
        if (waters := self._waters_of(dive)) is not None:
            return whole.for_waters(waters, dive)
        return whole.with_look(dive) if dive in whole.model.dives else whole

    def _load(self, version: str | int) -> Enhancer:
        strength = self._params.enhance.strength
        if version == "starter":
            return kept_starter(self._workspace, strength)
        return Enhancer.load(version, strength, workspace=self._workspace.root)
