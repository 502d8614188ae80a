"""Enhancing over HTTP."""

import asyncio
from collections.abc import Callable
from typing import Annotated

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse
from starlette.middleware.trustedhost import TrustedHostMiddleware

from mixrformer.enhancing.engine import Engine, NonFiniteOutput
from mixrformer.enhancing.photos import enhance_photo
from mixrformer.enhancing.records import Record
from mixrformer.errors import UserError
from mixrformer.pages import render
from mixrformer.pictures.photo import Changes, TooLarge
from mixrformer.pictures.reading import decode_photo

LOOPBACK_NAMES = ("127.0.0.1", "localhost")


def create_app(
    current: Callable[[], Engine], max_bytes: int, threads: int, hosts: tuple[str, ...]
) -> FastAPI:
    """`current` is asked for the engine on each request; one in flight keeps the one it got."""

    # The interactive API pages would load their scripts from other sites.
    app = FastAPI(title="MixRformer", docs_url=None, redoc_url=None)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)
    page = render("serve.html")
    slots = asyncio.Semaphore(threads)  # Bounds memory: the others wait, still compressed.

    def engine_or_503() -> Engine:
        try:
            return current()
        except UserError as error:
            raise HTTPException(503, str(error)) from None

    @app.get("/", response_class=HTMLResponse)
    def drop_page() -> str:
        return page

    @app.get("/health")
    def health() -> dict[str, str]:
        engine = engine_or_503()
        return {"status": "ok", "model": engine.name, "model_id": engine.model.id}

    def enhanced(data: bytes, strength: float | None, remove_location: bool) -> Response:
        engine = engine_or_503()
        strength = engine.strength if strength is None else strength
        try:
            photo = decode_photo(data)
            if strength or remove_location:
                enhance_photo(photo, engine, strength)
                record = Record(engine.model.id, strength).encode()
                data = photo.encode(photo, Changes(record, remove_location))
        except UserError as error:
            status = {TooLarge: 413, NonFiniteOutput: 500}.get(type(error), 400)
            raise HTTPException(status, f"The picture was not enhanced: {error}.") from None
        headers = {"X-MixRformer-Model": engine.model.id}
        return Response(data, media_type=f"image/{photo.format.lower()}", headers=headers)

    @app.post("/enhance")
    async def enhance(
        request: Request,
        strength: Annotated[float | None, Query(ge=0, le=1)] = None,
        remove_location: bool = False,
    ) -> Response:
        """The body is the picture's file; so is the answer."""
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise HTTPException(415, "Send the file itself as the body: curl --data-binary @FILE")
        too_large = HTTPException(413, f"The picture is over the limit of {max_bytes // 10**6} MB.")
        if int(request.headers.get("content-length", 0)) > max_bytes:
            raise too_large
        chunks, size = [], 0
        async for chunk in request.stream():
            chunks.append(chunk)
            if (size := size + len(chunk)) > max_bytes:
                raise too_large
        async with slots:
            return await run_in_threadpool(enhanced, b"".join(chunks), strength, remove_location)

    return app
