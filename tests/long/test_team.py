"""The commands of docs/teams.md, against a team's stack on loopback."""

import shlex
import shutil
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from mixrformer import Enhancer
from mixrformer.orchestration.servers import free_port
from tests.long.manual import CHECKOUT, blocks, typed
from tests.long.servers import healthy
from tests.long.stores import KEYS, SECRET, postgres, s3
from tests.making import load, make_dive, scene
from tests.processes import running, shell, start, wait_until
from tests.workspaces import models, set_params

PAGE = "docs/teams.md"


@pytest.fixture
def page(tmp_path, monkeypatch):
    """The blocks that a clone types, with the addresses of servers that the first block started."""
    if not (shutil.which("initdb") and shutil.which("weed")):
        pytest.fail(f"This needs PostgreSQL and SeaweedFS on PATH: see {PAGE}")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    shell(tmp_path, "git", "init", "--bare", "--initial-branch=master", "origin.git")
    ports = free_port(), free_port()
    with postgres(tmp_path / "pg.log") as database, s3(tmp_path) as store, ExitStack() as stack:
        examples = {
            "postgresql+psycopg://user@db/mlflow": database,
            "https://s3.example.org": store,
            "https://mlflow.example.org": f"http://127.0.0.1:{ports[0]}",
            "https://prefect.example.org": f"http://127.0.0.1:{ports[1]}",
            "git@example.org:team/survey.git": tmp_path / "origin.git",
            "~/june-reef": tmp_path / "june-reef",
        } | {f"{name}=...": f"{name}={value}" for name, value in KEYS.items()}
        servers, *typing, _gpu, _one_machine, _several, _this_test = blocks(PAGE, examples)
        settings = KEYS | {"MLFLOW_S3_ENDPOINT_URL": store, "PREFECT_HOME": str(tmp_path / "home")}
        settings |= {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_WORKERS": "1"}
        for line, port, health in zip(servers, ports, ("health", "api/health"), strict=True):
            command = *shlex.split(line), "--port", port
            stack.enter_context(running(tmp_path, tmp_path / f"{port}.log", *command, **settings))
            wait_until(lambda url=f"http://127.0.0.1:{port}/{health}": healthy(url))
        yield typing


def test_one_clone_pushes_a_worker_promotes_and_the_first_enhances(workspace, tmp_path, page):
    env, remotes, sharing, (*scheduling, start_worker) = page

    def clone(name, *settings):
        shell(tmp_path, "git", "clone", "origin.git", name)
        (tmp_path / name / ".env").write_text("\n".join([*env, *settings]))
        return tmp_path / name

    Path("data/reef").rename(tmp_path / "june-reef")
    Path(".env").write_text("\n".join(env))
    typed(workspace, *remotes)
    worker, log = clone("worker", "MIXRFORMER_WORK_POOL=gpu"), tmp_path / "worker.log"
    often = [line.replace("--every 1h", "--every 20s") for line in scheduling]
    assert "work pool gpu" in typed(worker, *often)
    with running(worker, log, *shlex.split(start_worker)):
        wait_until(lambda: "up to date" in log.read_text())
        typed(workspace, *sharing)
        wait_until(lambda: "24 files enhanced" in log.read_text())
        assert "Version 1 was promoted" in log.read_text()

        out = tmp_path / "out"
        text = shell(workspace, "mixrformer", "enhance", "data/june-reef/raw", "-o", out)
        assert "With version 1" in text
        shell(workspace, "mixrformer", "export", "-o", tmp_path / "m.safetensors")
        expected = Enhancer.load(tmp_path / "m.safetensors")(scene(3)[0])
        assert np.array_equal(load(out / "3.png"), expected)
        assert not any((root / "mlflow.db").exists() for root in (workspace, worker))

        third = clone("third")  # A clone pulls, and simulates nothing.
        text += shell(third, "mixrformer", "run", "--demo")
        assert "Nothing new to train" in text
        assert [dive.name for dive in (third / "data").iterdir()] == ["june-reef"]

        # A clone that has run the pipeline shares a second dive.
        make_dive(tmp_path / "july", range(30, 33), reference=None)
        typed(third, *(line.replace("june-reef", "july") for line in sharing))
        wait_until(lambda: "3 files enhanced, 24 already done" in log.read_text())
    told = log.read_text() + text + shell(workspace, "git", "log", "-p")
    assert SECRET not in told + shell(workspace, "mixrformer", "models", "--json")


def test_the_gpu_commands_with_the_cpu_as_their_device(workspace, tmp_path):
    several = f"--nnodes 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:{free_port()}"
    *_, (gpu,), one_machine, (join,), _ = blocks(PAGE, {"<the same arguments>": several})
    check = gpu.partition("#")[0] + "--device cpu --steps 2"
    assert "0 of 3 recipes disagree" in typed(CHECKOUT, check)

    Path(".env").write_text("\n".join(one_machine))
    assert "Version 1 was promoted" in shell(workspace, "mixrformer", "run")
    set_params(workspace, train={"seed": 1})
    log = tmp_path / "first machine"
    first = start(workspace, log, "mixrformer", "run", MIXRFORMER_TORCHRUN=several)
    wait_until(lambda: "Training the" in log.read_text())
    typed(workspace, join)
    assert first.wait() == 0, log.read_text()
    assert len(models()) == 2
