"""The starter models that a workspace may have used, which no registry holds."""

from contextlib import suppress

from mixrformer.errors import UserError
from mixrformer.model.stored import STARTER, StoredModel
from mixrformer.workspace import Workspace

STARTER_NAME = "the starter model"


def starters(workspace: Workspace) -> dict[str, StoredModel]:
    """By id: this release's, and any earlier one that the workspace keeps."""
    found = {}
    for file in (STARTER, workspace.starter) if workspace.is_set_up else (STARTER,):
        with suppress(UserError):
            model = StoredModel.load(file)
            found[model.id] = model
    return found


def model_names(workspace: Workspace, numbers_by_id: dict[str, int]) -> dict[str, str]:
    """How to speak of each version and each starter, by its id."""
    versions = {model_id: f"version {number}" for model_id, number in numbers_by_id.items()}
    return versions | dict.fromkeys(starters(workspace), STARTER_NAME)
