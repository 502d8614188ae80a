"""What the app holds while it is open. All that lasts is in the workspace."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import psutil
from fastapi import Depends, Request

from mixrformer.app.tasks import Tasks
from mixrformer.errors import UserError
from mixrformer.files import digest, file_state
from mixrformer.review.corrections import Corrections
from mixrformer.review.developing import Developer
from mixrformer.review.models import Models
from mixrformer.review.previews import Previews
from mixrformer.workspace import Workspace


class Desk:
    """An open workspace, with the tools for its pictures."""

    def __init__(self, workspace: Workspace, tasks: Tasks, developer: Developer) -> None:
        self.workspace, self.tasks, self.models = workspace, tasks, Models(workspace)
        self.corrections = Corrections(workspace, self.models, developer)
        self.previews = Previews(workspace, self.models, developer, self.corrections)
        self.mlflow: tuple[psutil.Popen, str] | None = None
        """The server of MLflow's pages, once they are asked for, and their address."""

    @property
    def revision(self) -> str:
        """Changes when the dives, their results or the champion may have, whoever changed them."""
        root, data = self.workspace.root, self.workspace.data
        files = [root / "dvc.lock", root / "params.yaml", self.workspace.champion_file, data]
        files += [self.corrections.history_file, *data.glob("[!.]*/"), *data.glob("[!.]*/*/")]
        return digest([self.tasks.ended, *map(_state, files)])


class Session:
    def __init__(self, folder: Path) -> None:
        self.folder, self.tasks, self._developer = folder, Tasks(), Developer()
        self.desk: Desk | None = None
        if (workspace := Workspace.around(folder)).is_set_up:
            self.open(workspace)

    def open(self, workspace: Workspace) -> None:
        self._developer.warm_up(workspace.settings.threads)
        self.desk = Desk(workspace, self.tasks, self._developer)

    def close(self) -> None:
        self._developer.close()
        if self.desk and self.desk.mlflow:
            with suppress(psutil.Error):
                self.desk.mlflow[0].terminate()


def _state(path: Path) -> object:
    with suppress(OSError):
        return file_state(path)
    return None


async def _session(request: Request) -> Session:
    return request.app.state.session


async def _desk(request: Request) -> Desk:
    if not (desk := request.app.state.session.desk):
        raise UserError("No workspace is open.")
    return desk


TheSession = Annotated[Session, Depends(_session)]
TheDesk = Annotated[Desk, Depends(_desk)]
