"""Workspaces that earlier releases themselves made, from this repository's history."""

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
from tests.looks import graded, photo
from tests.making import edit, load, make_dive, save, scene
from tests.processes import kill_group, running, shell, start, wait_until
from tests.shooting import survey_exif
from tests.workspaces import assert_results_are_the_champions, contents, git, models, set_params

_OLD_AV = "av<19"  # These releases pass an argument that PyAV has dropped.


def installed(commit, folder):
    """The environment in which `mixrformer` is that of the commit."""
    shell(folder, "git", "clone", "--quiet", CHECKOUT, "source")
    shell(folder / "source", "git", "checkout", "--quiet", commit)
    shell(folder, "uv", "pip", "install", "--no-deps", "--target", "site", "./source", _OLD_AV)
    return {"PYTHONPATH": str(folder / "site")}


def results():
    return {name: file for name, file in contents("enhanced").items() if ".graded." not in name}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """0.3.0."""
    return installed("414c4cd", tmp_path_factory.mktemp("release"))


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
    save(Path("data/reef/raw/scan.tif"), scene(33)[0], exif=survey_exif().tobytes())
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
    assert (contents("data"), results()) == before
    assert [{key: now[key] for key in versions[0]} for now in models()] == versions
    adopted = [replace(row, by_seabed=True) for row in splits]
    assert read_manifest(Path("manifests/splits.parquet"), Placement) == adopted
    assert np.array_equal(Enhancer.load()(scene(0)[0]), load("enhanced/reef/raw/0.png"))
    assert not set(contents(".dvc/cache").values()) & set(before[0].values())
    assert "up to date" in shell(old, "dvc", "status")

    shell(old, "mixrformer", "rollback")
    assert "26 files enhanced, 2 failed" in shell(old, "mixrformer", "run")
    assert Path("enhanced/reef/raw/3.png").read_bytes() == edited
    assert "clip.mp4 is an earlier release's result" in Path("reports/results.txt").read_text()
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


def test_a_look_of_0_5_0_stays_when_a_new_dive_gets_its_own(tmp_path, monkeypatch):
    def add_dive(name, numbers, **taste):
        for number in numbers:
            save(Path(f"data/{name}/raw/{number}.png"), photo(number))
        for number in numbers[:5]:
            save(Path(f"data/{name}/reference/{number}.png"), graded(photo(number), **taste))

    release, root = installed("bf78f8a", tmp_path), tmp_path / "survey"
    shell(tmp_path, "mixrformer", "init", root, **release)
    monkeypatch.chdir(root)
    add_dive("reef", range(7))
    assert "Version 1 was promoted" in shell(root, "mixrformer", "run", **release)
    before = results()
    assert "a retrain is on offer" in shell(root, "mixrformer", "run")
    assert (results(), len(models())) == (before, 1)

    add_dive("kelp", range(10, 17), warmth=0.7)
    assert "The look of dive kelp passes" in shell(root, "mixrformer", "run")
    assert results().items() > before.items()
