"""SIGKILL at seeded moments. Each kill comes a random delay after a sign of the step to hit."""

import os
import random
import shutil
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil

from mixrformer import Enhancer
from tests.making import load, make_dive, scene
from tests.processes import kill_group, running, shell, start, wait_until
from tests.workspaces import models, runs, set_params

KILLS = 30


def rows(query):
    with closing(sqlite3.connect("mlflow.db", timeout=60)) as database:
        return database.execute(query).fetchall()


def moments(log):
    """Each with the longest delay."""

    def said(text):
        return lambda: text in log.read_text()

    return {
        "ingest": (said("Looking through"), 1.5),
        "pair": (said("Found"), 1),
        "validate": (said("Found"), 4),
        "starting the flow": (said("pairs in use"), 5),
        "training": (Path(".mixrformer/training/checkpoint.pt").exists, 1),
        "logging the model": (
            lambda: rows("SELECT 1 FROM metrics WHERE key = 'best_step'")[1:],
            0.2,
        ),
        "registered": (lambda: rows("SELECT 1 FROM model_versions")[1:], 0.5),
        "about to promote": (
            lambda: rows("SELECT 1 FROM model_version_tags WHERE key = 'replaced'")[1:],
            0,
        ),
        "just promoted": (
            lambda: rows("SELECT 1 FROM registered_model_aliases WHERE version = 2"),
            0.03,
        ),
        "enhance": (lambda: any(Path("enhanced").rglob("*.partial")), 0.05),
    }


def test_a_plain_run_finishes_after_a_kill_at_any_moment(
    workspace, tmp_path, prefect_url, monkeypatch
):
    monkeypatch.setenv("PREFECT_API_URL", prefect_url)
    shell(workspace, "mixrformer", "run")
    make_dive(Path("data/new"), range(30, 36))
    set_params(workspace, train={"steps": 40, "start_from": "champion"})
    champions = set()
    for seed in range(KILLS):
        root, log = shutil.copytree(workspace, tmp_path / f"{seed}", True), tmp_path / f"{seed}.log"
        monkeypatch.chdir(root)
        name, (sign, longest) = list(moments(log).items())[seed % 10]
        process = start(root, log, "mixrformer", "run")
        wait_until(sign, pause=0.002)
        time.sleep(random.Random(seed).uniform(0, longest))
        assert process.poll() is None, name
        if seed // 10 == 2:  # The parent alone: its stage goes on as an orphan.
            process.kill()
            process.wait()
        else:
            kill_group(process)

        assert Enhancer.load().name in ("version 1", "version 2"), name
        shell(root, "mixrformer", "run")
        kill_group(process)
        assert [(m["verdict"], m["champion"]) for m in models()] == [
            ("promoted", False),
            ("promoted", True),
        ], name
        assert [run.info.status for run in runs()] == ["FINISHED"] * 2, name
        champion = Enhancer.load()
        assert np.array_equal(load("enhanced/reef/raw/9.png"), champion(scene(9)[0]))
        assert not list(root.rglob("*.partial")), name
        champions.add(champion.model.id)
    assert len(champions) == 1  # Resumed or not, the weights are the same.


def test_ctrl_c_in_training_says_stopped_and_leaves_no_process(workspace, tmp_path):
    set_params(workspace, train={"steps": 100_000})
    log = tmp_path / "log"
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    with running(workspace, log, "mixrformer", "run") as process:
        wait_until(lambda: "Training the" in log.read_text())
        family = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(30) == 130
        assert psutil.wait_procs(family, 5)[1] == []
    assert log.read_text().splitlines()[-2].startswith("Training the")
    assert log.read_text().splitlines()[-1].startswith("Stopped")
