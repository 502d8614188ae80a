"""`Enhancer`, and finding the model that a user names."""

import os
from contextlib import suppress
from pathlib import Path

from mixrformer import events
from mixrformer.enhancing.engine import Engine
from mixrformer.errors import UserError
from mixrformer.files import claimed, copy_whole
from mixrformer.model.stored import STARTER, StoredModel
from mixrformer.registry import opened_registry
from mixrformer.registry.database import find_file, numbers_by_id
from mixrformer.registry.starters import STARTER_NAME, starters
from mixrformer.workspace import Workspace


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
        workspace: str | os.PathLike[str] = ".",
        look: str | None = None,
    ) -> Enhancer:
        """`model` is "champion", "starter", a version's number or a model file.

        The registry and the settings are those of the workspace around the folder `workspace`.
        Where it has no champion, "champion" is the starter model. `look` names the dive whose look
        every picture gets, in place of its best match.
        """
        if not Path(workspace).is_dir():
            raise UserError(f"There is no folder {workspace}.")
        found = Workspace.around(Path(workspace))
        stored, name = find_model(model, found)
        loaded = cls(
            stored, strength, device or found.settings.device, name, found.settings.threads
        )
        return loaded.with_look(look) if look else loaded


def find_model(
    model: str | int | os.PathLike[str], workspace: Workspace
) -> tuple[StoredModel, str]:
    """The model, and how to speak of it."""
    named = str(model) if isinstance(model, str | int) else ""
    if named == "starter" or (named == "champion" and not workspace.may_have_registry):
        return StoredModel.load(STARTER), STARTER_NAME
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
        with suppress(UserError):  # The registry mends a damaged file, or says how to.
            return StoredModel.load(found.path), _version_name(found.number, found.simulated)
    with opened_registry(workspace) as registry:
        version = registry.champion() if number is None else registry.version(number)
        if not version:
            return StoredModel.load(STARTER), STARTER_NAME
        return registry.load(version), _version_name(version.number, version.simulated)


def kept_starter(workspace: Workspace, strength: float) -> Enhancer:
    """What makes `enhanced/` until there is a champion: an upgrade alone rewrites no result."""
    try:
        stored = StoredModel.load(workspace.starter)
    except UserError:
        with claimed(workspace.starter):
            copy_whole(STARTER, workspace.starter)
        stored = StoredModel.load(STARTER)
    if stored.id != StoredModel.load(STARTER).id:
        events.message("A newer starter model is on offer: mixrformer run --retrain")
    settings = workspace.settings
    return Enhancer(stored, strength, settings.device, STARTER_NAME, settings.threads)


def model_with_id(workspace: Workspace, model_id: str) -> StoredModel | None:
    """A starter or a registered version or one of its looks, by the id that its results record."""
    if starter := starters(workspace).get(model_id):
        return starter
    if number := (numbers_by_id(workspace) or {}).get(model_id):
        return find_model(number, workspace)[0]
    if workspace.may_have_registry:
        with opened_registry(workspace) as registry:
            for version in registry.versions():
                if version.tags.get("model_id") == model_id:
                    return registry.load(version)
                if model_id in version.ids:
                    return next(
                        part for part in registry.load(version).parts if part.id == model_id
                    )
    return None


def _version_name(number: int, simulated: bool) -> str:
    return f"version {number} (trained on simulated pictures)" if simulated else f"version {number}"
