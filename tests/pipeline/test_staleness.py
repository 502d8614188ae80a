"""DVC says what is stale, and results follow their originals and the champion."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import mixrformer
from mixrformer import stages
from mixrformer.promotion import trial
from mixrformer.registry import runs as logging
from tests.making import command, edit, make_dive
from tests.workspaces import (
    assert_results_are_the_champions,
    contents,
    dvc,
    link_dive,
    make_champion,
    registry,
    run,
    runs,
    set_params,
    stale,
)


@pytest.mark.long
def test_dvc_status_follows_data_parameters_results_and_the_champion(workspace, model):
    assert not stale()
    assert "Nothing new to enhance" in run()
    make_champion(model)
    assert "With version 2: 27 files enhanced" in run()
    assert not stale()
    command("rollback")
    assert stale() == {"train", "enhance"}
    assert dvc("repro") == 0
    assert_results_are_the_champions()

    Path("enhanced/wreck/raw/25.png").unlink()
    assert stale() == {"enhance"}
    set_params(workspace, validate={"min_side": 32})
    assert stale() == {"validate", "enhance"}
    make_dive(Path("data/new"), [40], reference=None)
    assert stale() == {"data.dvc", "ingest", "validate", "enhance"}


@pytest.mark.long
def test_a_parameter_that_is_edited_during_its_stage_counts(workspace, monkeypatch):
    def enhance_then_edit(*arguments):
        enhance(*arguments)
        set_params(workspace, enhance={"strength": 0.25})

    enhance = stages.enhance
    monkeypatch.setattr(stages, "enhance", enhance_then_edit)
    set_params(workspace, enhance={"strength": 0.5})
    run()
    assert_results_are_the_champions()


@pytest.mark.long
def test_new_code_is_seen_and_only_offers_a_retrain(workspace, tmp_path, monkeypatch):
    release = shutil.copytree(Path(mixrformer.__file__).parent, tmp_path / "mixrformer")
    monkeypatch.setattr(mixrformer, "__file__", str(release / "__init__.py"))
    monkeypatch.setattr(logging, "_PACKAGE", release)
    assert "on offer" not in run()
    results = contents("enhanced")

    with (release / "training/recipes.py").open("a") as code:
        code.write("# Changed.\n")
    monkeypatch.setitem(trial.RECIPES, "quick", replace(trial.RECIPES["quick"], varied_water=0.06))
    assert stale() == {"train"}
    assert "a retrain is on offer" in run()
    assert "a retrain is on offer" in run()
    assert (contents("enhanced"), len(runs())) == (results, 1)

    assert "Version 2 was" in run("--retrain")
    assert "on offer" not in run()


@pytest.mark.long
def test_a_newer_starter_is_only_offered(workspace, monkeypatch, model_file):
    registry().set_champion(None)
    assert "With the starter model: 27 files enhanced" in run()
    monkeypatch.setattr("mixrformer.enhancer.STARTER", model_file)
    text = command("stage", "enhance").text
    assert "A newer starter model is on offer" in text
    assert "0 files enhanced" in text
    set_params(workspace, train={"steps": 1})
    assert "With the starter model: 27 files enhanced" in run("--retrain")


@pytest.mark.long
def test_a_result_that_a_person_moved_stays_there(workspace):
    set_params(workspace, enhance={"strength": 0.5})
    run()
    Path("enhanced/reef/raw/0.png").rename("enhanced/best.png")
    assert "1 file enhanced" in run()
    assert Path("enhanced/best.png").exists()


def test_an_edited_result_is_kept_and_named(workspace, model):
    edited = edit("enhanced/reef/raw/0.png")
    assert "enhanced/reef/raw/0.png was edited" in run()
    make_champion(model)
    for strength in (1, 0.5):
        set_params(workspace, enhance={"strength": strength})
        text = run()
        assert "26 files enhanced, 1 kept as edited" in text
        assert "enhanced/reef/raw/0.png was edited" in text
        assert Path("enhanced/reef/raw/0.png").read_bytes() == edited


@pytest.mark.long
def test_swapped_names_in_a_moved_workspace_are_redone(workspace):
    raw = Path("data/wreck/raw")
    for old, new in (("24", "spare"), ("25", "24"), ("spare", "25")):
        (raw / f"{old}.png").rename(raw / f"{new}.png")
    assert "2 files enhanced, 25 already done" in run()
    assert_results_are_the_champions()


@pytest.mark.long
@pytest.mark.long
def test_results_follow_a_renamed_link(workspace, tmp_path):
    link_dive("wreck", tmp_path / "disk")
    set_params(workspace, enhance={"strength": 0.5})
    run()
    Path("data/wreck").rename("data/kelp")
    assert "0 files enhanced, 27 already done" in run()
    assert not Path("enhanced/wreck").exists()


def test_results_follow_a_rename_and_orphans_are_named(workspace):
    edited = edit("enhanced/wreck/raw/24.png")
    Path("data/reef").rename("data/2025 reef")
    Path("data/wreck").rename("data/2025 wreck")
    Path("data/2025 wreck/raw/25.png").unlink()
    text = run()
    assert "1 file enhanced, 25 already done" in text
    assert (text.count("is an orphan"), len(runs())) == (2, 1)
    assert text.count("may hold your own work") == 1
    assert not Path("enhanced/reef").exists()
    assert contents("enhanced/wreck/raw").keys() == {"24.png", "25.png"}
    assert Path("enhanced/wreck/raw/24.png").read_bytes() == edited
    assert_results_are_the_champions()
