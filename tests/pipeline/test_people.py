"""What people decide: promoting, rolling back, experimenting, and what is special to a dive."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from mixrformer import Enhancer
from mixrformer.data.manifests import Pair, read_manifest
from mixrformer.pictures.records import record_in
from tests.making import command, load, make_dive, scene
from tests.workspaces import (
    contents,
    dvc,
    git,
    make_champion,
    models,
    registry,
    run,
    runs,
    set_params,
    stages,
    stale,
)


@pytest.mark.long
def test_a_choice_and_a_rollback_stand_and_everything_says_what_holds(workspace):
    set_params(workspace, train={"steps": 1})
    assert 'mixrformer promote 2 --reason "why"' in stages("train")
    for arguments in (("2", "--reason", " "), ("9", "--reason", "x"), ("1", "--reason", "x")):
        assert command("promote", *arguments).status == 1
    assert "Version 2 is the champion" in command("promote", 2, "--reason", "*kelp* is right").text
    set_params(workspace, gate={"max_ssim_loss": 0.5})
    assert 'though the gate rejected it: "*kelp* is right"' in stages("train")
    assert (registry().champion_number(), models()[1]["verdict"]) == (2, "chosen")
    assert models()[1]["choices"][0]["reason"] == "*kelp* is right"
    assert r"\*kelp\*" in runs()[1].data.tags["mlflow.note.content"]

    set_params(workspace, train={"seed": 1, "learning_rate": 0})
    assert "try 2 on these scenes" in stages("train")
    assert "mixrformer promote 2" in command("rollback").text
    text = stages("train")
    assert "Version 3 lost to version 2, which is no longer the champion" in text
    assert "run --retrain" in text
    assert registry().version(2).tags["verdict"] == "rolled back"
    assert [each.info.run_name for each in runs()[1:]] == [
        "version 2, rolled back",
        "version 3, rejected",
    ]
    assert "no longer the champion" in runs()[2].data.tags["mlflow.note.content"]
    assert "Version 2 was rolled back. The champion is version 1." in command("models").text
    assert command("rollback").status == 1


@pytest.mark.long
def test_an_experiment_moves_nothing_and_its_record_makes_the_model_again(workspace):
    git("add", "-A")
    git("commit", "-m", "First run")
    before = contents("enhanced")
    changes = "train.steps=60", "train.start_from=champion", "enhance.strength=0.5"
    assert dvc("exp", "run", *(word for change in changes for word in ("-S", change))) == 0
    assert [model["verdict"] for model in models()] == ["promoted", "passed"]
    assert (registry().champion_number(), contents("enhanced")) == (1, before)
    assert "train" in stale()

    text = run()  # DVC has left the experiment's parameters in the workspace.
    assert "Version 2 was promoted" in text
    assert "Training the" not in text
    assert contents("enhanced") != before

    registry().read(registry().version(2), "params.yaml", lambda file: shutil.copy(file, workspace))
    assert "from version 1" in stages("train")
    assert models()[2]["model_id"] == models()[1]["model_id"]


def test_a_fix_teaches_and_its_copy_lies_beside_the_result(workspace):
    make_dive(Path("data/wreck"), range(24, 27))
    stages("ingest", "pair", "validate", "enhance")
    pairs = read_manifest(Path("manifests/valid.parquet"), Pair)
    assert [pair.split for pair in pairs if pair.dive == "wreck"] == ["train"] * 3
    assert np.array_equal(load("enhanced/wreck/raw/24.graded.png"), scene(24)[1])
    assert np.array_equal(load("enhanced/wreck/raw/24.png"), Enhancer.load()(scene(24)[0]))
    assert not Path("reports/results.txt").read_text()

    set_params(workspace, dives={"Wreck": {"train": False}})
    assert "24 pairs in use" in stages("validate")
    set_params(workspace, dives={"wrek": None})
    assert "no dive 'wrek' in data/. Did you mean 'wreck'?" in command("stage", "validate").text


def test_a_frozen_dive_keeps_its_results_and_a_transect_gets_one_correction(workspace, model):
    published = contents("enhanced/wreck")
    make_champion(model)
    dives = {"wreck": {"freeze": 1}, "reef": {"transect": True}}
    set_params(workspace, dives=dives, enhance={"strength": 0.8})
    registry().refresh()
    assert "for frozen dives: 0 files enhanced, 3 already done" in stages("enhance")
    assert contents("enhanced/wreck") == published
    records = [record_in(Path(f"enhanced/reef/raw/{number}.png")) for number in range(24)]
    assert len({(record.model, record.options) for record in records}) == 1
    assert (records[0].model, records[0].options[:6]) == (model.id, "shared")

    set_params(workspace, dives={"wreck": {"freeze": 7}})
    assert "dives.wreck.freeze: There is no version 7" in command("stage", "enhance").text


@pytest.mark.long
def test_a_clone_follows_the_splits_of_the_teams_registry(workspace, tmp_path, monkeypatch):
    def splits():
        return {p.raw: p.split for p in read_manifest(Path("manifests/valid.parquet"), Pair)}

    teams = splits()
    assert registry().champion()
    left_out = shutil.ignore_patterns("ml*", ".mixrformer", "splits.parquet", "enhanced")
    monkeypatch.chdir(shutil.copytree(workspace, tmp_path / "clone", ignore=left_out))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{workspace}/mlflow.db")
    make_dive(Path("data/another"), range(30, 34))
    stages("ingest", "pair", "validate")
    assert splits() == teams | {f"another/raw/{number}.png": "train" for number in range(30, 34)}


@pytest.mark.long
def test_a_dive_may_be_named_by_its_date(workspace):
    Path("data/wreck").rename("data/2026-05-04")
    params = Path("params.yaml").read_text()
    Path("params.yaml").write_text(params.replace("{}", "\n  2026-05-04:\n    freeze: 1\n  reef:"))
    assert "for frozen dives: 0 files enhanced, 3 already done" in run()
