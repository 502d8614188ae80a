"""Backing up the default store, and mending it from those backups."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from mixrformer import backups, events
from mixrformer.errors import UserError
from mixrformer.registry.database import NAME, connect
from mixrformer.sqlite import empty_out, is_sound
from mixrformer.workspace import Workspace


def back_up_database(workspace: Workspace) -> None:
    if _is_registry(workspace.database):
        backups.back_up(workspace, workspace.database, copy_database)


def copy_database(source: Path, target: Path) -> None:
    """Whole, even while another process writes to it."""
    with closing(connect(source)) as original, closing(sqlite3.connect(target)) as copy:
        original.backup(copy)


def restore_database(workspace: Workspace) -> None:
    """If `mlflow.db` is damaged, or gone from beside its `mlartifacts/`."""
    database = workspace.database
    exists = database.exists()
    if _is_registry(database) or not (exists or workspace.artifacts.exists()):
        return
    backup = next(filter(_is_registry, backups.copies(workspace, database.name)), None)
    if not backup:
        if exists:
            raise UserError(
                f"{database} is damaged, and there is no sound backup of it here. Restore it from "
                "your own; or move it away, and start again with: mixrformer new-lineage"
            )
        return
    kept = f" The damaged file is kept as {empty_out(database).name}." if exists else ""
    shutil.copyfile(backup, database)  # In place, for servers that hold it open.
    problem = "damaged" if exists else "missing"
    events.message(f"{database.name} was {problem}, and is restored from {backup}.{kept}")


def back_up_files(workspace: Workspace, run_id: str) -> None:
    """A champion's model and inputs. Those of the last few champions are kept."""
    source, backup = _folders(workspace, run_id)
    if source.exists() and not backup.exists():
        partial = backup.with_name(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        shutil.copytree(source, partial, ignore=shutil.ignore_patterns("__pycache__"))
        partial.rename(backup)
    if backup.exists():
        backup.touch()
        newest_first = sorted(backup.parent.iterdir(), key=lambda path: -path.stat().st_mtime_ns)
        for old in newest_first[backups.KEPT :]:
            shutil.rmtree(old)


def restore_files(workspace: Workspace, run_id: str) -> bool:
    """False if there is no backup of that run's files."""
    target, backup = _folders(workspace, run_id)
    if backup.exists():
        shutil.copytree(backup, target, dirs_exist_ok=True)
    return backup.exists()


def _folders(workspace: Workspace, run_id: str) -> tuple[Path, Path]:
    backup = workspace.state("backups") / workspace.artifacts.name / run_id
    return workspace.artifacts / NAME / run_id, backup


def _is_registry(database: Path) -> bool:
    """A file that was cut to nothing is a sound database too, but has no tables."""
    if not database.exists() or not is_sound(database):
        return False
    with closing(connect(database)) as db:
        return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = 'runs'").fetchone())
