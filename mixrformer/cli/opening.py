"""The workspace that a command works in."""

import os

from mixrformer.workspace import Workspace


def current_workspace(required: bool = True) -> Workspace:
    """The one around the current folder. This process and its children get its `.env`."""
    workspace = Workspace.require() if required else Workspace.around()
    os.environ.update(workspace.settings.variables)
    return workspace
