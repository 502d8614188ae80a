import io
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient

from mixrformer.serving.app import LOOPBACK_NAMES, create_app
from tests.making import load, save


@pytest.fixture
def client(engine):
    return TestClient(create_app(lambda: engine, 10**6, 2, LOOPBACK_NAMES), "http://127.0.0.1")


def test_post_a_picture_and_get_a_picture(client, engine, picture):
    body = save(Path("a.png"), picture).read_bytes()
    answer = client.post("/enhance?strength=0.5", content=body)
    assert answer.headers["content-type"] == "image/png"
    assert np.array_equal(load(io.BytesIO(answer.content)), engine(picture, 0.5))
    model = answer.headers["x-mixrformer-model"]
    assert model == client.get("/health").json()["model_id"] == engine.model.id


def test_bad_requests_get_a_reason(client):
    assert "not a JPEG" in client.post("/enhance", content=b"hello").json()["detail"]
    assert client.post("/enhance?strength=2", content=b"hello").status_code == 422
    assert client.post("/enhance", files={"file": b"hello"}).status_code == 415
    assert client.post("/enhance", content=bytes(10**6 + 1)).status_code == 413
    assert client.post("/enhance", content=iter([bytes(10**5)] * 11)).status_code == 413
    assert client.get("/health", headers={"host": "rebound.example"}).status_code == 400
