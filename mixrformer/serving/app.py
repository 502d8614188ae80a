"""Enhancing over HTTP."""

import asyncio
from collections.abc import Callable
from typing import IO, Annotated

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse
from starlette.types import ASGIApp

from mixrformer.enhancing.engine import Engine, NonFiniteOutput
from mixrformer.enhancing.photos import enhance_photo
from mixrformer.enhancing.records import Record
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
    def health() -> dict[str, str]:
        engine = engine_or_503()
        return {"status": "ok", "model": engine.name, "model_id": engine.model.id}

    def enhanced(upload: IO[bytes], strength: float | None, remove_location: bool) -> Response:
        engine = engine_or_503()
        data = upload.read()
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
        async with uploads.received(request) as upload, slots:
            return await run_in_threadpool(enhanced, upload, strength, remove_location)

    return guarded(app, hosts)
