"""`Enhancer`, and finding the model that a user names."""

import os
from pathlib import Path

from mixrformer.enhancing.engine import Engine
from mixrformer.errors import UserError
from mixrformer.model.stored import STARTER, StoredModel
from mixrformer.workspace import Workspace

_STARTER_NAME = "the starter model"


class Enhancer(Engine):
    """A callable from an HxWx3 RGB array to one of the same shape and type.

    >>> enhance = Enhancer.load("champion")
    >>> result = enhance(picture)  # uint8, uint16, or float in 0..1
    """

    @classmethod
    def load(
        cls,
        model: str | int | os.PathLike[str] = "champion",
        strength: float = 1.0,
        device: str | None = None,
    ) -> "Enhancer":
        """`model` is "champion", "starter", a version's number or a model file.

        The registry is that of the workspace around the current folder. Where it has no
        champion, "champion" is the starter model.
        """
        workspace = Workspace.around()
        settings = workspace.settings()
        stored, name = find_model(model, workspace)
        return cls(stored, strength, device or settings.device, name, settings.threads)


def find_model(
    model: str | int | os.PathLike[str], workspace: Workspace
) -> tuple[StoredModel, str]:
    """The model, and how to speak of it."""
    named = str(model) if isinstance(model, str | int) else ""
    if named == "starter" or (named == "champion" and not workspace.may_have_registry):
        return StoredModel.load(STARTER), _STARTER_NAME
    if named != "champion" and not named.isdecimal():
        path = Path(named or model)  # type: ignore[arg-type]
        if not path.is_file():
            raise UserError(
                f"There is no model file {path}. Give champion, starter, a version's number, "
                "or a .safetensors file."
            )
        return StoredModel.load(path), path.name

    from mixrformer.registry.store import Store
    from mixrformer.registry.versions import Registry

    registry = Registry(Store(workspace))
    with registry.store.reachable():
        version = registry.champion() if named == "champion" else registry.version(int(named))
        if not version:
            return StoredModel.load(STARTER), _STARTER_NAME
        note = " (trained on simulated pictures)" if version.simulated else ""
        return registry.load(version), f"version {version.number}{note}"
