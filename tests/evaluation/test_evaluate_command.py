from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

from mixrformer.errors import UserError
from mixrformer.evaluation.metrics import uiqm
from mixrformer.evaluation.results import results_in
from mixrformer.evaluation.sets import folder_pairs
from mixrformer.evaluation.tables import summarise
from tests.making import command, make_dive, save, scene


@pytest.fixture
def benchmark():
    return make_dive(Path("set"), range(6), "input", "GT")


def test_the_benchmark_protocol_on_the_listed_pictures(benchmark, model_file, engine):
    (benchmark / "test.txt").write_text("1.png\n2.png\n4.png\n")
    result = command("evaluate", benchmark, "--model", model_file, "--size", 256, "-o", "out")
    assert result.status == 0
    squares = [
        [np.asarray(Image.fromarray(p).resize((256, 256))) for p in scene(n)] for n in (1, 2, 4)
    ]
    expected = np.mean([peak_signal_noise_ratio(truth, engine(raw)) for raw, truth in squares])
    summary = pd.read_csv("out/summary.csv")
    assert summary.psnr[0] == pytest.approx(expected, abs=1e-3)
    assert list(summary.pictures) == [3, 3, 3]
    assert "256x256" in Path("out/summary.md").read_text()


def test_another_tools_results_stand_beside_ours_as_text(benchmark, model_file):
    for number in range(6):
        save(Path(f"=cmd|<b>/{number}_out.bmp"), scene(number)[1])
    arguments = "evaluate", benchmark, "--model", model_file, "--results", "=cmd|<b>"
    assert command(*arguments, "-o", "out").status == 0
    assert pd.read_csv("out/summary.csv").set_index("method").psnr["'=cmd|<b>"] == 100
    assert r"=cmd\|&lt;b&gt;" in Path("out/summary.md").read_text()

    Path("=cmd|<b>/3_out.bmp").unlink()
    result = command(*arguments)
    assert result.status == 1
    assert "no result for set/input/3.png" in result.text


@pytest.mark.parametrize("name", ["{}", "{}_fake_B", "enhanced_{}", "ours-{} (x2)", "Input/{}"])
def test_results_are_found_under_the_names_that_tools_give(benchmark, name):
    for number in range(6):
        save(Path("theirs", f"{name.format(number)}.bmp"), scene(number)[1])
    pairs = folder_pairs(benchmark.resolve(), 1)
    source = results_in(Path("theirs"), pairs)
    for pair in pairs:
        raw, reference = scene(int(Path(pair.raw).stem))
        assert np.array_equal(source(pair, raw), reference)


def test_one_result_never_stands_for_two_pictures(benchmark):
    for name in (0, 1, 2, 3, "4_epoch_5"):
        save(Path(f"theirs/{name}.png"), scene(0)[1])
    with pytest.raises(UserError, match=r"could be the result of set/input/4\.png or of .*5\.png"):
        results_in(Path("theirs"), folder_pairs(benchmark.resolve(), 1))


def test_a_set_without_references_gets_the_scores_that_need_none(model_file, engine):
    make_dive(Path("set"), range(3), "challenging-60", None)
    result = command("evaluate", "set", "--model", model_file, "-o", "out")
    assert result.text.split("\n")[0].split() == ["Method", "UIQM", "UCIQE"]
    assert "no folder of references" in result.text
    summary = pd.read_csv("out/summary.csv")
    expected = np.mean([uiqm(engine(scene(number)[0])) for number in range(3)])
    assert summary.uiqm[0] == pytest.approx(expected, abs=1e-3)
    assert summary.psnr.isna().all()


def test_a_burst_counts_once_in_the_mean_as_in_the_interval():
    scores = {"scene": [0] * 8 + [1, 2], "picture": range(10), "psnr": [30.0] * 8 + [20, 22]}
    table = pd.DataFrame(scores | {"method": "ours", "ssim": 0.9, "uiqm": 1.0, "uciqe": 0.5})
    (row,) = summarise(table).itertuples()
    assert (row.psnr, row.psnr_ci95) == (24, pytest.approx(13.14, abs=0.01))
