"""Starting and stopping runs and the schedule."""

from typing import Annotated

from fastapi import APIRouter, Body

from mixrformer.app.session import TheDesk
from mixrformer.orchestration import background

router = APIRouter()


@router.post("/run/start")
def start(desk: TheDesk) -> None:
    desk.tasks.require_still_data()
    desk.workspace.params()
    background.start_run(desk.workspace)


@router.post("/run/stop")
def stop(desk: TheDesk) -> None:
    background.stop_run(desk.workspace)


@router.post("/schedule")
def schedule(desk: TheDesk, every: Annotated[str, Body(embed=True)]) -> None:
    """An empty `every` turns it off."""
    if every:
        background.start_schedule(desk.workspace, every)
    else:
        background.stop_schedule(desk.workspace)
