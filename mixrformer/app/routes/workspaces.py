"""Opening a workspace, choosing folders, and the state that every page follows."""

import os
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body

from mixrformer.app.session import TheSession
from mixrformer.data.importing import cards, is_card
from mixrformer.errors import UserError
from mixrformer.files import digest, file_state, is_system_file
from mixrformer.orchestration.background import running_schedule
from mixrformer.orchestration.creation import create_workspace
from mixrformer.orchestration.journal import read_status
from mixrformer.pictures.containers import VIDEO_SUFFIXES
from mixrformer.pictures.kinds import PHOTO_SUFFIXES
from mixrformer.review.marks import marks_file
from mixrformer.review.outcome import latest_outcome
from mixrformer.text import folded, printable
from mixrformer.workspace import Workspace

router = APIRouter()
_PICTURES = tuple(PHOTO_SUFFIXES | set(VIDEO_SUFFIXES))


def typed_folder(text: str) -> Path:
    """A file manager's "copy as path" puts quotes around it."""
    folder = Path(os.path.expanduser(text.strip().strip("\"'")))  # noqa: PTH111  (It never raises.)
    if not folder.is_absolute() or "\0" in text:
        raise UserError("Give the folder's whole path, or choose it from the list.")
    return folder


@router.get("/state")
def state(session: TheSession) -> dict[str, Any]:
    if not (desk := session.desk):
        is_empty = all(is_system_file(path.name) for path in session.folder.iterdir())
        suggested = session.folder if is_empty else session.folder / "survey"
        return {"workspace": None, "suggested": printable(str(suggested))}
    return {
        "workspace": printable(str(desk.workspace.root)),
        "tasks": session.tasks.all,
        "run": (run := read_status(desk.workspace)),
        "running": run.state == "running",
        "outcome": latest_outcome(desk.workspace),
        "schedule": running_schedule(desk.workspace),
        "revision": desk.revision,
        "marks": digest(file_state(marks_file(desk.workspace))),
    }


@router.post("/workspace")
def open_or_make(session: TheSession, folder: Annotated[str, Body(embed=True)]) -> None:
    if session.desk:
        raise UserError("A workspace is open already. Reload the page.")
    root = typed_folder(folder).resolve()
    if not Workspace.around(root).is_set_up:
        create_workspace(root)
    session.open(Workspace.around(root))


@router.post("/tasks/{number}/dismiss")
def dismiss(session: TheSession, number: int) -> None:
    session.tasks.dismiss(number)


@router.get("/folders")
def folders(path: str = "") -> dict[str, Any]:
    folder = typed_folder(path) if path else Path.home()
    if not folder.is_dir():
        raise UserError(f"There is no folder {folder}.")
    entries = [
        entry
        for entry in os.scandir(folder)
        if not is_system_file(entry.name) and entry.name == printable(entry.name)
    ]
    names = sorted((e.name for e in entries if os.path.isdir(e)), key=folded)  # noqa: PTH112
    return {
        "path": str(folder),
        "name": folder.name,
        "parent": str(folder.parent),
        "folders": [{"name": name, "path": str(folder / name)} for name in names],
        "pictures": sum(entry.name.lower().endswith(_PICTURES) for entry in entries),
        "is_card": is_card(folder),
        "cards": [printable(str(card)) for card in cards()],
    }
