import threading
from pathlib import Path

import httpx
import pytest
import uvicorn

from mixrformer import events
from mixrformer.app.server import create_app
from mixrformer.app.session import Session
from mixrformer.serving.listening import listening
from tests.making import command, make_dive
from tests.processes import wait_until


@pytest.fixture
def reef():
    """A workspace, with six photos and no grades."""
    command("init", ".")
    return make_dive(Path("data/reef"), range(6), reference=None)


@pytest.fixture
def app():
    """The address of the app for the current folder, served by this process. List it last."""
    session, listener = Session(Path.cwd()), listening("127.0.0.1", 0)
    config = uvicorn.Config(create_app(session, "token"), log_config=None, lifespan="off")
    server = uvicorn.Server(config)
    (thread := threading.Thread(target=server.run, args=[[listener]], daemon=True)).start()
    with events.subscribed(session.tasks):
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/token/"
    server.should_exit = True
    thread.join()
    session.close()


class Api(httpx.Client):
    def task(self, route, **body):
        """The task once it has ended."""
        number = self.post(route, json=body).raise_for_status().json()["id"]

        def ended():
            tasks = self.get("state").json()["tasks"]
            return next((t for t in tasks if t["id"] == number and t["state"] != "running"), None)

        return wait_until(ended, pause=0.02)

    def correct(self, number, copies=(), **adjustments):
        path, *others = (f"reef/raw/{n}.png" for n in (number, *copies))
        return self.task("corrections/save", path=path, adjustments=adjustments, copies=others)


@pytest.fixture
def api(reef, app):
    with Api(base_url=f"{app}api/", timeout=120, trust_env=False) as client:
        yield client
