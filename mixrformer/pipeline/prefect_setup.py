"""Prefect's settings for a workspace. They must be in the environment before it is imported."""

import os
import sys

from mixrformer.pipeline.processes import start_server
from mixrformer.terminal import say
from mixrformer.workspace import Workspace


def configure_prefect(workspace: Workspace) -> None:
    home = workspace.state("prefect")
    home.mkdir(exist_ok=True)
    for name, value in {
        "PREFECT_HOME": str(home),
        "PREFECT_UI_STATIC_DIRECTORY": str(home / "ui"),
        # Prefect's log goes to its pages alone. In the terminal, our own messages tell it all.
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
        "PREFECT_API_BLOCKS_REGISTER_ON_START": "false",
        "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
        "PREFECT_SERVER_LOGGING_LEVEL": "CRITICAL",
        "PREFECT_SERVER_ALLOW_EPHEMERAL_MODE": "true",
        "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "300",
        # The default lets any web page that the user visits call the server.
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": "http://127.0.0.1",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }.items():
        os.environ.setdefault(name, value)


def ensure_prefect_server(workspace: Workspace, port: int) -> None:
    """Start a real server on loopback, unless PREFECT_API_URL names one. The caller stops it."""
    if not os.environ.get("PREFECT_API_URL"):
        say("Starting Prefect's server.")
        os.environ["PREFECT_API_URL"] = f"http://127.0.0.1:{port}/api"
        command = [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1"]
        log = workspace.state("prefect-server.log")
        start_server([*command, "--port", str(port)], dict(os.environ), port, "api/health", log)
        say(f"Prefect is at http://127.0.0.1:{port}")
