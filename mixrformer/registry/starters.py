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
