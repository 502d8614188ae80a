"""Workspaces with real DVC, MLflow, Prefect and Great Expectations."""

import shutil
from pathlib import Path

import pytest

from tests.making import make_dive
from tests.processes import shell
from tests.workspaces import set_params


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:  # One test process builds these fixtures; the other takes all the rest.
        if item.path.parent == Path(__file__).parent:
            item.add_marker(pytest.mark.xdist_group("pipeline"))


@pytest.fixture(scope="session")
def prefect_url():
    from prefect.settings import PREFECT_API_URL
    from prefect.testing.utilities import prefect_test_harness

    with prefect_test_harness(server_startup_timeout=300):
        yield PREFECT_API_URL.value()


@pytest.fixture(scope="session")
def first_run(tmp_path_factory, prefect_url):
    """A workspace after its first `mixrformer run`, and what that printed."""
    root = tmp_path_factory.mktemp("first") / "my dives é"
    shell(root.parent, "mixrformer", "init", root)
    make_dive(root / "data/reef", range(24))
    make_dive(root / "data/wreck", range(24, 27), reference=None)
    set_params(root, train={"steps": 30, "batch_size": 4, "start_from": "scratch"})
    return root, shell(root, "mixrformer", "run", PREFECT_API_URL=prefect_url)


@pytest.fixture
def workspace(first_run, tmp_path, monkeypatch, prefect_url):
    """A copy of it in another place, as the current folder."""
    root = shutil.copytree(first_run[0], tmp_path / "copy")
    monkeypatch.chdir(root)
    monkeypatch.setenv("PREFECT_API_URL", prefect_url)
    return root
