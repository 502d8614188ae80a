"""A model with a look for one dive, through each way of using it."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from fastapi.testclient import TestClient

from benchmarks.making import read_video, write_video
from mixrformer import Enhancer
from mixrformer.data.drift import stack_waters, water_of
from mixrformer.enhancing.engine import Engine
from mixrformer.model.stored import StoredModel
from mixrformer.pictures.records import record_in
from mixrformer.registry.pyfunc import Predictor
from mixrformer.serving.app import create_app
from mixrformer.serving.guard import LOOPBACK_NAMES
from tests.looks import photo
from tests.making import command, gap, load, save, scene

KELP = "kelp é, 2026"


def reef(number):
    return np.array(scene(number)[0])


def waters(pictures):
    return stack_waters([water_of(picture) for picture in pictures])


@pytest.fixture(scope="module")
def both(model, look_model):
    dives = {"reef": waters(map(reef, range(6))), KELP: waters(map(photo, range(6)))}
    return replace(model, looks={KELP: look_model}, dives=dives)


@pytest.fixture(scope="module")
def kelp_engine(look_model):
    return Engine(look_model)


@pytest.fixture
def file(both):
    both.save(Path("both.safetensors"))
    return "both.safetensors"


def test_the_file_holds_every_look_and_the_id_names_them_all(both, file, model, look_model):
    loaded = StoredModel.load(Path(file))
    assert [part.id for part in loaded.parts] == [model.id, look_model.id]
    assert np.array_equal(loaded.dives[KELP], both.dives[KELP])
    assert len({loaded.id, model.id, replace(both, looks={"reef": look_model}).id}) == 3


def test_python_gives_the_best_match_or_the_look_that_is_named(both, file, engine, kelp_engine):
    enhance = Enhancer.load(file)
    for each in (enhance, Predictor(both).predict):
        assert np.array_equal(each(photo(9)), kelp_engine(photo(9)))
        assert np.array_equal(each(reef(9)), engine(reef(9)))
    assert (enhance.look, enhance.matching([photo(9), photo(10), reef(9)]).look) == (None, KELP)
    for typed in (KELP, "Kelp E\u0301, 2026", f"data/{KELP}/"):
        assert np.array_equal(enhance.with_look(typed)(reef(9)), kelp_engine(reef(9)))
    for typed in ("reef", "shared"):
        chosen = Enhancer.load(file, look=KELP).with_look(typed)
        assert np.array_equal(chosen(photo(9)), engine(photo(9)))
    with pytest.raises(ValueError, match=f"no look for a dive 'rif'. Give one of: {KELP}, reef"):
        Enhancer.load(file, look="rif")


def test_a_folder_or_a_video_gets_one_look_which_is_named(both, file, engine, kelp_engine):
    for number, picture in enumerate([photo(7), photo(8), photo(9), reef(7)]):
        save(Path(f"card/a/{number}.png"), picture)
    save(Path("card/b/0.png"), reef(8))
    write_video(Path("card/b/clip.mp4"), [photo(7)] * 4)
    text = command("enhance", "card", "-o", "out", "--model", file).text
    assert f"card/a gets the look of dive {KELP}" in text
    assert f"clip.mp4 gets the look of dive {KELP}" in text
    assert "card/b gets the shared look" in text
    assert np.array_equal(load("out/a/3.png"), kelp_engine(reef(7)))
    frame = next(read_video(Path("out/b/clip.mp4"))).mean((0, 1))
    assert gap(frame / 255, kelp_engine(photo(7)).mean((0, 1)) / 255) < 4
    record = record_in(Path("out/a/3.png"))
    assert (record.model, record.look) == (both.id, kelp_engine.model.id)

    text = command("enhance", "card", "-o", "out", "--model", file, "--look", "reef").text
    assert "(the shared look): 5 files enhanced, 1 already done" in text
    assert np.array_equal(load("out/a/0.png"), engine(photo(7)))


def test_http_names_the_look_and_takes_one(both, engine, kelp_engine):
    whole = Engine(both)
    client = TestClient(create_app(lambda: whole, 10**6, 2, LOOPBACK_NAMES), "http://127.0.0.1")
    body = save(Path("a.png"), photo(9)).read_bytes()
    for look, name, expected in (
        ("", "kelp%20%C3%A9%2C%202026", kelp_engine),
        ("reef", "shared", engine),
    ):
        answer = client.post("/enhance", params={"look": look}, content=body)
        assert answer.headers["x-mixrformer-look"] == name
        assert answer.headers["x-mixrformer-model"] == both.id
        assert np.array_equal(load(io.BytesIO(answer.content)), expected(photo(9)))
    assert client.post("/enhance?look=none", content=body).status_code == 400


@pytest.mark.long
def test_an_export_holds_the_look_that_is_named_or_that_suits(file, kelp_engine, model):
    save(Path("kelp/0.png"), photo(9))
    assert KELP in command("export", "--model", file, "--for", "kelp", "-o", "a.onnx").text
    (result,) = onnxruntime.InferenceSession("a.onnx").run(None, {"picture": photo(9)})
    assert gap(result, kelp_engine(photo(9))) <= 1
    assert "--look" in command("export", "--model", file, "-o", "b.onnx").text
    command("export", "--model", file, "--look", "reef", "-o", "one.safetensors")
    assert StoredModel.load(Path("one.safetensors")).id == model.id
