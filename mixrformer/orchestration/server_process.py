"""The process of a server that `servers` starts. Its arguments are a kind and a port."""

import os
import runpy
import sys
import threading
from contextlib import suppress

import psutil

from mixrformer.startup import collect_less


def _end_with_parent() -> None:
    """The parent holds the other end of standard input, which closes however it dies."""
    os.read(sys.stdin.fileno(), 1)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            child.kill()
    os._exit(1)


def _serve_prefect(port: int, bare: bool) -> None:
    """As `prefect server start`, whose server takes posts from any web page."""
    if bare:
        os.environ["PREFECT_SERVER_UI_ENABLED"] = "false"
    import uvicorn
    from prefect.server.api.server import create_app

    from mixrformer.serving.guard import guarded

    app = guarded(create_app(final=True, webserver_only=bare))
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning", timeout_graceful_shutdown=2)


def _serve_mlflow(port: int) -> None:
    sys.argv = ["mlflow", "ui", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    runpy.run_module("mlflow", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    collect_less()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    kind, port = sys.argv[1:]
    if kind == "mlflow":
        _serve_mlflow(int(port))
    else:
        _serve_prefect(int(port), bare=kind == "prefect-bare")
