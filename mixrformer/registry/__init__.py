"""MLflow: the store, runs, versions and the champion."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mixrformer.registry.versions import Registry
    from mixrformer.workspace import Workspace

# Set here, before any module of this package imports MLflow.
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")  # The default waits four minutes.
os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "CRITICAL")


@contextmanager
def opened_registry(workspace: Workspace) -> Iterator[Registry]:
    """The workspace's registry, with its credentials, and with plain messages for its failures.

    MLflow takes seconds to import, and is only imported here.
    """
    from mixrformer.registry.store import Store
    from mixrformer.registry.versions import Registry
    from mixrformer.settings import exported

    registry = Registry(Store(workspace))
    with exported(workspace.settings), registry.store.reachable():
        yield registry
