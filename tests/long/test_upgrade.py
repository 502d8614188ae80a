"""A workspace that release 0.3.0 itself made, from this repository's history."""

import json
import shutil
import signal
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

from benchmarks.making import write_video
from mixrformer import Enhancer
from mixrformer.data.manifests import Placement, read_manifest
from mixrformer.orchestration.servers import free_port
from tests.long.manual import CHECKOUT
from tests.making import edit, load, make_dive, save, scene
from tests.processes import kill_group, running, shell, start, wait_until
from tests.workspaces import assert_results_are_the_champions, contents, git, models, set_params


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The environment in which `mixrformer` is 0.3.0."""
    folder = tmp_path_factory.mktemp("release")
    shell(folder, "git", "clone", "--quiet", CHECKOUT, "source")
    shell(folder / "source", "git", "checkout", "--quiet", "414c4cd")
    shell(folder, "uv", "pip", "install", "--no-deps", "--target", "site", "./source")
    return {"PYTHONPATH": str(folder / "site")}


@pytest.fixture
def old(release, tmp_path, monkeypatch):
    root = tmp_path / "survey"
    shell(tmp_path, "mixrformer", "init", root, **release)
    monkeypatch.chdir(root)
    make_dive(Path("data/reef"), range(24))
    set_params(root, train={"steps": 30, "batch_size": 4, "start_from": "scratch"})
    return root


def test_it_opens_whole_after_a_killed_migration(old, release, tmp_path):
    Path("data/linked").symlink_to(make_dive(tmp_path / "disk", [30], reference=None))
    save(Path("data/reef/raw/photo.jpg"), scene(31)[0])
    write_video(Path("data/reef/raw/clip.mp4"), [scene(32)[0]] * 5)
    shell(old, "mixrformer", "run", **release)
    git("commit", "-am", "The first dive")
    shell(old, "dvc", "exp", "run", "-n", "e", "-S", "train.start_from=champion", **release)
    versions = json.loads(shell(old, "mixrformer", "models", "--json", **release))
    assert [version["verdict"] for version in versions] == ["promoted"] * 2
    edited = edit("enhanced/reef/raw/3.png")
    before = contents("data"), contents("enhanced")
    splits = read_manifest(Path("manifests/splits.parquet"), Placement)

    migrating = start(old, tmp_path / "log", "mixrformer", "run")
    wait_until(Path("data/.guard").exists, pause=0.001)
    kill_group(migrating)
    assert not Path(".mixrformer/format-2").exists()
    text = shell(old, "mixrformer", "run")
    assert "a retrain is on offer" in text
    assert (contents("data"), contents("enhanced")) == before
    assert models() == versions
    adopted = [replace(row, by_seabed=True) for row in splits]
    assert read_manifest(Path("manifests/splits.parquet"), Placement) == adopted
    assert np.array_equal(Enhancer.load()(scene(0)[0]), load("enhanced/reef/raw/0.png"))
    assert not set(contents(".dvc/cache").values()) & set(before[0].values())
    assert "up to date" in shell(old, "dvc", "status")

    shell(old, "mixrformer", "rollback")
    assert "26 files enhanced, 1 failed" in shell(old, "mixrformer", "run")
    assert Path("enhanced/reef/raw/3.png").read_bytes() == edited
    assert_results_are_the_champions(
        but=[f"reef/raw/{n}" for n in ("3.png", "photo.jpg", "clip.mp4")]
    )

    make_dive(Path("data/new"), [40], reference=None)
    dives = contents("data")
    shell(
        old, "sh", "-c", "git checkout . && dvc checkout -f && dvc exp apply e; dvc checkout -f; :"
    )
    assert contents("data") == dives
    shutil.rmtree("data/new")
    assert "upgraded" in shell(old, "mixrformer", "run")


def test_a_schedule_that_a_power_cut_blocked_goes_on_with_its_training(old, release, tmp_path):
    set_params(old, train={"steps": 200})
    log, settings = tmp_path / "log", {"MIXRFORMER_SETTLE_SECONDS": "0"}
    command = "mixrformer", "schedule", "--every", "1h", "--port", free_port()
    with running(old, log, *command, **settings, **release) as schedule:
        wait_until(Path(".mixrformer/training/checkpoint.pt").exists)
        for process in [psutil.Process(schedule.pid), *psutil.Process(schedule.pid).children(True)]:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGKILL)
    with running(old, log, *command, **settings):
        wait_until(lambda: "up to date" in log.read_text())
    assert "Going on from step" in log.read_text()
    assert [version["verdict"] for version in models()] == ["promoted"]
