"""What is ours to replace in an output folder, and what is not."""

import os
import struct
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.making import write_video
from mixrformer.enhancing import rendering, results
from mixrformer.enhancing.batch import enhance_files
from mixrformer.enhancing.jobs import Job
from mixrformer.enhancing.outcomes import Outcome
from mixrformer.enhancing.results import Options
from mixrformer.pictures.records import is_intact, record_in
from mixrformer.pictures.video import first_frame
from tests.making import command, edit, load, save, scene, unopenable


@pytest.fixture
def enhance(model_file):
    return lambda *arguments: command("enhance", "--model", model_file, *arguments, "-o", "out")


@pytest.mark.parametrize("kind", ["jpg", "png", "tif", "webp", "bmp", "mp4", "mkv", "avi"])
def test_any_change_to_a_result_keeps_it(enhance, picture, kind):
    source, result = Path(f"a.{kind}"), Path(f"out/a.{kind}")
    is_video = kind in ("mp4", "mkv", "avi")
    write_video(source, [picture] * 2) if is_video else save(source, picture)
    enhance(source)
    assert "1 file enhanced" in enhance(source, "--strength", 0.5).text
    assert first_frame(result).width == 128 if is_video else load(result).shape == picture.shape

    whole, record = result.read_bytes(), record_in(result)
    start = whole.index(record.encode())
    places = np.random.default_rng(0).integers(len(whole), size=20)
    for place in (p for p in places if not start <= p < start + len(record.encode()) + 4):
        result.write_bytes(edited := whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        assert not is_intact(result, record)
    outcome = enhance(source)
    assert (outcome.status, f"{result} was edited" in outcome.text) == (0, True)
    assert result.read_bytes() == edited


def test_a_sealed_png_has_true_checksums(enhance, picture):
    enhance(save(Path("a.png"), picture))
    data, position = Path("out/a.png").read_bytes(), 8
    while position < len(data):
        end = position + 8 + struct.unpack_from(">I", data, position)[0]
        assert zlib.crc32(data[position + 4 : end]).to_bytes(4) == data[end : end + 4]
        position = end + 4


def test_a_result_of_an_earlier_release_gives_way_only_if_unedited(enhance, monkeypatch):
    for number in range(2):
        save(Path(f"card/{number}.png"), scene(number)[0])
    wanted = results._wanted_record
    with monkeypatch.context() as earlier:
        earlier.setattr(results, "_wanted_record", lambda *a: replace(wanted(*a), seal=None))
        command("enhance", "card", "-o", "out", "--model", "starter", "--strength", 0.7)
    edited = edit("out/1.png")
    text = enhance("card").text
    assert "1 file enhanced" in text
    assert "out/1.png is an earlier release's result, and may have been edited" in text
    assert Path("out/1.png").read_bytes() == edited


def test_an_edit_that_is_saved_during_the_enhancing_is_kept(enhance, picture, monkeypatch):
    enhance(save(Path("a.png"), picture))
    render = rendering.render

    def edited_meanwhile(*arguments, **options):
        Path("saved").write_bytes(edit("out/a.png"))
        return render(*arguments, **options)

    monkeypatch.setattr(rendering, "render", edited_meanwhile)
    assert "was saved meanwhile" in enhance("a.png", "--strength", 0.5).text
    assert Path("out/a.png").read_bytes() == Path("saved").read_bytes()


def test_two_writers_make_each_result_once_and_whole(engine, picture):
    sources = [save(Path(f"{number}.png"), scene(number)[0]) for number in range(6)]
    sources.append(write_video(Path("a.mp4"), [picture] * 30))
    jobs, start = [Job(source, "out" / source) for source in sources], threading.Barrier(2)

    def writer(_):
        start.wait()
        return enhance_files(jobs, engine, Options())

    tallies = list(ThreadPoolExecutor(2).map(writer, range(2)))
    for outcome in (Outcome.ENHANCED, Outcome.UP_TO_DATE):
        assert sum(len(tally.of(outcome)) for tally in tallies) == len(jobs)
    assert sorted(Path("out").iterdir()) == sorted(job.target for job in jobs)
    assert all(is_intact(job.target, record_in(job.target)) for job in jobs)


def test_only_our_own_comparison_page_is_replaced(enhance, picture):
    save(Path("a.png"), picture)
    for strength in (1, 0.5):
        enhance("a.png", "--compare", "--strength", strength)
    ours = Path("out/compare.html").read_bytes()
    Path("bad.png").write_text("x")
    assert enhance("bad.png", "--compare").status == 1
    assert [page.read_bytes() for page in Path("out").glob("*.html")] == [ours]

    for own in (b"<p>Mine", ours.replace(b"Before", b"My notes: before")):
        Path("out/compare.html").write_bytes(own)
        assert "out/compare-2.html" in enhance("a.png", "--compare").text
        assert Path("out/compare.html").read_bytes() == own


def test_what_cannot_be_read_on_a_card_is_named_and_the_rest_goes_on(enhance, picture, monkeypatch):
    save(Path(os.fsdecode(b"card/r\xe9cif.png")), picture)
    write_video(Path("card/clip.mp4"), [picture] * 2).rename(os.fsdecode(b"card/\xe9pave.mp4"))
    Path("card/gone").symlink_to("nowhere")
    Path("card/loop.jpg").symlink_to("loop.jpg")
    unopenable(monkeypatch, Path("card/lost+found"))
    text = enhance("card", "--compare").text
    assert "2 files enhanced, 3 failed" in text
    for named in ("gone: it is a link to nowhere", "loop.jpg", "lost+found: it is a folder"):
        assert named in text
