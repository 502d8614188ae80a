"""Tests with real processes and real servers. `make test-long` runs them."""

from pathlib import Path

import pytest

from tests.long.servers import prefect_server
from tests.making import make_dive
from tests.processes import shell
from tests.workspaces import set_params


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent == Path(__file__).parent:
            item.add_marker("long")


@pytest.fixture(autouse=True)
def prefect_home_in_each_workspace(monkeypatch):
    monkeypatch.delenv("PREFECT_HOME")


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """With one dive, and not yet run."""
    root = tmp_path / "long dives"
    shell(tmp_path, "mixrformer", "init", root)
    make_dive(root / "data/reef", range(24))
    set_params(root, train={"steps": 30, "batch_size": 4, "start_from": "scratch"})
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def prefect_url(tmp_path):
    with prefect_server(tmp_path) as url:
        yield url
