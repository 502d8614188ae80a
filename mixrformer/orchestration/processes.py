"""Starting servers, and leaving no process behind."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import psutil

from mixrformer import events, startup
from mixrformer.errors import UserError

_GRACE_SECONDS = 10
_START_SECONDS = 300


@contextmanager
def taking_down_children() -> Iterator[None]:
    """On any way out, stop all that was started inside the block."""
    before = set(psutil.Process().children(recursive=True))
    try:
        yield
    finally:
        children = list(set(psutil.Process().children(recursive=True)) - before)
        for send in (psutil.Process.terminate, psutil.Process.kill):
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    send(child)
            deadline = time.monotonic() + _GRACE_SECONDS
            while (children := list(filter(_is_alive, children))) and time.monotonic() < deadline:
                time.sleep(0.05)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def starting_server(
    module: list[str], environment: Mapping[str, str], port: int, health: str, log: Path
) -> Iterator[subprocess.Popen[bytes]]:
    """A server on loopback starts during the block, which ends when its `health` path answers.

    `module` is as for `python -m`, with its arguments.
    """
    command = [sys.executable, "-P", "-m", startup.__name__, *module]
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        raise UserError(f"Port {port} is in use. Choose another with --port.") from None
    with log.open("wb") as output:
        server = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    with events.activity("Starting the server"):
        yield server
        deadline = time.monotonic() + _START_SECONDS
        while not _answers(port, health):
            if server.poll() is not None or time.monotonic() > deadline:
                raise UserError(f"The server did not start. Its messages are in {log}")
            time.sleep(0.2)


def _answers(port: int, path: str) -> bool:
    with suppress(OSError, HTTPException), closing(HTTPConnection("127.0.0.1", port, 5)) as link:
        link.request("GET", f"/{path}")
        return link.getresponse().status == HTTPStatus.OK
    return False
