"""Opening the workspace's MLflow store: the default one beside the data, or a team's server."""

import errno
import logging
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import quote

from mlflow import MlflowClient
from mlflow.entities import ExperimentTag
from mlflow.exceptions import MlflowException

from mixrformer import events
from mixrformer.errors import UserError, is_disk_full
from mixrformer.files import digest, written_whole
from mixrformer.registry import recovery
from mixrformer.registry.database import NAME, connect, relocate
from mixrformer.workspace import Workspace

_KIND = {"mlflow.experimentKind": "custom_model_development"}  # Else its pages are for chatbots.
# MLflow tells its HTTP failures, and those of SQLite and PostgreSQL, apart in words alone.
_NO_ANSWER = (
    *("failed with exception", "failed with timeout", "Max retries exceeded"),
    *("database is locked", "psycopg.OperationalError"),
)
_VIEW = "workflowType=machine_learning"

logging.getLogger("alembic").setLevel(logging.ERROR)


class StoreUnreachable(UserError):
    """The one failure of the store that may pass by itself."""


class Store:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        configured = workspace.settings.tracking_uri
        self.is_default = not configured
        self.uri = configured or _sqlite_uri(workspace.database)
        self.shown = re.sub(r"(?<=//)[^/]*@|\?.*", "", configured or workspace.database.name)
        self._client: MlflowClient | None = None
        # Left at the first registration, so that a lost registry is not taken for a new one.
        self.marker = workspace.home / ".mixrformer" / f"registry-{digest(self.shown)}"

    @property
    def exists(self) -> bool:
        """False where nothing was ever stored, and `client` would create the default store."""
        if self.is_default and not self._client and self.workspace.may_have_registry:
            with self.workspace.lock("database", "another command"):
                recovery.restore_database(self.workspace)
        return not self.is_default or self.workspace.database.exists()

    @property
    def client(self) -> MlflowClient:
        """Creates the default store if it is not there, and mends it if it needs that."""
        if not self._client:
            if self.is_default:
                with self.workspace.lock("database", "another command"):
                    self._prepare_default()
            self._client = MlflowClient(self.uri, self.uri)
        return self._client

    def experiment(self) -> str:
        found = self.client.get_experiment_by_name(NAME)
        if not found:
            location = f"{self.workspace.artifacts.as_uri()}/{NAME}" if self.is_default else None
            return self.client.create_experiment(NAME, location, _KIND)
        if found.lifecycle_stage == "deleted":
            self.client.restore_experiment(found.experiment_id)
            events.message(
                f"MLflow's experiment {NAME} was deleted. It is restored, with its runs."
            )
        return found.experiment_id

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
            if is_disk_full(error):
                raise OSError(errno.ENOSPC, text) from None
            if any(sign in text for sign in _NO_ANSWER):
                raise StoreUnreachable(
                    f"The MLflow store at {self.shown} does not answer. Nothing was promoted or "
                    "lost. Run again when it is back; training goes on from its checkpoint."
                ) from None
            raise UserError(
                f"The MLflow store at {self.shown} cannot be used, and nothing was promoted or "
                f"lost. It says: {text[:400]}"
            ) from None

    def _prepare_default(self) -> None:
        recovery.restore_database(self.workspace)
        if not self.workspace.database.exists():
            # Built aside: a kill among the schema's migrations would leave it unusable.
            with written_whole(self.workspace.database) as partial:
                partial.unlink(missing_ok=True)
                _create(partial, self.workspace.artifacts.as_uri())
        relocate(self.workspace)
        if self.workspace.is_set_up:  # Elsewhere, an mlflow.db is some other project's.
            _upgrade_schema(self.workspace)


def _upgrade_schema(workspace: Workspace) -> None:
    """To this MLflow's. On a copy, as its migrations cannot be undone or resumed."""
    from mlflow.store.db import utils

    with closing(connect(workspace.database)) as db:
        (stored,) = db.execute("SELECT version_num FROM alembic_version").fetchone()
    if stored == _schema_revisions()[0]:
        return
    if stored not in _schema_revisions():
        raise UserError(
            f"{workspace.database} was written by a newer MLflow than this one. Upgrade it: "
            "pip install --upgrade mlflow"
        )
    recovery.back_up_database(workspace)
    with written_whole(workspace.database) as partial:
        partial.unlink(missing_ok=True)
        recovery.copy_database(workspace.database, partial)
        engine = utils.create_sqlalchemy_engine(_sqlite_uri(partial))
        utils._upgrade_db(engine)
        engine.dispose()
    events.message(f"{workspace.database.name} was of an older MLflow, and is upgraded.")


@cache
def _schema_revisions() -> list[str]:
    """Those that this MLflow knows, the newest first."""
    from alembic.script import ScriptDirectory
    from mlflow.store.db import utils

    scripts = ScriptDirectory.from_config(utils._get_alembic_config(""))
    return [script.revision for script in scripts.walk_revisions()]


def _sqlite_uri(path: Path) -> str:
    return "sqlite:///" + re.sub(r"[%?]", lambda match: quote(match[0]), path.as_posix())


def _create(database: Path, artifacts: str) -> None:
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    store = SqlAlchemyStore(_sqlite_uri(database), artifacts)
    store.create_experiment(NAME, f"{artifacts}/{NAME}", [ExperimentTag(*t) for t in _KIND.items()])
    store.engine.dispose()
