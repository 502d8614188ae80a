"""Showing pictures and videos, marking them, and handing them over."""

from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import BaseModel

from mixrformer.app.routes.workspaces import typed_folder
from mixrformer.app.session import TheDesk
from mixrformer.app.tasks import Task
from mixrformer.errors import UserError
from mixrformer.pictures.kinds import is_video
from mixrformer.pictures.records import is_resized, record_in
from mixrformer.review import handover
from mixrformer.review.adjustments import Adjustments
from mixrformer.review.listing import file_in, inside
from mixrformer.review.marks import Mark, read_marks, set_marks
from mixrformer.review.previews import Side, Size
from mixrformer.text import counted

router = APIRouter()
KEPT = {"Cache-Control": "private, max-age=600"}
"""A page puts the workspace's revision in the address of each picture."""


class Marking(BaseModel):
    paths: list[str]
    mark: Mark | None


class Handover(BaseModel):
    dive: str
    paths: list[str]
    folder: str
    format: Literal["jpeg", "tiff"]
    remove_location: bool = False


@router.get("/picture")
async def picture(
    desk: TheDesk,
    request: Request,
    path: str,
    side: Side,
    size: Size,
    clipping: bool = False,
    version: int | None = None,
) -> Response:
    previews = desk.previews
    view = await run_in_threadpool(previews.view, path, side, size, clipping, version)
    if not (jpeg := previews.kept(view)):
        async with request.app.state.decoders:
            if await request.is_disconnected():  # It was scrolled past while it waited.
                return Response(status_code=204)
            jpeg = await run_in_threadpool(previews.make, view)
    return Response(jpeg, media_type="image/jpeg", headers=KEPT)


@router.get("/video")
def video(desk: TheDesk, path: str, side: Side, proxy: bool = False) -> Response:
    file = (
        file_in(desk.workspace.data, path) if side == "before" else desk.previews.after_file(path)
    )
    if not file or not is_video(file):
        raise UserError("It has no enhanced video yet. A run makes that.")
    return FileResponse(desk.previews.playable(file) if proxy else file)


@router.get("/shot")
def shot(desk: TheDesk, path: str) -> dict[str, Any]:
    """What its "after" is, and the adjustments of its correction."""
    file = desk.previews.after_file(path)
    record = record_in(file) if file else None
    if not file:
        origin = f"A preview by {desk.corrections.engine_for(path).described}. A run saves it."
    elif not record or is_resized(file, record):
        origin = "This file was saved by another program."
    else:
        verb = "Your correction of a result of" if record.correction else "Enhanced by"
        origin = f"{verb} {desk.models.name_of(record.model)}."
    correction = desk.corrections.record_of(path)
    adjustments = Adjustments.from_text(correction.options if correction else "")
    return {"origin": origin, "adjustments": adjustments}


@router.get("/marks")
def marks(desk: TheDesk) -> dict[str, Mark]:
    return read_marks(desk.workspace)


@router.post("/marks")
def mark(desk: TheDesk, marking: Marking) -> None:
    set_marks(desk.workspace, map(inside, marking.paths), marking.mark)


@router.post("/handover")
def hand_over(desk: TheDesk, asked: Handover) -> Task:
    paths, parent = list(dict.fromkeys(asked.paths)), typed_folder(asked.folder)
    order = handover.Order(asked.dive, paths, parent, asked.format, asked.remove_location)
    handover.check_order(desk.workspace, order)

    def work() -> tuple[str, list[str]]:
        folder, failures = handover.hand_over(desk.workspace, order, desk.models, desk.corrections)
        return f"Exported {counted(len(paths) - len(failures), 'file')} to {folder}", failures

    return desk.tasks.start(f"Exporting {counted(len(paths), 'file')}", work, changes_data=False)
