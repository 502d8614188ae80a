"""Each block of the pages for users, run as it stands. `test_team.py` has those of teams.md."""

import json
import shutil
import sys
from configparser import ConfigParser
from pathlib import Path

import httpx
import numpy as np
import pytest

from benchmarks.making import write_video
from mixrformer import Enhancer
from mixrformer.evaluation.metrics import psnr
from tests.long.manual import CHECKOUT, blocks, left_running, typed
from tests.looks import graded, photo
from tests.making import gap, load, make_dive, save, scene
from tests.processes import shell
from tests.workspaces import models, set_params


@pytest.fixture
def trained(workspace):
    shell(workspace, "mixrformer", "run")
    return workspace


def python(*lines):
    """The `result` of these lines, given a `picture`."""
    np.save("picture.npy", scene(0)[0])
    script = "import numpy", "picture = numpy.load('picture.npy')", *lines
    shell(Path(), sys.executable, "-c", "\n".join([*script, "numpy.save('result', result)"]))
    return np.load("result.npy")


def test_the_readme_from_a_fresh_clone(tmp_path, monkeypatch):
    monkeypatch.delenv("MIXRFORMER_THREADS")
    card = make_dive(tmp_path / "card", range(20))
    (install, init, *_, run), (enhance, cube, schedule) = blocks(
        "README.md", {"path/to/card": card}
    )
    shell(tmp_path, "git", "clone", "--quiet", CHECKOUT, "clone")
    text = typed(tmp_path / "clone", "make")
    assert "Version 1 (trained on simulated pictures) was promoted" in text

    for number in range(8):
        save(tmp_path / f"dive/raw/{number}.jpg", raw := photo(number, 240, 320), quality=95)
        if number < 5:
            save(tmp_path / f"dive/reference/{number}-Edit.tif", graded(raw)[20:, :280])
    lines = install, init, "cp -r ../dive data/reef", run, enhance, cube
    text = typed(tmp_path / "clone", *lines, HOME=str(tmp_path))
    assert "With version 1: 40 files enhanced" in text
    assert (tmp_path / "survey/look.cube").exists()
    with left_running(tmp_path / "survey", schedule, "up to date", MIXRFORMER_SETTLE_SECONDS="0"):
        assert psnr(load(tmp_path / "survey/enhanced/reef/raw/7.jpg"), graded(raw)) > 30


def test_enhancing(trained):
    files, enhancer, export, onnx, cube, (serve, curl) = blocks("docs/enhancing.md")
    expected = Enhancer.load()(scene(0)[0])
    save(Path("card/0.png"), scene(0)[0])
    shutil.copyfile(save(Path("extra.jpg"), scene(1)[0]), "photo.jpg")
    write_video(Path("dive.mp4"), [scene(2)[0]] * 3)
    assert "With version 1: 3 files enhanced" in typed(trained, *files)
    assert np.array_equal(load("results/0.png"), expected)
    assert np.array_equal(python(*enhancer), expected)
    typed(trained, *export, *cube)
    assert "LUT_3D_SIZE 65" in Path("look.cube").read_text()
    assert gap(python(*onnx), expected) <= 1
    assert np.array_equal(Enhancer.load("champion.safetensors")(scene(0)[0]), expected)
    with left_running(trained, serve, "Serving version 1") as port:
        typed(trained, curl.replace(":8000", f":{port}"))
    assert psnr(load("result.jpg"), Enhancer.load()(load("photo.jpg"), 0.8)) > 33


def test_the_gate(trained, tmp_path):
    theirs = make_dive(tmp_path / "theirs", range(30, 34), None, "results")
    examples = {"path/to/LSUI": make_dive(tmp_path / "set", range(30, 34), "input", "GT")}
    examples |= {"path/to/their-results": theirs}
    new_lineage, mlflow, evaluate = blocks("docs/gate.md", examples)
    assert np.array_equal(python(*mlflow), Enhancer.load()(scene(0)[0]))
    set_params(trained, train={"seed": 1})
    assert "Version 2 was promoted" in typed(trained, *new_lineage)
    assert "100.00" in typed(trained, *evaluate)
    assert "theirs" in Path("tables/summary.md").read_text()
    assert "Version 1 is the champion again" in typed(trained, "mixrformer rollback")
    made = json.loads(typed(trained, "mixrformer models enhanced/reef/raw/0.png --json"))
    assert made == models()[1:]
    with left_running(trained, "mixrformer ui", "MLflow is at") as port:
        api = f"http://127.0.0.1:{port}/api/2.0/mlflow/registered-models/get?name=mixrformer"
        assert httpx.get(api).json()["registered_model"]["aliases"][0]["version"] == "1"


def test_the_pipeline(trained):
    (retrain,) = blocks("docs/pipeline.md")
    assert "Version 2 was" in typed(trained, *retrain)


def test_scheduling(workspace, tmp_path):
    """All but `systemctl`, which needs a login session."""
    home = {"%h/survey": workspace, "%h/mixrformer/.venv/bin": Path(sys.executable).parent}
    schedules, unit, _systemctl = blocks("docs/scheduling.md", home)
    parsed = ConfigParser()
    parsed.read_string("\n".join(unit))
    service = parsed["Service"]
    assert service["SuccessExitStatus"] == "143"
    set_params(workspace, train={"steps": 1})
    for number, line in enumerate([*schedules, service["ExecStart"]]):
        make_dive(Path(f"data/{number}"), [30 + number], reference=None)
        folder = service["WorkingDirectory"]
        with left_running(folder, line, "up to date", MIXRFORMER_SETTLE_SECONDS="0"):
            assert Path(f"enhanced/{number}/raw/{30 + number}.png").exists()
