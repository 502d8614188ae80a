"""Five exports from an editor, through the real stages and flow."""

import shutil
from pathlib import Path

import numpy as np

from mixrformer import Enhancer
from mixrformer.evaluation.metrics import psnr
from mixrformer.model.stored import StoredModel
from mixrformer.promotion.trial import Trial
from mixrformer.workspace import Workspace
from tests.exporting import Geometry
from tests.looks import graded, photo
from tests.making import command, load, save
from tests.workspaces import registry, set_params, stages


def export_five(**settings):
    for number in range(5):
        export = Geometry(degrees=number - 2.5, crop=0.85).export(graded(raw(number), **settings))
        save(Path(f"data/survey/reference/final {number}.png"), export)


def raw(number):
    return photo(number, 240, 320)


def test_five_grades_are_promoted_once_and_again_only_for_a_better_look(workspace):
    for made in ("data", "mlartifacts", ".mixrformer", "manifests", "enhanced"):
        shutil.rmtree(made)
    Path("mlflow.db").unlink()
    for number in range(7):
        save(Path(f"data/survey/raw/{number}.png"), raw(number))
    export_five()
    text = stages("ingest", "pair", "validate", "train", "enhance")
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

    set_params(workspace, train={"seed": 1})
    assert "Version 2 was rejected" in stages("train")
    export_five(warmth=1.2)
    assert "Version 3 was promoted" in stages()
    assert np.mean(Enhancer.load()(raw(6))[..., 0]) > np.mean(graded(raw(6))[..., 0]) + 5


def test_a_candidate_without_folds_is_never_judged_by_cross_validation(workspace):
    """It would be scored on the pairs that taught it."""
    fixed = Trial.of(Workspace.around())
    set_params(workspace, gate={"min_test_scenes": 9})
    crossed = Trial.of(Workspace.around())
    assert (len(fixed.folds), len(crossed.folds)) == (0, 5)
    assert fixed.earlier_run()
    assert not crossed.earlier_run()
