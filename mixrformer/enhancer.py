"""`Enhancer`, and finding the model that a user names."""

import os
from pathlib import Path

from mixrformer.enhancing.engine import Engine
from mixrformer.errors import UserError
from mixrformer.model.stored import STARTER, StoredModel
from mixrformer.registry.database import find_file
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

    number = None if named == "champion" else int(named)
    if found := find_file(workspace, number):
        number, file, simulated = found
        return StoredModel.load(file), _version_name(number, simulated)

    from mixrformer.registry.store import Store
    from mixrformer.registry.versions import Registry

    registry = Registry(Store(workspace))
    with registry.store.reachable():
        version = registry.champion() if number is None else registry.version(number)
        if not version:
            return StoredModel.load(STARTER), _STARTER_NAME
        return registry.load(version), _version_name(version.number, version.simulated)


def _version_name(number: int, simulated: bool) -> str:
    return f"version {number}" + " (trained on simulated pictures)" * simulated
