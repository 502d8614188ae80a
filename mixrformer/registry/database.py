"""What is done on the default store's file directly. Nothing here imports MLflow, which is slow."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from mixrformer.workspace import Workspace

NAME = "mixrformer"
"""Of the experiment, and of the registered model."""
ALIAS = "champion"
MODEL_FILE = "model.safetensors"
_PATH_COLUMNS = {
    "experiments": ["artifact_location"],
    "runs": ["artifact_uri"],
    "model_versions": ["source", "storage_location"],
}
_FIND = """
SELECT version, source, value IS 'true' FROM model_versions
LEFT JOIN (SELECT * FROM model_version_tags WHERE key = 'simulated') USING (name, version)
WHERE name = :name AND version = coalesce(
    :number, (SELECT version FROM registered_model_aliases WHERE name = :name AND alias = :alias)
)
"""
_IDS = """
SELECT value, version FROM model_version_tags WHERE name = ? AND key = 'model_id' ORDER BY version
"""


class VersionFile(NamedTuple):
    number: int
    path: Path
    simulated: bool


def find_file(workspace: Workspace, number: int | None) -> VersionFile | None:
    """The model file of a version, or of the champion.

    None leaves the question to MLflow, and with it every reason why there is no such file.
    """
    if workspace.settings.tracking_uri or not workspace.database.exists():
        return None
    wanted = {"name": NAME, "alias": ALIAS, "number": number}
    with suppress(sqlite3.Error, OverflowError), closing(connect(workspace.database)) as db:
        for found, source, simulated in db.execute(_FIND, wanted):
            elsewhere, _, within = source.partition(f"{workspace.artifacts.as_uri()}/")
            file = workspace.artifacts / unquote(within) / "data" / MODEL_FILE
            if not elsewhere and file.is_file():
                return VersionFile(found, file, bool(simulated))
    return None


def numbers_by_id(workspace: Workspace) -> dict[str, int] | None:
    """The latest version that holds each model. None leaves the question to MLflow."""
    if workspace.settings.tracking_uri or not workspace.database.exists():
        return None
    with suppress(sqlite3.Error), closing(connect(workspace.database)) as db:
        return dict(db.execute(_IDS, [NAME]))
    return None


def relocate(workspace: Workspace) -> None:
    """MLflow stores absolute paths. Point them here, if the workspace has moved."""
    folder, here = workspace.artifacts.name, workspace.artifacts.as_uri()
    with closing(connect(workspace.database)) as db, db:
        query = "SELECT artifact_location FROM experiments WHERE name = ?"
        (location,) = db.execute(query, (NAME,)).fetchone() or ("",)
        old, ours, _ = location.rpartition(f"/{folder}/{NAME}")
        old += f"/{folder}"
        if not ours or old == here:
            return
        for table, columns in _PATH_COLUMNS.items():
            for column in columns:
                db.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, here))


def connect(database: Path) -> sqlite3.Connection:
    return sqlite3.connect(database, timeout=60)
