"""Every file gets one outcome, on which the terminal, the report and the exit status agree."""

import csv
import os
import signal
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest

from mixrformer import events, isolation
from mixrformer.enhancing.rendering import render
from mixrformer.pictures import decoding
from mixrformer.pictures.records import Record
from tests.making import command, load, save
from tests.shooting import encoded


@pytest.fixture
def enhance(model_file):
    return lambda *a: command("enhance", "card", "-o", "out", "--model", model_file, *a)


def outcomes():
    with Path("report.csv").open(encoding="utf-8") as file:
        return {Path(row["file"]).name: row for row in csv.DictReader(file)}


def test_each_file_has_one_outcome(enhance, picture):
    jpeg = encoded(picture)
    files = {
        "good.jpg": (jpeg, "enhanced"),
        "no suffix": (jpeg + b"\0", "enhanced"),
        "=no end mark.jpg": (jpeg[:-2], "enhanced"),
        "notes.txt": (b"BM is no bitmap", "not a picture"),
        "good.THM": (jpeg, "not a picture"),
        "half.jpg": (jpeg[: len(jpeg) // 2], "refused"),
        "half.png": (encoded(picture, "PNG")[:9000], "refused"),
        "empty.png": (b"", "refused"),
        "page.jpg": (b"<html>", "refused"),
        "mosaic.ecw": (b"e\2", "refused"),
    }
    Path("card").mkdir()
    for name, (content, _) in files.items():
        Path("card", name).write_bytes(content)
    result, rows = enhance("--report", "report.csv"), outcomes()
    assert {name: row["outcome"] for name, row in rows.items()} == {
        n: f[1] for n, f in files.items()
    }
    assert (result.status, result.text.count("Failed:")) == (1, 5)
    assert "3 files enhanced, 2 not pictures, 5 failed" in result.text
    for name, row in rows.items():
        assert (row["outcome"] == "enhanced") == Path(row["result"]).is_file()
        assert (name in result.text) == bool(row["detail"])
        assert row["outcome"] != "refused" or "; " in row["detail"]
    assert {n for n, row in rows.items() if "damaged" in row["detail"]} == {
        "half.jpg",
        "half.png",
        "=no end mark.jpg",
    }
    assert "3 already done, 2 not pictures, 5 failed" in enhance("--report", "report.csv").text
    assert "is not one of our reports" in enhance("--report", "card/notes.txt").text


def test_the_readable_part_of_a_cut_file_is_saved_under_another_name(enhance, picture):
    whole = save(Path("card/a.png"), picture).read_bytes()
    Path("card/a.png").write_bytes(whole[: len(whole) * 3 // 4])
    assert "is enhanced in out/a.salvaged.png" in enhance("--strength", 0.001).text
    assert np.array_equal(load("out/a.salvaged.png")[:50], picture[:50])
    assert not Path("out/a.png").exists()
    Path("out/a.salvaged.png").write_bytes(b"mine")
    assert enhance().status == 1
    assert Path("out/a.salvaged.png").read_bytes() == b"mine"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="The faults reach the workers by a fork.")
def test_a_decoder_that_crashes_hangs_or_is_wrong_costs_only_its_file(
    enhance, picture, monkeypatch
):
    faults = {
        "b.png": (lambda: os.kill(os.getpid(), signal.SIGUSR1), "crashed its decoder"),
        "d.png": (lambda: time.sleep(60), "made no progress for 2 seconds"),
        "e.png": (lambda: os.kill(os.getpid(), signal.SIGKILL), "not enough memory"),
        "f.png": (lambda: {}["key"], "could not be decoded"),
    }
    decode = decoding.decode

    def faulty(path):
        if path.name in faults:
            faults[path.name][0]()
        isolation.allow_for_pixels(10**7)
        return decode(path)

    monkeypatch.setattr(decoding, "decode", faulty)
    monkeypatch.setattr(isolation, "PATIENCE", 2)
    for name in "abcdefg":
        save(Path(f"card/{name}.png"), picture)
    before = set(psutil.Process().children())
    assert enhance("--report", "report.csv").status == 1
    assert all(words in outcomes()[name]["detail"] for name, (_, words) in faults.items())
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.png", "c.png", "g.png"]
    assert set(psutil.Process().children()) <= before


def test_a_worker_s_progress_is_passed_on():
    seen = []
    with (
        events.subscribed(seen.append),
        isolation.Isolated(lambda _: list(events.progress("ab", "Work", 2))) as work,
    ):
        assert work(Path("a")) == ["a", "b"]
    assert seen == [
        seen[0],
        events.Advanced(seen[0]),
        events.Advanced(seen[0]),
        events.Ended(seen[0]),
    ]


def test_a_worker_that_starts_afresh_gives_the_same_result(engine, picture):
    """As on macOS and Windows."""
    with isolation.Isolated(partial(render, engine=engine.at_strength(0.5)), spawn=True) as work:
        work(save(Path("a.png"), picture), Path("b.png"), Record("", 0.5), None)
    assert np.array_equal(load("b.png"), engine(picture, 0.5))


def test_a_salvage_goes_once_the_original_is_whole(enhance, picture):
    whole = save(Path("card/a.jpg"), picture).read_bytes()
    for content, made in ((whole[: len(whole) // 2], "a.salvaged.jpg"), (whole, "a.jpg")):
        Path("card/a.jpg").write_bytes(content)
        enhance()
        assert [path.name for path in Path("out").iterdir()] == [made]


def test_removing_the_location_names_earlier_results_that_may_hold_it(enhance, picture):
    save(Path("card/a.jpg"), picture)
    enhance("--format", "tiff")
    enhance()
    assert enhance("--remove-location").text.rstrip().endswith("share out: out/a.jpg.tif")


def test_a_photo_under_a_video_s_name_is_refused(enhance, picture):
    save(Path("card/a.jpg"), picture).rename("card/a.mp4")
    assert "rename it to end in .jpg" in enhance().text
