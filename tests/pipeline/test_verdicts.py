"""Candidates against a champion, through the real flow."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from mixrformer.data.demo.reef import simulate_dive
from mixrformer.data.manifests import Pair, read_manifest
from mixrformer.promotion import teaching
from tests.making import command, make_dive, narrow_vgg, save, scene
from tests.workspaces import models, registry, runs, set_params, stages


@pytest.mark.long
def test_a_poor_candidate_is_rejected_once_and_explained_everywhere(workspace):
    set_params(workspace, train={"steps": 1})
    text = stages("train")
    reason = "It is worse than the champion"
    assert "Version 2 was rejected" in text
    for telling in (text, runs()[1].data.tags["reasons"], command("models").text):
        assert reason in telling
    assert registry().champion_number() == 1
    assert "Nothing new to train" in stages("train")

    set_params(workspace, gate={"max_ssim_loss": 1})  # New rules judge it again, untrained.
    assert "Training" not in stages("train")
    assert "SSIM" not in runs()[1].data.tags["reasons"]
    assert [model["verdict"] for model in models()] == ["promoted", "rejected"]


@pytest.mark.long
def test_a_diverged_training_promotes_nothing(workspace):
    set_params(workspace, train={"steps": 10, "learning_rate": 1e20})
    assert "Training diverged" in stages("train")
    assert "Training diverged" in command("models").text
    assert [version.number for version in registry().versions()] == [1]


@pytest.mark.long
def test_a_candidate_with_nan_weights_is_rejected(workspace, monkeypatch):
    export = teaching.with_graph

    def poisoned(model):
        broken = {"head.bias": model.weights["head.bias"] * float("nan")}
        return export(replace(model, weights=model.weights | broken))

    monkeypatch.setattr(teaching, "with_graph", poisoned)
    set_params(workspace, train={"steps": 1})
    assert "output is not finite" in stages("train")
    assert registry().champion_number() == 1


@pytest.mark.long
def test_a_better_child_is_promoted_and_a_rollback_is_not_undone(workspace):
    make_dive(Path("data/new"), range(30, 34))
    trained = next(
        p for p in read_manifest(Path("manifests/valid.parquet"), Pair) if p.split == "train"
    )
    Path("data", trained.reference).unlink()
    set_params(workspace, train={"steps": 40, "start_from": "champion"})
    assert "Version 2 was promoted" in stages()
    assert "31 files enhanced" in stages("enhance")
    child = models()[1]
    assert (child["parent"], child["dives"], child["withdrawn"]) == ("1", "new, reef", 1)
    parent, child = (registry().load(version) for version in registry().versions())
    assert {bytes(row) for row in parent.seen} < {bytes(row) for row in child.seen}

    assert "Version 1 is the champion again" in command("rollback").text
    assert "Nothing new to train. Version 2 was rolled back" in stages("train")
    assert registry().champion_number() == 1
    assert command("rollback").status == 1


@pytest.mark.long
def test_pictures_a_model_trained_on_never_count_until_a_new_lineage(workspace):
    """With the splits lost and twins of the training pictures listed for the test."""
    learnt = [p for p in read_manifest(Path("manifests/valid.parquet"), Pair) if p.split == "train"]
    shutil.rmtree("data/reef")
    Path("manifests/splits.parquet").unlink()
    shutil.rmtree(".mixrformer/backups")
    dive = make_dive(Path("data/later"), range(40, 54))
    for pair in learnt[:9]:
        number = int(Path(pair.raw).stem)
        for role, pixels in zip(("raw", "reference"), scene(number), strict=True):
            save(dive / role / f"twin{number}.jpg", pixels[:, ::-1], quality=90)
    (dive / "test.txt").write_text("\n".join(path.name for path in dive.glob("raw/twin*")))
    text = stages()
    assert "the splits are new" in text
    assert "No fair test is possible: 9 of the 9" in text
    assert "new-lineage" in text
    assert (registry().champion_number(), len(registry().versions())) == (1, 1)

    set_params(workspace, train={"start_from": "champion"})
    text = command("new-lineage", "--reason", "splits lost").text
    assert "from scratch" in text
    assert "Version 2 was promoted" in text
    assert "beats a percentile stretch" in text
    assert "splits lost" in runs()[-1].data.tags["new_lineage"]

    set_params(workspace, train={"steps": 1, "start_from": "scratch"})  # The request is used up.
    text = stages("train")
    assert "Version 3 was rejected" in text
    assert "the champion: " in text


@pytest.mark.long
def test_the_demo_model_retires_when_real_pictures_arrive_and_never_returns(workspace):
    for made in ("data", "mlartifacts", ".mixrformer", "manifests"):
        shutil.rmtree(made)
    Path("mlflow.db").unlink()
    simulate_dive(Path("data/demo"), pairs=20, width=128)
    assert "(trained on simulated pictures) was promoted" in stages()

    make_dive(Path("data/real"), range(2))
    text = stages()
    assert "Grade 1 more picture" in text
    assert registry().champion() is None
    assert "With the starter model: 2 files enhanced" in stages("enhance")
    Path("data/real").rename("away")
    assert "only the demo is left" in stages()

    make_dive(Path("data/real"), range(20))
    set_params(workspace, train={"start_from": "champion"})
    text = stages()
    assert "Version 2 was promoted" in text
    assert "from version 1" not in text
    assert (models()[1]["parent"] != "1", models()[1]["dives"]) == (True, "real")
    assert command("rollback").status == 1


def test_the_starter_is_left_out_where_it_has_seen_the_test_pictures(workspace, monkeypatch):
    from mixrformer.data.fingerprints import stack
    from mixrformer.model.stored import STARTER, StoredModel
    from mixrformer.promotion import rivals
    from mixrformer.promotion.incumbent import Incumbent
    from mixrformer.promotion.parts import Part
    from mixrformer.promotion.trial import Trial
    from mixrformer.workspace import Workspace

    set_params(workspace, train={"start_from": "starter"})
    trial = Trial.of(Workspace.around())
    setting = trial, Incumbent.of(trial, trial.rival()), Part(None, trial.grades)
    assert rivals.starting_point(*setting, rivals.find_rivals(*setting))[1] == "starter"
    seen = stack([pair.fingerprint for pair in trial.grades.split("test")[:3]])
    replace(StoredModel.load(STARTER), seen=seen).save(Path("starter"))
    monkeypatch.setattr(rivals, "STARTER", Path("starter"))
    field = rivals.find_rivals(*setting)
    assert (list(field.models), len(field.tests)) == (["champion"], 8)
    assert "has seen 3 of the 8" in field.notes[0]
    assert rivals.starting_point(*setting, field)[1] == "scratch"


@pytest.mark.long
def test_the_paper_recipe_logs_both_loss_terms(workspace):
    narrow_vgg(Path("vgg.safetensors"))
    settings = {"recipe": "paper", "steps": 2, "batch_size": 2, "start_from": "champion"}
    set_params(workspace, train=settings | {"perceptual_weights": "vgg.safetensors"})
    text = stages("train")
    assert "another shape" in text
    metrics = runs()[1].data.metrics
    assert metrics["loss"] == pytest.approx(metrics["loss_mse"] + metrics["loss_perceptual"])
    assert metrics["loss_perceptual"] > 0
    assert "test_psnr" in metrics
