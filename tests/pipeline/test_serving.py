import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pytest

from mixrformer import Enhancer
from mixrformer.orchestration.servers import free_port
from tests.making import load, scene
from tests.processes import answers, start, wait_until
from tests.workspaces import add_version, registry


@pytest.mark.long
def test_a_new_champion_is_served_without_a_dropped_request(workspace, model):
    add_version(model)
    versions = {Enhancer.load(n).model.id: Enhancer.load(n)(scene(0)[0]) for n in (1, 2)}
    port, body = free_port(), Path("data/reef/raw/0.png").read_bytes()
    server = start(workspace, Path("log"), "mixrformer", "serve", "--port", port)

    def post(number):
        if number == 10:
            registry().set_champion(registry().version(2))
        answer = httpx.post(f"http://127.0.0.1:{port}/enhance", content=body, timeout=60)
        model = answer.headers["x-mixrformer-model"]
        assert np.array_equal(load(io.BytesIO(answer.content)), versions[model])
        return model

    try:
        wait_until(lambda: answers(port))
        with ThreadPoolExecutor(3) as pool:
            served = list(pool.map(post, range(20)))
        assert [served[0], post(20)] == list(versions)
    finally:
        server.terminate()
        server.wait()
