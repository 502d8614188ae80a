"""Keeping other sites' pages away from a server that has no login."""

from starlette.datastructures import Headers
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

LOOPBACK_NAMES = ("127.0.0.1", "localhost")


def guarded(app: ASGIApp, hosts: tuple[str, ...] = LOOPBACK_NAMES) -> ASGIApp:
    """`app`, refusing requests for another host's name, and those made by another origin's page.

    A browser sends any page's posts to loopback, and names that page's origin. Programs name none.
    """

    async def same_origin_only(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(raw=scope.get("headers", []))
        origin, respond = headers.get("origin"), app
        if origin is not None and origin.partition("://")[2] != headers.get("host"):
            refusal = JSONResponse({"detail": "Pages of other origins may not call this."}, 403)
            respond = refusal if scope["type"] == "http" else WebSocketClose()
        await respond(scope, receive, send)

    return TrustedHostMiddleware(same_origin_only, hosts)
