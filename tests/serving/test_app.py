import asyncio
import io
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import tifffile
from fastapi.testclient import TestClient

from mixrformer.serving import uploads
from mixrformer.serving.app import create_app
from mixrformer.serving.guard import LOOPBACK_NAMES
from tests.filming import film
from tests.making import load, save
from tests.shooting import encoded, light_of, write_dng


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


def test_uploads_take_the_command_s_path(client, picture):
    raw = write_dng("a.dng", light_of(picture)).read_bytes()
    answer = client.post("/enhance?remove_location=true", content=raw)
    result = tifffile.imread(io.BytesIO(answer.content))
    assert (answer.headers["content-type"], result.shape, result.dtype) == (
        "image/tiff",
        (96, 128, 3),
        "u2",
    )
    assert "its GPS position" in answer.headers["x-mixrformer-detail"]
    assert client.post("/enhance?format=jpeg", content=raw).headers["content-type"] == "image/jpeg"

    again = client.post("/enhance", content=answer.content)
    assert (again.content, again.headers["x-mixrformer-outcome"]) == (answer.content, "a result")
    assert client.post("/enhance?remove_location=true", content=answer.content).status_code == 400
    clip = film("a.mp4").read_bytes()
    assert client.post("/enhance", content=clip).headers["content-type"] == "video/mp4"


def test_an_unknown_parameter_is_refused(client, picture):
    answer = client.post("/enhance?remove-location=true", content=encoded(picture))
    assert (answer.status_code, "remove-location" in answer.text) == (422, True)


def test_a_page_of_another_origin_is_refused(client, picture):
    body = save(Path("a.png"), picture).read_bytes()
    for origin, status in [
        ("https://other.example", 403),
        ("http://127.0.0.1:9", 403),
        ("null", 403),
        ("http://127.0.0.1", 200),
    ]:
        assert (
            client.post("/enhance", content=body, headers={"origin": origin}).status_code == status
        )


def test_stalled_uploads_are_bounded_and_timed_out(engine, monkeypatch):
    monkeypatch.setattr(uploads, "_STALL_SECONDS", 0.3)
    server, megabyte = create_app(lambda: engine, 250 * 10**6, 2, LOOPBACK_NAMES), bytes(1 << 20)

    reading, at_once = set(), []

    async def upload(ending):
        parts, answer = [{"type": "http.request", "body": megabyte, "more_body": True}] * 20, []

        async def receive():
            reading.add(id(answer))
            at_once.append(len(reading))
            return parts.pop() if parts else ending or await asyncio.Event().wait()

        async def send(message):
            reading.discard(id(answer))
            answer.append(message)

        scope = {"type": "http", "method": "POST", "path": "/enhance", "query_string": b""}
        await server(scope | {"headers": [(b"host", b"127.0.0.1")]}, receive, send)
        return answer[0]["status"]

    async def all_at_once():
        return await asyncio.gather(upload({"type": "http.disconnect"}), *map(upload, [None] * 8))

    tracemalloc.start()
    statuses = asyncio.run(all_at_once())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert statuses == [400, *[408] * 8]
    assert max(at_once) == 4
    assert peak < 20 << 20  # They sent 180 MB.
