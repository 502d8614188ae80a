"""Several writers at once, a full disk, and a tracking server that goes away."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from mixrformer.orchestration.servers import free_port
from tests.long.servers import mlflow_server
from tests.making import make_dive
from tests.processes import shell, start, wait_until
from tests.workspaces import models, registry, runs, set_params

CHECKPOINT = Path(".mixrformer/training/checkpoint.pt")
TICK = (
    "import pathlib; from mixrformer.flows.retraining import retrain; retrain(pathlib.Path.cwd())"
)


@pytest.fixture(autouse=True)
def one_prefect_server(prefect_url, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", prefect_url)


def test_a_manual_run_a_scheduled_run_and_a_rollback_at_once(workspace, tmp_path):
    shell(workspace, "mixrformer", "run")
    set_params(workspace, train={"steps": 40, "start_from": "champion"})
    shell(workspace, "mixrformer", "run")
    make_dive(Path("data/new"), range(30, 34))
    set_params(workspace, train={"steps": 300})

    manual = start(workspace, tmp_path / "manual", "mixrformer", "run")
    wait_until(CHECKPOINT.exists)
    tick = start(
        workspace, tmp_path / "tick", sys.executable, "-c", TICK, MIXRFORMER_SETTLE_SECONDS="0"
    )
    assert "Version 1 is the champion again" in shell(workspace, "mixrformer", "rollback")
    assert (manual.wait(), tick.wait()) == (0, 0)
    assert "Waiting for another run" in (tmp_path / "tick").read_text()
    assert "Nothing is new" in (tmp_path / "tick").read_text()

    first, _, third = runs()
    assert registry().champion().tags["replaced"] == "1"
    scored = shell(workspace, "mixrformer", "evaluate", "--model", 1).splitlines()[1]
    assert f"{third.data.metrics['test_champion_psnr']:.2f}" in scored
    assert first.info.status == third.info.status == "FINISHED"


def test_a_tracking_server_that_goes_away(workspace, tmp_path, monkeypatch):
    set_params(workspace, train={"steps": 200})
    server = tmp_path, free_port(), f"sqlite:///{tmp_path}/team.db", tmp_path / "artifacts"
    with mlflow_server(*server) as url:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        process = start(workspace, tmp_path / "log", "mixrformer", "run")
        wait_until(CHECKPOINT.exists)
    assert process.wait() == 1
    assert "does not answer" in (tmp_path / "log").read_text()
    assert "Traceback" not in (tmp_path / "log").read_text()
    with mlflow_server(*server):
        assert "Going on from step" in shell(workspace, "mixrformer", "run")
        assert [run.info.status for run in runs()] == ["FINISHED"]


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
def test_a_full_disk(workspace, tmp_path, monkeypatch):
    set_params(workspace, train={"steps": 200})
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=100m", "tmpfs", disk], check=True)
    try:
        subprocess.run(["cp", "-a", f"{workspace}/.", disk], check=True)
        monkeypatch.chdir(disk)
        process = start(disk, tmp_path / "log", "mixrformer", "run")
        wait_until(CHECKPOINT.exists)
        while process.poll() is None:  # Also whatever a replaced checkpoint frees.
            subprocess.run("cat /dev/zero >> ballast; sleep 0.05", shell=True, capture_output=True)
        assert process.returncode == 1
        assert "The disk is full" in (tmp_path / "log").read_text()
        assert "Traceback" not in (tmp_path / "log").read_text()
        Path("ballast").unlink()
        assert "Going on from step" in shell(disk, "mixrformer", "run")
        assert [model["verdict"] for model in models()] == ["promoted"]
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
