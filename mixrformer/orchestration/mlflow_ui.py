"""MLflow's own pages, on loopback and without its heavy extras."""

import os
import sys
import webbrowser

from mixrformer import events
from mixrformer.orchestration.processes import starting_server, taking_down_children
from mixrformer.registry.store import Store


def serve_ui(store: Store, port: int) -> None:
    with store.reachable():
        page = store.page(f"http://127.0.0.1:{port}", "runs")
    if store.shown.startswith("http"):
        _show(page)
        return
    settings = {
        "MLFLOW_BACKEND_STORE_URI": store.uri,  # Not an argument: it may hold a password.
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
    }
    command = ["mlflow", "ui", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    with taking_down_children():
        log = store.workspace.state("mlflow-ui.log")
        with starting_server(command, os.environ | settings, port, "health", log) as server:
            pass
        _show(page)
        server.wait()


def _show(url: str) -> None:
    events.message(f"MLflow is at {url}")
    if sys.stdout.isatty():
        webbrowser.open(url)
