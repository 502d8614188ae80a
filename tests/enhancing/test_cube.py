from pathlib import Path

import av
import numpy as np
import pytest

from mixrformer.enhancing.cube import POINTS, Cube
from mixrformer.enhancing.engine import Engine
from mixrformer.pictures.levels import to_unit
from tests.making import command, gap, make_dive, save


def through_ffmpeg(picture, table):
    frame, graph = av.VideoFrame.from_ndarray(picture, "rgb24"), av.filter.Graph()
    source = graph.add_buffer(width=frame.width, height=frame.height, format="rgb24", time_base=1)
    graph.link_nodes(source, graph.add("lut3d", f"file={table}"), graph.add("buffersink"))
    graph.configure()
    graph.push(frame)
    return graph.pull().to_ndarray(format="rgb24")


@pytest.mark.parametrize("kind", ["model", "detail_model", "native_model"])
def test_ffmpeg_makes_of_a_cube_what_we_do_and_its_distance_is_true(kind, request, picture):
    (model := request.getfixturevalue(kind)).save(Path("m.safetensors"))
    save(Path("a.png"), picture)
    text = command("export", "--model", "m.safetensors", "--for", "a.png", "-o", "a.cube").text
    cube = Cube(np.loadtxt("a.cube", skiprows=2).reshape(POINTS, POINTS, POINTS, 3))
    anything = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    assert gap(through_ffmpeg(anything, "a.cube"), cube(to_unit(anything))) <= 2

    full, by_table = Engine(model)(to_unit(picture)), cube(to_unit(picture))
    distance, change = (
        255 * np.sqrt(np.square(full - p).mean()) for p in (by_table, picture / 255)
    )
    assert f"by {distance:.1f} levels" in text
    assert distance < change / 2


def test_a_cube_is_for_a_dives_raw_pictures_and_needs_some():
    assert "--for" in command("export", "-o", "a.cube").text
    command("init", ".")
    make_dive(Path("data/reef"), range(2))
    make_dive(Path("data/wreck"), range(2, 5))
    assert "for 5 pictures" in command("export", "-o", "a.cube").text
    assert "for 3 pictures" in command("export", "-o", "a.cube", "--for", "wreck").text
    assert "no file, folder or dive cave" in command("export", "-o", "a.cube", "--for", "cave").text
