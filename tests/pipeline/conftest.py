"""Workspaces with real DVC, MLflow, Prefect and Great Expectations."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import pytest
from filelock import FileLock

from mixrformer.orchestration.servers import prefect_server
from mixrformer.workspace import Workspace
from tests.making import make_dive
from tests.processes import shell
from tests.workspaces import set_params, stages_in_this_process


def pytest_collection_modifyitems(items):
    """One test process starts on these slow ones. The other joins in when it has done the rest."""
    items.sort(key=lambda item: item.path.parent != Path(__file__).parent)


@pytest.fixture(scope="session")
def prefect_url(tmp_path_factory):
    """The bare server that a run starts for itself, shared by all."""
    home = tmp_path_factory.mktemp("server")
    with ExitStack() as server:
        with patch.dict(os.environ):
            wait = server.enter_context(prefect_server(Workspace(home)))
            import prefect.settings

            wait()
            url = os.environ["PREFECT_API_URL"]
        with prefect.settings.temporary_settings({prefect.settings.PREFECT_API_URL: url}):
            yield url


@pytest.fixture(scope="session")
def first_run(tmp_path_factory, worker_id, prefect_url):
    """A workspace that was moved after its first `mixrformer run`, and what that printed."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent
    moved, printed = shared / "first run", shared / "first run.txt"
    with FileLock(shared / "first run.lock"):
        if not moved.exists():
            root = tmp_path_factory.mktemp("first") / "my dives é"
            printed.write_text(run_once(root, prefect_url))
            root.rename(moved)
    return moved, printed.read_text()


def run_once(root, prefect_url):
    shell(root.parent, "mixrformer", "init", root)
    make_dive(root / "data/reef", range(24))
    make_dive(root / "data/wreck", range(24, 27), reference=None)
    set_params(root, train={"steps": 30, "batch_size": 4, "start_from": "scratch"})
    return shell(root, "mixrformer", "run", PREFECT_API_URL=prefect_url)


@pytest.fixture
def workspace(first_run, tmp_path, monkeypatch, prefect_url):
    """A copy of the first run, as the current folder. DVC runs its stages in this process."""
    root = shutil.copytree(first_run[0], tmp_path / "copy", symlinks=True)
    stages_in_this_process(monkeypatch)
    monkeypatch.chdir(root)
    monkeypatch.setenv("PREFECT_API_URL", prefect_url)
    return root
