"""Keeping other sites' pages away from a server on loopback."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

LOOPBACK_NAMES = ("127.0.0.1", "localhost")
_OWN_FILES_ONLY = (
    "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
    "frame-ancestors 'self'; base-uri 'none'; form-action 'none'"
)
_PRIVATE = {
    "Content-Security-Policy": _OWN_FILES_ONLY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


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


def behind_token(app: ASGIApp, token: str) -> ASGIApp:
    """`app`, under the path /TOKEN/ alone, with pages that load nothing from elsewhere.

    A cookie would not do: browsers send those to every other server on this machine.
    """

    async def with_token_only(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_privately(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_PRIVATE)
            await send(message)

        if scope["type"] != "http":
            return
        given, slash, _ = scope["path"][1:].partition("/")
        respond: ASGIApp = app if slash else RedirectResponse(f"/{token}/")
        if not secrets.compare_digest(given.encode(errors="replace"), token.encode()):
            respond = PlainTextResponse("Open the address that `mixrformer app` has printed.", 403)
        await respond({**scope, "root_path": f"/{token}"}, receive, send_privately)

    return with_token_only
