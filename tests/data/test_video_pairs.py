from pathlib import Path

import av
import numpy as np
import pytest

from mixrformer.data.ingest import video_pairs
from mixrformer.evaluation.metrics import psnr
from mixrformer.pictures.kinds import file_and_time
from mixrformer.pictures.levels import resize
from mixrformer.pictures.reading import read_picture
from tests.making import make_dive, scene

RATE, SHOT = 10, 30
RAW, GRADED = 0, 1


def shown(number, side):
    """The film's frame of that number: a slow pan, in another scene every three seconds."""
    return scene(number // SHOT, 192)[side][20:116, 2 * (number % SHOT) :][:, :128]


def film(name, side, numbers, rate=RATE, size=(96, 128), rotation=0):
    path = Path("data/d", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", "mpegts" if path.suffix == ".mts" else None) as file:
        stream = file.add_stream("libx264", rate, {"crf": "14", "g": "15", "preset": "veryfast"})
        stream.set_display_rotation(rotation)
        for i, number in enumerate(numbers):
            pixels = np.rot90(resize(shown(number, side), size), -rotation // 90)
            if not i:
                stream.codec_context.height, stream.codec_context.width = pixels.shape[:2]
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))))
        file.mux(stream.encode(None))
    return path


def number_of(path, side):
    """Which of the film's frames a path in the manifest leads to."""
    frame = read_picture(Path("data", path), (96, 128))
    return int(np.argmax([psnr(frame, shown(number, side)) for number in range(4 * SHOT)]))


@pytest.mark.parametrize(
    ("raw", "graded", "numbers", "options"),
    [
        ("raw/a.mp4", "reference/a.mp4", range(120), {}),
        ("raw/100GOPRO/A.MP4", "Edited/a-graded.mov", range(7, 120), {"size": (72, 96)}),
        ("raw/a.mts", "reference/a.mkv", [*range(63, 120), *range(55)], {}),
        ("raw/a.mp4", "reference/a.mp4", range(0, 120, 2), {"rate": 5, "rotation": 90}),
    ],
    ids=["as it is", "trimmed and smaller", "cut and reordered", "another rate and turned"],
)
def test_each_graded_frame_finds_its_very_raw_frame(dives, raw, graded, numbers, options):
    film(raw, RAW, range(120))
    film(graded, GRADED, numbers, **options)
    result = dives.validate()
    assert (len(result.valid), result.set_aside) == (5, [])
    assert len({pair.scene for pair in result.valid}) >= 4
    for pair in result.valid:
        assert number_of(pair.raw, RAW) == number_of(pair.reference, GRADED)


def test_repeated_names_go_by_content_and_photos_keep_their_own_pairs(dives):
    film("raw/100/0.mp4", RAW, range(60))
    film("raw/101/0.mp4", RAW, range(60, 120))
    film("reference/0.mp4", GRADED, range(60, 120))
    make_dive(Path("data/d"), [0])
    assert dives.matches() == {
        "d/raw/0.png": "d/reference/0.png",
        "d/raw/101/0.mp4 at 1.000s": "d/reference/0.mp4 at 1.000s",
        "d/raw/101/0.mp4 at 3.500s": "d/reference/0.mp4 at 3.500s",
    }


def test_videos_that_cannot_be_paired_are_named(dives):
    film("raw/other.mp4", RAW, range(30))
    film("reference/other.mp4", GRADED, range(60, 90))
    film("reference/orphan.mp4", GRADED, range(5))
    film("reference/cut.mp4", GRADED, range(5))
    Path("data/d/raw/cut.mp4").write_bytes(b"not a video")
    result = dives.validate()
    assert not result.valid
    assert "another scene" in result.set_aside[0].problem
    cut, orphan = (picture.problem for picture in result.unreadable)
    assert "raw video d/raw/cut.mp4 cannot be used" in cut
    assert "no raw video" in orphan


def test_a_test_list_names_whole_videos(dives):
    for name, numbers in (("a", range(60)), ("b", range(60, 120))):
        film(f"raw/{name}.mp4", RAW, numbers)
        film(f"reference/{name}.mp4", GRADED, numbers)
    Path("data/d/test.txt").write_text("b.mp4\n")
    tested = [file_and_time(path)[0] for path, row in dives.pair().items() if row.split == "test"]
    assert tested == ["d/raw/b.mp4"] * 2


def test_a_long_video_is_sampled_evenly_and_decoded_once(dives, monkeypatch):
    monkeypatch.setattr(video_pairs, "_MAX_FRAMES", 4)
    film("raw/a.mp4", RAW, range(120), rate=4)
    film("reference/a.mp4", GRADED, range(120), rate=4)
    first = dives.matches()
    assert [file_and_time(path)[1] for path in first] == [1, 11, 21]
    monkeypatch.setattr(av, "open", None)
    assert dives.matches() == first
