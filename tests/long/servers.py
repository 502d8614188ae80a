"""Real servers on loopback."""

from contextlib import contextmanager, suppress

import httpx

from mixrformer.orchestration.servers import free_port
from tests.processes import running, wait_until


def healthy(url):
    with suppress(httpx.TransportError):
        return httpx.get(url).status_code == 200


@contextmanager
def prefect_server(folder):
    port = free_port()
    command = "prefect", "server", "start", "--host", "127.0.0.1", "--port", port, "--no-ui"
    with running(folder, folder / "prefect.log", *command, PREFECT_HOME=str(folder / "prefect")):
        wait_until(lambda: healthy(f"http://127.0.0.1:{port}/api/health"))
        yield f"http://127.0.0.1:{port}/api"


@contextmanager
def mlflow_server(folder, port, database, artifacts):
    command = "mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", 1
    stores = "--backend-store-uri", database, "--artifacts-destination", artifacts
    environment = {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
    }
    with running(folder, folder / "mlflow.log", *command, *stores, **environment):
        wait_until(lambda: healthy(f"http://127.0.0.1:{port}/health"))
        yield f"http://127.0.0.1:{port}"
