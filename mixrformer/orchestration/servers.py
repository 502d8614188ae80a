"""Starting Prefect's and MLflow's servers on loopback, for as long as a command needs them."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from mixrformer import events
from mixrformer.errors import UserError
from mixrformer.orchestration.processes import taking_down_children
from mixrformer.sqlite import empty_out, is_sound
from mixrformer.workspace import Workspace

_START_SECONDS = 300
Wait = Callable[[], object]
"""Returns once the server answers. A caller can do its own slow imports first."""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def prefect_server(workspace: Workspace, port: int | None = None) -> Iterator[Wait]:
    """The workspace's own server, unless PREFECT_API_URL names one. Enter before importing Prefect.

    Without a `port` it is a bare one for a single flow, with no pages and no scheduler.
    """
    _configure_prefect(workspace)
    if workspace.settings.prefect_url:
        yield lambda: None
        return
    database = Path(os.environ["PREFECT_HOME"], "prefect.db")
    if database.exists() and not is_sound(database):
        events.message(
            f"Prefect's history was damaged, and begins anew. It was: {empty_out(database)}"
        )
    kind, port = ("prefect", port) if port else ("prefect-bare", free_port())
    os.environ["PREFECT_API_URL"] = f"http://127.0.0.1:{port}/api"
    with _server(workspace, kind, port, "api/health", {}) as (_, wait):
        yield wait


def _configure_prefect(workspace: Workspace) -> None:
    """Prefect reads its settings from the environment, when it is imported."""
    home = workspace.state("prefect")
    home.mkdir(exist_ok=True)
    for name, value in {
        "PREFECT_HOME": str(home),
        "PREFECT_UI_STATIC_DIRECTORY": str(home / "ui"),
        # Prefect's log goes to its pages alone. In the terminal, our own messages tell it all.
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
        "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
        "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_UI_API_URL": "/api",  # The same origin, by either of loopback's names.
    }.items():
        os.environ.setdefault(name, value)


@contextmanager
def mlflow_server(workspace: Workspace, uri: str, port: int) -> Iterator[subprocess.Popen[bytes]]:
    """MLflow's pages for the store at `uri`, without its heavy extras."""
    settings = {
        "MLFLOW_BACKEND_STORE_URI": uri,  # Not an argument: it may hold a password.
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
    }
    with _server(workspace, "mlflow", port, "health", settings) as (process, wait):
        wait()
        yield process


@contextmanager
def _server(
    workspace: Workspace, kind: str, port: int, health: str, settings: Mapping[str, str]
) -> Iterator[tuple[subprocess.Popen[bytes], Wait]]:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        raise UserError(f"Port {port} is in use. Choose another with --port.") from None

    def wait() -> None:
        deadline = time.monotonic() + _START_SECONDS
        with events.activity("Starting the server"):
            while not answers(port, health):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise UserError(f"The server did not start. Its messages are in {log}")
                time.sleep(0.1)

    log = workspace.state(f"{kind}.log")
    with taking_down_children(), log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.server_process", kind, str(port)],
            env={**os.environ, **settings},
            stdin=subprocess.PIPE,  # It ends when this closes, even if we are killed.
            stdout=output,
            stderr=output,
            start_new_session=True,  # On Ctrl-C, a flow still has its state to record there.
        )
        yield process, wait


def answers(port: int, path: str) -> bool:
    with suppress(OSError, HTTPException), closing(HTTPConnection("127.0.0.1", port, 5)) as link:
        link.request("GET", f"/{path}")
        return link.getresponse().status == HTTPStatus.OK
    return False
