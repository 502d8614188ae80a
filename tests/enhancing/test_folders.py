import errno
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.making import command, gap, load, random_model, save, scene


@pytest.fixture
def enhance(model_file):
    return lambda *arguments: command("enhance", "--model", model_file, *arguments)


@pytest.fixture
def card():
    for number, name in enumerate(["a.png", "100GOPRO/G1.png", "101GOPRO/G1.png"]):
        save(Path("card", name), scene(number)[0])
    return Path("card")


def contents(folder):
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


def test_good_files_finish_and_the_bad_one_is_named(enhance, card, engine, picture):
    good = contents(card).keys()
    (card / "cut.jpg").write_bytes(save(Path("whole.jpg"), picture).read_bytes()[:-500])
    (card / "notes.txt").write_text("x")
    (card / "._a.png").write_text("x")
    result = enhance(card, "-o", "out")
    assert result.status == 1
    assert re.findall(r"Failed: (\S+)", result.text) == ["card/cut.jpg:"]
    assert contents(Path("out")).keys() == good | {"cut.salvaged.jpg"}
    assert all(np.array_equal(load(Path("out", n)), engine(load(card / n))) for n in good)


def test_a_rerun_redoes_only_what_changed(enhance, card, model):
    enhance(card, "-o", "out")
    assert "0 files enhanced, 3 already done" in enhance(card, "-o", "out").text
    save(card / "a.png", scene(5)[0])
    assert "1 file enhanced, 2 already done" in enhance(card, "-o", "out").text
    assert "3 already done" in enhance(shutil.copytree(card, "moved"), "-o", "out").text
    assert "3 files enhanced" in enhance(card, "-o", "out", "--strength", 0.5).text
    random_model(model.arch, seed=1).save(Path("other"))
    assert (
        "3 files enhanced" in enhance(card, "-o", "out", "--strength", 0.5, "--model", "other").text
    )


def test_no_original_is_overwritten(enhance, card):
    before = contents(card)
    Path("link").symlink_to(card.absolute())
    for arguments in (
        (card, "-o", card),
        (card, "-o", "link"),
        (card / "a.png", "-o", card),
        (card / "100GOPRO", "-o", card / "101GOPRO"),
    ):
        assert enhance(*arguments).status == 1
        assert contents(card) == before


def test_results_inside_the_input_are_not_enhanced_again(enhance, card):
    for _ in range(2):
        assert enhance(card, "-o", card / "out").status == 0
    assert len(contents(card)) == 6
    assert "3 files enhanced, 3 left out" in enhance(card, "-o", "elsewhere").text


def test_two_inputs_with_one_name_lose_no_result(enhance, card, engine):
    first, second = card / "100GOPRO/G1.png", card / "101GOPRO/G1.png"
    for inputs in ((first, second), (second,)):
        result = enhance(*inputs, "-o", "out")
        assert result.status == 1
        assert f"Failed: {second}" in result.text
        assert np.array_equal(load("out/G1.png"), engine(load(first)))


def test_a_failure_or_a_full_disk_leaves_no_file(enhance, card, model, monkeypatch):
    random_model(model.arch, fill=np.nan).save(Path("nan"))
    assert "not finite" in enhance(card, "-o", "out", "--model", "nan").text

    def full(path, data):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    assert "The disk is full" in enhance(card, "-o", "out").text
    assert contents(Path("out")) == {}


def test_overlapping_photos_of_a_transect_match(enhance):
    seabed = scene(3, 256)[0]
    save(Path("transect/1.png"), seabed[:, :160])
    save(Path("transect/2.png"), seabed[:, 96:])

    def seam(folder):
        return gap(load(f"{folder}/1.png")[:, 96:], load(f"{folder}/2.png")[:, :64])

    enhance("transect", "-o", "each")
    enhance("transect", "-o", "shared", "--transect")
    assert seam("shared") == 0 < seam("each")
    assert np.abs(load("shared/1.png") - load("each/1.png").astype(int)).mean() < 4
    assert "2 already done" in enhance("transect", "-o", "shared", "--transect").text


def test_the_comparison_page_is_offline_and_shows_names_as_text(enhance, picture):
    assert enhance(save(Path("<b>.png"), picture), "-o", "out", "--compare").status == 0
    page = Path("out/compare.html").read_text()
    assert "&lt;b&gt;.png" in page
    assert re.findall(r'src="(\w+)', page) == ["data", "data"]


def test_enhancing_imports_nothing_heavy(picture):
    save(Path("a.jpg"), picture)
    arguments = ["-X", "importtime", "-m", "mixrformer", "enhance", "a.jpg", "-o", "out"]
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    imported = set(re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))
    assert "With the starter model: 1 file enhanced" in done.stdout
    assert imported & {"onnxruntime", "torch", "mlflow", "prefect", "pandas"} == {"onnxruntime"}
