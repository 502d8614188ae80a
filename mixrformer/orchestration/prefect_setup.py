"""Prefect's settings and server for a workspace. Both come before Prefect is imported."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from mixrformer import events
from mixrformer.orchestration.processes import free_port, starting_server
from mixrformer.workspace import Workspace


def _configure(workspace: Workspace) -> None:
    home = workspace.state("prefect")
    home.mkdir(exist_ok=True)
    for name, value in {
        "PREFECT_HOME": str(home),
        "PREFECT_UI_STATIC_DIRECTORY": str(home / "ui"),
        # Prefect's log goes to its pages alone. In the terminal, our own messages tell it all.
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
        "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
        "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
        # The default lets any web page that the user visits call the server.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": "http://127.0.0.1",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }.items():
        os.environ.setdefault(name, value)


@contextmanager
def starting_prefect(workspace: Workspace, port: int | None = None) -> Iterator[None]:
    """Start a server on loopback while the block runs, unless PREFECT_API_URL names one.

    Without a `port` it is a bare one for a single flow. The caller stops it.
    """
    _configure(workspace)
    if os.environ.get("PREFECT_API_URL"):
        yield
        return
    command = ["prefect", "server", "start", "--host", "127.0.0.1"]
    shown, port = bool(port), port or free_port()
    if not shown:
        command += ["--no-ui", "--no-services"]
        # Prefect sends the last of its log as Python exits, when this server is gone.
        os.environ["PREFECT_LOGGING_TO_API_ENABLED"] = "false"
    os.environ["PREFECT_API_URL"] = f"http://127.0.0.1:{port}/api"
    log = workspace.state("prefect-server.log" if shown else "prefect-run.log")
    with starting_server([*command, "--port", str(port)], os.environ, port, "api/health", log):
        yield
    if shown:
        events.message(f"Prefect is at http://127.0.0.1:{port}")
