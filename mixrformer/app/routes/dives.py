"""Listing dives, adding them, and adding exports and rulings to them."""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse
from pydantic import BaseModel
from pydantic_core import to_json
from starlette.requests import ClientDisconnect

from mixrformer.app.routes.workspaces import typed_folder
from mixrformer.app.session import TheDesk
from mixrformer.app.tasks import Cancelled, Task
from mixrformer.data import importing
from mixrformer.data.ingest.rulings import add_ruling
from mixrformer.errors import UserError
from mixrformer.orchestration.journal import read_status
from mixrformer.review.listing import dive_names, list_dive
from mixrformer.text import counted

router = APIRouter()
_ON_A_SCREEN = 20
_LARGEST_EXPORT = 50_000_000_000


class NewDive(BaseModel):
    name: str
    folder: str
    link: bool = False


class Ruling(BaseModel):
    dive: str
    line: str


@router.get("/dives")
def names(desk: TheDesk) -> list[str]:
    return dive_names(desk.workspace.data)


@router.get("/dive")
def shots(desk: TheDesk, name: str) -> Response:
    # FastAPI's own encoder would take half a second for 10,000 photos.
    dive = to_json(list_dive(desk.workspace, name), exclude_none=True)
    return Response(dive, media_type="application/json")


@router.get("/dive/summary")
def summary(desk: TheDesk, name: str) -> dict[str, Any]:
    dive = list_dive(desk.workspace, name)
    shots, videos = dive.shots, sum(shot.video for shot in dive.shots)
    return vars(dive) | {
        "shots": [shot for shot in shots if not shot.problem][:_ON_A_SCREEN],
        "photos": len(shots) - videos,
        "videos": videos,
        "corrected": sum(shot.corrected for shot in shots),
    }


@router.post("/dives")
def add(desk: TheDesk, new: NewDive) -> Task:
    data, name, source = desk.workspace.data, new.name.strip(), typed_folder(new.folder)
    importing.check_new_dive(data, name, source, new.link)

    def work() -> tuple[str, list[str]]:
        with desk.workspace.lock("import", "another dive's copy"):
            if new.link:
                importing.link_dive(data, name, source)
                return f"{name} is linked to {source}. Keep that folder where it is.", []
            try:
                files = importing.copy_dive(data, name, source)
            except Cancelled:
                shutil.rmtree(importing.unfinished_copy(data, source))
                raise
        return f"Copied and verified {counted(files, 'file')} as {name}.", []

    return desk.tasks.start(f"Adding {name}", work)


@router.post("/dives/remove")
def remove(desk: TheDesk, name: Annotated[str, Body(embed=True)]) -> str:
    desk.tasks.require_still_data()
    if read_status(desk.workspace).state == "running":
        raise UserError("A run is under way. Wait for it, or stop it.")
    place = importing.set_dive_aside(desk.workspace.data, _known(desk, name))
    return f"The dive is now in {place}"


@router.get("/dive/model")
def model(desk: TheDesk, name: str) -> str:
    return desk.models.for_dive(name).described


@router.put("/export")
async def add_export(
    desk: TheDesk, request: Request, dive: str, name: str, replace: bool = False
) -> bool:
    """The body is the file. False if the dive has it already."""
    place = importing.export_place(desk.workspace.data, _known(desk, dive), name)
    if not 0 <= int(request.headers.get("content-length", -1)) <= _LARGEST_EXPORT:
        raise UserError(f"{name} is over {_LARGEST_EXPORT // 10**9} GB. Copy it to {place.parent}")
    with tempfile.TemporaryDirectory(dir=desk.workspace.state("")) as folder:
        with (upload := Path(folder, name)).open("wb") as file:
            try:
                async for chunk in request.stream():
                    file.write(chunk)
            except ClientDisconnect:
                raise UserError("The upload was broken off.") from None
        try:
            return await run_in_threadpool(importing.add_export, upload, place, replace)
        except importing.Exists as error:
            raise HTTPException(409, str(error)) from None


@router.post("/ruling")
def rule(desk: TheDesk, ruling: Ruling) -> None:
    add_ruling(desk.workspace.root, _known(desk, ruling.dive), ruling.line)


@router.get("/report")
def report(desk: TheDesk) -> Response:
    if not (file := desk.workspace.report("data.html")).exists():
        raise UserError("There is no report yet. A run checks every file and pair, and writes it.")
    return HTMLResponse(file.read_bytes())


def _known(desk: TheDesk, dive: str) -> str:
    if dive not in dive_names(desk.workspace.data):
        raise UserError(f"There is no dive {dive}.")
    return dive
