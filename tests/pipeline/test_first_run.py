import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mixrformer import Enhancer
from mixrformer.evaluation.metrics import psnr
from mixrformer.pictures.levels import resize
from mixrformer.promotion.trial import Trial
from mixrformer.registry.database import numbers_by_id
from mixrformer.workspace import Workspace
from tests.making import command, load, scene
from tests.processes import shell
from tests.workspaces import registry, runs


def test_it_promotes_enhances_and_says_so(first_run, workspace):
    text = first_run[1]
    assert "Version 1 was promoted to champion" in text
    assert "27 files enhanced" in text
    assert "WARN" not in text.upper()
    assert "leaked" not in text
    assert np.array_equal(load("enhanced/wreck/raw/25.png"), Enhancer.load()(scene(25)[0]))
    assert "Version 1: promoted, CHAMPION" in command("models", "enhanced/reef/raw/0.png").text


def test_mlflow_has_the_whole_story(workspace, tmp_path):
    (run,) = runs()
    assert run.info.status == "FINISHED"
    assert run.data.params["train.steps"] == "30"
    assert {"data_digest", "code_version", "code_digest"} <= run.data.tags.keys()
    scores = {f"test_{name}" for name in ("psnr", "ssim", "uiqm", "uciqe", "stretch_psnr")}
    assert scores | {"loss", "loss_log_mse", "validation_psnr"} <= run.data.metrics.keys()
    files = Path(registry().store.client.download_artifacts(run.info.run_id, "", tmp_path))
    by_method = pd.read_csv(files / "scores.csv").groupby("method").psnr
    assert by_method.size().to_dict() == dict.fromkeys(
        ["candidate", "input", "starter", "stretch"], 8
    )
    assert load(next(files.glob("panels/1_*"))).shape == (20 + 96, 3 * 128, 3)
    scores = pd.read_csv(files / "scores.csv").query("method == 'candidate'").sort_values("psnr")
    for rank, picture in enumerate(scores.picture[:5], 1):
        assert list(files.glob(f"panels/{rank}_*dB_{Path(picture).stem}-*"))
    first = load(f"data/{Trial.of(Workspace.around()).grades.split('test')[0].raw}")
    assert psnr(resize(load(files / "samples.jpg")[:300, :400], (96, 128)), first) > 30
    assert "mixrformer" not in (files / "model/requirements.txt").read_text()
    # The gate scored what users get.
    assert f"{by_method.mean()['candidate']:.2f}" in command("evaluate").text


@pytest.mark.long
def test_plain_mlflow_gives_the_same_pixels_in_a_moved_workspace(workspace):
    np.save("in.npy", scene(3)[0])
    expected = Enhancer.load()(scene(3)[0])
    script = (
        "import mlflow, sys, numpy as np;"
        "sys.modules.update(dict.fromkeys(['torch', 'cv2', 'imagecodecs']));"  # It requires none.
        "model = mlflow.pyfunc.load_model('models:/mixrformer@champion');"
        "np.save('out.npy', model.predict(np.load('in.npy')))"
    )
    shell(workspace, sys.executable, "-c", script)
    assert np.array_equal(np.load("out.npy"), expected)


def test_the_default_stores_models_load_without_mlflow(workspace):
    version = registry().champion()  # Also tells the copy where it is.
    script = (
        "import sys, mixrformer; models = map(mixrformer.Enhancer.load, ['champion', 1]);"
        "print(*[m.model.id for m in models], 'mlflow' in sys.modules)"
    )
    told = shell(workspace, sys.executable, "-c", script).split()
    assert told == [version.tags["model_id"]] * 2 + ["False"]
    assert numbers_by_id(Workspace.around()) == registry().numbers_by_id() == {told[0]: 1}
    registry().tag(version, simulated="true")
    assert Enhancer.load().name == "version 1 (trained on simulated pictures)"
    registry().set_champion(None)
    assert Enhancer.load().name == "the starter model"
    registry().store.client.delete_model_version("mixrformer", "1")
    for number in (1, 10**30):
        with pytest.raises(ValueError, match="There is no version"):
            Enhancer.load(number)


def test_a_second_dvc_repro_does_nothing_and_dvc_shows_the_results(workspace):
    def originals():
        return {p: (p.stat().st_ino, p.stat().st_mtime_ns) for p in Path("data").rglob("*.png")}

    before = originals()
    text = shell(workspace, "dvc", "repro")
    assert "Data and pipelines are up to date" in text
    assert (len(runs()), originals()) == (1, before)
    shown = json.loads(shell(workspace, "dvc", "metrics", "show", "--json"))
    assert shown[""]["data"]["reports/metrics.json"]["data"]["verdict"] == "promoted"
    shell(workspace, "dvc", "plots", "show")
    assert "validation_psnr" in Path("dvc_plots/index.html").read_text()


def test_a_dive_without_references_gets_frames_to_grade(workspace):
    assert "wreck: " in Path("reports/water.txt").read_text()
    offered = list(Path("to-grade/wreck").iterdir())
    assert offered
    assert all(p.read_bytes() == Path("data/wreck/raw", p.name).read_bytes() for p in offered)
