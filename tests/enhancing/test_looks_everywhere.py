"""Each interface gives the look and the detail that `Enhancer` does."""

import io
from pathlib import Path

import numpy as np
from fastapi.testclient import TestClient

from benchmarks.making import read_video, write_video
from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.steadying import SteadyField
from mixrformer.evaluation.metrics import psnr
from mixrformer.registry.pyfunc import _load_pyfunc
from mixrformer.serving.app import create_app
from tests.making import command, load, save, scene


def test_http_mlflow_and_video(detail_model, picture):
    detail_model.save(Path("m.safetensors"))
    expected = Engine(detail_model)(picture)
    assert np.array_equal(_load_pyfunc("m.safetensors").predict(picture), expected)
    client = TestClient(create_app(lambda: Engine(detail_model), 10**6, 1, ("*",)))
    answer = client.post("/enhance", content=save(Path("a.png"), picture).read_bytes())
    assert np.array_equal(load(io.BytesIO(answer.content)), expected)

    frame = next(read_video(write_video(Path("a.mp4"), [picture] * 3)))
    assert command("enhance", "a.mp4", "-o", "out", "--model", "m.safetensors").status == 0
    result = next(read_video(Path("out/a.mp4")))
    assert psnr(result, Engine(detail_model)(frame)) > psnr(result, frame) + 6


def test_a_transect_gets_one_version_of_the_look(look_model):
    look_model.save(Path("m.safetensors"))
    seabed = scene(3, 256)[0]
    save(Path("transect/1.png"), seabed[:, :160])
    save(Path("transect/2.png"), seabed[:, 96:])
    command("enhance", "transect", "-o", "out", "--transect", "--model", "m.safetensors")
    assert np.array_equal(load("out/1.png")[:, 96:], load("out/2.png")[:, :64])
    own = Engine(look_model)(seabed[:, :160])
    assert psnr(load("out/1.png"), own) > psnr(seabed[:, :160], own) + 10


def test_a_look_keeps_up_with_a_fade(look_model, picture):
    engine = Engine(look_model)
    steady = SteadyField(engine)
    for number in range(1, 26):
        frame = (picture * (number / 25)).astype(np.uint8)
        field = steady(frame, number / 30)
    assert np.array_equal(field, engine.field(engine.working_copy(frame)))
