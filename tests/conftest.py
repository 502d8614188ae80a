import os
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import settings

import mixrformer  # noqa: F401  (turns telemetry off before any library is imported)
from mixrformer.enhancing.engine import Engine
from mixrformer.model.architecture import Architecture
from mixrformer.startup import collect_less
from mixrformer.training.recipes import RECIPES
from tests.making import random_model, scene

collect_less()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # Test processes already share the cores out.


@pytest.fixture(autouse=True, scope="session")
def own_environment(tmp_path_factory):
    """No test reaches a developer's own servers or caches."""
    for name in list(os.environ):
        if name.startswith(("MIXRFORMER_", "MLFLOW_TRACKING", "PREFECT_API")):
            del os.environ[name]
    os.environ["DVC_SITE_CACHE_DIR"] = str(tmp_path_factory.mktemp("dvc"))
    os.environ["PREFECT_HOME"] = str(tmp_path_factory.mktemp("prefect"))
    os.environ["MIXRFORMER_THREADS"] = "1"
    for who in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{who}_NAME": "test", f"GIT_{who}_EMAIL": "test@localhost"}


@pytest.fixture(autouse=True)
def same_environment_afterwards():
    before = os.environ.copy()
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def model():
    return random_model(RECIPES["quick"].arch)


@pytest.fixture(scope="session")
def look_model():
    return random_model(replace(RECIPES["quick"].arch, look=True))


@pytest.fixture(scope="session")
def detail_model():
    return random_model(replace(RECIPES["quick"].arch, look=True, network=False, detail=True))


@pytest.fixture(scope="session")
def native_model():
    return random_model(Architecture(width=8, levels=1, window=(2, 4)))


@pytest.fixture(scope="session")
def model_file(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.safetensors"
    model.save(path)
    return path


@pytest.fixture(scope="session")
def engine(model):
    return Engine(model)


@pytest.fixture
def picture():
    return np.array(scene(0)[0])


@pytest.fixture
def page():
    from tests.browsing import BROWSER, watched_page

    if not BROWSER and "CI" not in os.environ:
        pytest.skip("needs Chromium")
    with watched_page() as page:
        yield page
