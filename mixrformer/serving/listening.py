"""Putting a web application on a port."""

import errno
import socket

import uvicorn
from starlette.types import ASGIApp

from mixrformer.errors import UserError


def listening(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UserError(f"Port {port} is in use. Choose another with --port.") from None
        raise UserError(f"Nothing can listen at {host}, port {port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(app: ASGIApp, listener: socket.socket, closing_seconds: int | None = None) -> None:
    """Until Ctrl-C. Requests that are under way then get so long to finish."""
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=closing_seconds)
    uvicorn.Server(config).run([listener])
