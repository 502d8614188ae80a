"""Opening the workspace's MLflow store: the default one beside the data, or a team's server."""

import logging
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from mlflow import MlflowClient
from mlflow.entities import ExperimentTag
from mlflow.exceptions import MlflowException

from mixrformer.errors import UserError
from mixrformer.files import digest, written_whole
from mixrformer.registry.database import NAME, relocate
from mixrformer.workspace import Workspace

_KIND = {"mlflow.experimentKind": "custom_model_development"}  # Else its pages are for chatbots.
_VIEW = "workflowType=machine_learning"

logging.getLogger("alembic").setLevel(logging.ERROR)


class Store:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        configured = os.environ.get("MLFLOW_TRACKING_URI")
        self.is_default = not configured
        self.uri = configured or _sqlite_uri(workspace.database)
        self.shown = re.sub(r"(?<=//)[^/]*@|\?.*", "", configured or workspace.database.name)
        self._client: MlflowClient | None = None
        # Left at the first registration, so that a lost registry is not taken for a new one.
        self.marker = workspace.home / ".mixrformer" / f"registry-{digest(self.shown)}"

    @property
    def exists(self) -> bool:
        return not self.is_default or self.workspace.database.exists()

    @property
    def client(self) -> MlflowClient:
        """Creates the default store if it is not there."""
        if not self._client:
            if self.is_default:
                with self.workspace.lock("database", "another command"):
                    self._prepare_default()
            self._client = MlflowClient(self.uri, self.uri)
        return self._client

    def experiment(self) -> str:
        if found := self.client.get_experiment_by_name(NAME):
            return found.experiment_id
        return self.client.create_experiment(NAME, tags=_KIND)

    def page(self, local: str, path: str) -> str:
        """In MLflow's pages: the team's server, or else those at the address `local`."""
        base = self.shown if self.shown.startswith("http") else local
        return f"{base.rstrip('/')}/#/experiments/{self.experiment()}/{path}?{_VIEW}"

    @contextmanager
    def reachable(self) -> Iterator[None]:
        """Turns the store's failures into one plain message."""
        from sqlalchemy.exc import SQLAlchemyError

        try:
            yield
        except (MlflowException, SQLAlchemyError, sqlite3.Error) as error:
            text = str(error).replace(self.uri, self.shown).splitlines()[0]
            if "disk is full" in text or "No space left" in text:
                raise OSError(28, text) from None
            cause = "it does not answer" if "Max retries exceeded" in text else text[:300]
            raise UserError(
                f"The MLflow store at {self.shown} cannot be used: {cause}. Nothing was promoted "
                "or lost. Run again when it is back; training goes on from its checkpoint."
            ) from None

    def _prepare_default(self) -> None:
        if not self.workspace.database.exists():
            # Built aside: a kill among the schema's migrations would leave it unusable.
            with written_whole(self.workspace.database) as partial:
                partial.unlink(missing_ok=True)
                _create(partial, self.workspace.artifacts.as_uri())
        relocate(self.workspace)


def _sqlite_uri(path: Path) -> str:
    return "sqlite:///" + re.sub(r"[%?]", lambda match: quote(match[0]), path.as_posix())


def _create(database: Path, artifacts: str) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    store = SqlAlchemyStore(_sqlite_uri(database), artifacts)
    store.create_experiment(NAME, f"{artifacts}/{NAME}", [ExperimentTag(*t) for t in _KIND.items()])
    store.engine.dispose()
