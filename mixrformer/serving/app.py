"""Enhancing over HTTP."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from fastapi import FastAPI, HTTPException, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse
from starlette.types import ASGIApp

from mixrformer.enhancing import comparison
from mixrformer.enhancing.engine import Engine, NonFiniteOutput
from mixrformer.errors import FILE_ERRORS, UserError, explain
from mixrformer.isolation import Isolated
from mixrformer.pages import render
from mixrformer.pictures.photo import TooLarge
from mixrformer.serving.enhancing import Choices, Workers
from mixrformer.serving.guard import guarded
from mixrformer.serving.uploads import Uploads

_LONGEST_DETAIL = 2000  # Clients refuse very long headers.


def create_app(
    current: Callable[[], Engine], max_bytes: int, threads: int, hosts: tuple[str, ...]
) -> ASGIApp:
    """`current` is asked for the engine on each request; one in flight keeps the one it got."""

    # The interactive API pages would load their scripts from other sites.
    app = FastAPI(title="MixRformer", docs_url=None, redoc_url=None)
    uploads, workers, previews = Uploads(max_bytes), Workers(), Isolated(comparison.preview)
    slots = asyncio.Semaphore(threads)  # Bounds memory: only these are read and decoded.

    def engine_or_503() -> Engine:
        try:
            return current()
        except UserError as error:
            raise HTTPException(503, str(error)) from None

    @app.get("/", response_class=HTMLResponse)
    def drop_page() -> str:
        return render("serve.html", strength=engine_or_503().strength)

    @app.post("/preview", include_in_schema=False)
    async def preview(request: Request) -> str:
        """For the page, of a photo that a browser cannot show: a JPEG as a data URL."""
        async with uploads.received(request) as upload, slots:
            try:
                return await run_in_threadpool(previews, upload)
            except FILE_ERRORS as error:
                raise HTTPException(400, explain(error)) from None

    @app.get("/health")
    def health() -> dict[str, str | list[str]]:
        engine = engine_or_503()
        model = engine.whole
        return {"status": "ok", "model": engine.name, "model_id": model.id, "looks": [*model.looks]}

    def enhanced(upload: Path, choices: Choices) -> Response:
        engine = engine_or_503()
        try:
            answer = workers.enhance(engine, upload, choices)
        except FILE_ERRORS as error:
            usual = 400 if isinstance(error, UserError) else 503
            status = {TooLarge: 413, NonFiniteOutput: 500}.get(type(error), usual)
            reason = explain(error).replace(str(upload.parent), "").rstrip(".")
            raise HTTPException(status, f"The picture was not enhanced: {reason}.") from None
        headers = {
            "X-MixRformer-Model": engine.whole.id,
            "X-MixRformer-Outcome": str(answer.entry.outcome),
            "X-MixRformer-Suffix": answer.body.suffix,
        }
        if answer.look:
            headers["X-MixRformer-Look"] = quote(answer.look, errors="replace")
        if detail := answer.entry.detail[:_LONGEST_DETAIL]:
            headers["X-MixRformer-Detail"] = quote(detail, safe=" ;:,()'", errors="replace").strip()
        return Response(answer.body.read_bytes(), media_type=answer.media_type, headers=headers)

    @app.post("/enhance")
    async def enhance(request: Request, choices: Annotated[Choices, Query()]) -> Response:
        """The body is the picture's file; so is the answer."""
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise HTTPException(415, "Send the file itself as the body: curl --data-binary @FILE")
        async with uploads.received(request) as upload, slots:
            return await run_in_threadpool(enhanced, upload, choices)

    return guarded(app, hosts)
