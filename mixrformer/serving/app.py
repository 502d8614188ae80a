"""Enhancing over HTTP."""

import asyncio
from collections.abc import Callable
from typing import IO, Annotated
from urllib.parse import quote

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse
from starlette.types import ASGIApp

from mixrformer.enhancing.engine import Engine, NonFiniteOutput
from mixrformer.enhancing.photos import enhance_photo
from mixrformer.enhancing.records import record_of
from mixrformer.errors import UserError
from mixrformer.pages import render
from mixrformer.pictures.photo import Changes, TooLarge
from mixrformer.pictures.reading import decode_photo
from mixrformer.serving.guard import guarded
from mixrformer.serving.uploads import Uploads


def create_app(
    current: Callable[[], Engine], max_bytes: int, threads: int, hosts: tuple[str, ...]
) -> ASGIApp:
    """`current` is asked for the engine on each request; one in flight keeps the one it got."""

    # The interactive API pages would load their scripts from other sites.
    app = FastAPI(title="MixRformer", docs_url=None, redoc_url=None)
    page = render("serve.html")
    uploads = Uploads(max_bytes)
    slots = asyncio.Semaphore(threads)  # Bounds memory: only these are read and decoded.

    def engine_or_503() -> Engine:
        try:
            return current()
        except UserError as error:
            raise HTTPException(503, str(error)) from None

    @app.get("/", response_class=HTMLResponse)
    def drop_page() -> str:
        return page

    @app.get("/health")
    def health() -> dict[str, str | list[str]]:
        engine = engine_or_503()
        model = engine.whole
        return {"status": "ok", "model": engine.name, "model_id": model.id, "looks": [*model.looks]}

    def enhanced(
        upload: IO[bytes], strength: float | None, remove_location: bool, look: str
    ) -> Response:
        engine = engine_or_503()
        data = upload.read()
        strength = engine.strength if strength is None else strength
        try:
            engine = engine.with_look(look) if look else engine
            photo = decode_photo(data)
            if strength or remove_location:
                engine = enhance_photo(photo, engine, strength)
                record = record_of(engine, strength).encode()
                data = photo.encode(photo, Changes(record, remove_location))
        except UserError as error:
            status = {TooLarge: 413, NonFiniteOutput: 500}.get(type(error), 400)
            raise HTTPException(
                status, f"The picture was not enhanced: {str(error).rstrip('.')}."
            ) from None
        headers = {"X-MixRformer-Model": engine.whole.id}
        if engine.look:
            headers["X-MixRformer-Look"] = quote(engine.look, errors="replace")
        return Response(data, media_type=f"image/{photo.format.lower()}", headers=headers)

    @app.post("/enhance")
    async def enhance(
        request: Request,
        strength: Annotated[float | None, Query(ge=0, le=1)] = None,
        remove_location: bool = False,
        look: str = "",
    ) -> Response:
        """The body is the picture's file; so is the answer."""
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise HTTPException(415, "Send the file itself as the body: curl --data-binary @FILE")
        async with uploads.received(request) as upload, slots:
            return await run_in_threadpool(enhanced, upload, strength, remove_location, look)

    return guarded(app, hosts)
