"""Starting servers, and leaving no process behind."""

import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import psutil

from mixrformer.errors import UserError

_GRACE_SECONDS = 10
_START_SECONDS = 300


@contextmanager
def taking_down_children() -> Iterator[None]:
    """On any way out, SIGTERM included, stop all that was started inside the block."""
    before = set(psutil.Process().children(recursive=True))

    def stop_children() -> None:
        children = list(set(psutil.Process().children(recursive=True)) - before)
        for send in (psutil.Process.terminate, psutil.Process.kill):
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    send(child)
            _, children = psutil.wait_procs(children, _GRACE_SECONDS)

    def terminated(number: int, _frame: object) -> None:
        stop_children()  # First, as a caller that waits for a child would hold up the exit.
        sys.exit(128 + number)

    previous = signal.signal(signal.SIGTERM, terminated)
    try:
        yield
    finally:
        stop_children()
        signal.signal(signal.SIGTERM, previous)


def start_server(
    command: list[str], environment: dict[str, str], port: int, health: str, log: Path
) -> subprocess.Popen[bytes]:
    """Start a server on loopback, and wait until its `health` path answers."""
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        raise UserError(f"Port {port} is in use. Choose another with --port.") from None
    with log.open("wb") as output:
        server = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with (
            suppress(OSError, HTTPException),
            closing(HTTPConnection("127.0.0.1", port, 5)) as link,
        ):
            link.request("GET", f"/{health}")
            if link.getresponse().status == HTTPStatus.OK:
                return server
        time.sleep(0.2)
    raise UserError(f"The server did not start. Its messages are in {log}")
