"""Previewing adjustments, and saving them as grades."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Query, Response
from pydantic import BaseModel, Field, Json

from mixrformer.app.routes.pictures import KEPT
from mixrformer.app.session import TheDesk
from mixrformer.app.tasks import Task
from mixrformer.review.adjustments import Adjustments
from mixrformer.text import counted

router = APIRouter()


class Correction(BaseModel):
    path: str
    adjustments: Adjustments
    copies: list[str] = []


class Pick(BaseModel):
    path: str
    adjustments: Adjustments
    x: float = Field(ge=0, le=1)
    y: float = Field(ge=0, le=1)


@router.get("/adjusted")
def adjusted(
    desk: TheDesk,
    path: str,
    adjustments: Annotated[Json[Adjustments], Query()],
    height: int = 0,
    width: int = 0,
    clipping: bool = False,
) -> Response:
    """Without a `height` and a `width` to fit, it is at full size."""
    room = (height, width) if min(height, width) > 0 else None
    jpeg = desk.previews.adjusted(path, adjustments, room, clipping)
    return Response(jpeg, media_type="image/jpeg", headers=KEPT)


@router.post("/white-balance")
def white_balance(desk: TheDesk, pick: Pick) -> Adjustments:
    return pick.adjustments.neutralising(desk.previews.colour_at(pick.path, pick.x, pick.y))


@router.post("/corrections/save")
def save(desk: TheDesk, new: Correction) -> Task:
    count = len({*new.copies} - {new.path})
    title = f"Copying to {counted(count, 'photo')}" if count else "Saving the correction"
    return _start(desk, title, lambda: desk.corrections.save(new.path, new.adjustments, new.copies))


@router.post("/corrections/remove")
def remove(desk: TheDesk, paths: Annotated[list[str], Body(embed=True)]) -> Task:
    return _start(desk, "Removing the correction", lambda: desk.corrections.remove(paths))


@router.post("/corrections/undo")
def undo(desk: TheDesk) -> Task:
    paths = desk.corrections.last_changed()
    which = Path(paths[0]).name if len(paths) == 1 else counted(len(paths), "photo")
    return _start(desk, "Undoing", desk.corrections.undo, f"Undid the last change, to {which}.")


def _start(desk: TheDesk, title: str, change: Callable[[], list[str]], done: str = "") -> Task:
    def work() -> tuple[str, list[str]]:
        left = change()
        return f"Left unchanged: {counted(len(left), 'photo')}" if left else done, left

    return desk.tasks.start(title, work)
