"""Five exports from an editor, through the real stages and flow."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from mixrformer import Enhancer
from mixrformer.evaluation.metrics import psnr
from mixrformer.model.stored import StoredModel
from mixrformer.promotion.trial import Trial
from mixrformer.workspace import Workspace
from tests.exporting import Geometry
from tests.looks import graded, photo
from tests.making import command, load, save
from tests.workspaces import contents, registry, set_params, stages


def export_five(**settings):
    for number in range(5):
        export = Geometry(degrees=number - 2.5, crop=0.85).export(graded(raw(number), **settings))
        save(Path(f"data/survey/reference/final {number}.png"), export)


def raw(number):
    return photo(number, 240, 320)


def kelp(number):
    return (photo(number) * [0.8, 1.2, 1]).clip(0, 255).astype(np.uint8)


def run_with_five_grades():
    for made in ("data", "mlartifacts", ".mixrformer", "manifests", "enhanced"):
        shutil.rmtree(made)
    Path("mlflow.db").unlink()
    for number in range(7):
        save(Path(f"data/survey/raw/{number}.png"), raw(number))
    export_five()
    return stages("ingest", "pair", "validate", "train", "enhance")


def test_five_grades_are_promoted(workspace):
    text = run_with_five_grades()
    assert "Version 1 was promoted" in text
    assert "The evidence is thin: 5 grades" in text
    assert "were not tested" in text
    assert "survey/raw/5.png" in text.partition("Grade next")[2]
    assert psnr(load("enhanced/survey/raw/6.png"), graded(raw(6))) > 36

    champion = registry().champion()
    folds = [
        registry().read(champion, f"folds/{n}.safetensors", StoredModel.load) for n in range(5)
    ]
    assert len({name for fold in folds for name in fold.facts["held_out"]}) == 5
    assert [len(fold.seen) for fold in folds] == [4] * 5
    assert len(Enhancer.load().model.seen) == 5
    assert "mixrformer models" in command("evaluate").text


@pytest.mark.long
def test_a_dive_in_another_taste_gets_its_own_look(workspace):
    run_with_five_grades()
    first_dive = contents("enhanced/survey")
    for number in range(10, 16):
        save(Path(f"data/kelp/raw/{number}.png"), kelp(number))
    for number in range(10, 14):
        save(Path(f"data/kelp/reference/{number}.png"), graded(kelp(number), warmth=0.7))
    text = stages("ingest", "pair", "validate", "train", "enhance")
    assert "dive kelp are in another taste than those of dive survey" in text
    assert "The look of dive kelp passes" in text
    assert "Learning the shared model" not in text
    assert psnr(load("enhanced/kelp/raw/15.png"), graded(kelp(15), warmth=0.7)) > 36
    assert contents("enhanced/survey") == first_dive
    assert Enhancer.load().matching([kelp(20)]).look == "kelp"
    assert "the look of dive kelp" in command("models", "enhanced/kelp/raw/15.png").text
    assert "Version 2 came out the same" in command("remake", 2).text

    second_dive = contents("enhanced/kelp")
    export_five(warmth=1.2)
    assert "Version 3 was promoted" in stages("ingest", "pair", "validate", "train", "enhance")
    assert np.mean(Enhancer.load()(raw(6))[..., 0]) > np.mean(graded(raw(6))[..., 0]) + 5
    assert contents("enhanced/kelp") == second_dive
    assert "no look for kelp" in command("promote", 1, "--reason", "the first was best").text
    assert "data/ lacks 5 files" in command("remake", 1).text


def test_a_candidate_without_folds_is_never_judged_by_cross_validation(workspace):
    """It would be scored on the pairs that taught it."""
    fixed = Trial.of(Workspace.around())
    set_params(workspace, gate={"min_test_scenes": 9})
    crossed = Trial.of(Workspace.around())
    assert (len(fixed.grades.folds), len(crossed.grades.folds)) == (0, 5)
    assert fixed.earlier_run()
    assert not crossed.earlier_run()
