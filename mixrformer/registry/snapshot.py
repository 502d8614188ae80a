"""`manifests/champion.json`: what DVC sees of the registry, which it cannot ask.

The file is an output of `train` and a dependency of `enhance`, so a change makes both stale.
"""

import json
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from mixrformer.errors import UserError
from mixrformer.files import write_text
from mixrformer.workspace import Workspace

Snapshot = dict[str, Any]
"""The champion's `version` and `model_id`, and the open requests for a training."""
_CHANGED_AT = "changed_at"


def write_snapshot(workspace: Workspace, snapshot: Snapshot) -> None:
    """Write the file as the output of the `train` stage."""
    write_text(workspace.champion_file, json.dumps(snapshot, indent=2) + "\n")


def note_change(workspace: Workspace, snapshot: Snapshot) -> None:
    """Update the file after anything else has changed the registry.

    DVC records a stage's dependencies when it ends, so it would take a rollback during `enhance`
    as done. The time added here is gone once `train` has run, which makes `enhance` stale again.
    """
    if workspace.champion_file.exists() and _read(workspace) != snapshot:
        mark_stale(workspace, snapshot)


def mark_stale(workspace: Workspace, snapshot: Snapshot | None = None) -> None:
    """Have DVC run `train` and `enhance` again, whatever it records of the stage under way."""
    changed = {_CHANGED_AT: datetime.now(UTC).isoformat()}
    write_snapshot(workspace, (snapshot or _read(workspace)) | changed)


def is_marked_stale(workspace: Workspace) -> bool:
    """Whether the registry has changed since the latest run."""
    with suppress(OSError, ValueError):
        return _CHANGED_AT in json.loads(workspace.champion_file.read_bytes())
    return False


def champion_version(workspace: Workspace) -> int | None:
    snapshot = _read(workspace)
    if "version" not in snapshot:
        raise UserError(f"{workspace.champion_file} cannot be read. Make it with: mixrformer run")
    return snapshot["version"]


def _read(workspace: Workspace) -> Snapshot:
    with suppress(OSError, ValueError):
        snapshot = json.loads(workspace.champion_file.read_bytes())
        return {name: value for name, value in snapshot.items() if name != _CHANGED_AT}
    return {}
