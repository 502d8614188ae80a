"""The app's web server: its routes, its files, and who may reach them."""

import asyncio
import mimetypes
from importlib.resources import files

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from mixrformer.app.routes import correcting, dives, models, pictures, running, workspaces
from mixrformer.app.session import Session
from mixrformer.errors import MENDABLE, explain
from mixrformer.parallel import cores
from mixrformer.serving.guard import behind_token, guarded
from mixrformer.text import printable


def create_app(session: Session, token: str) -> ASGIApp:
    mimetypes.add_type("text/javascript", ".js")  # Windows may have another type in its registry.
    app = FastAPI(docs_url=None, redoc_url=None, openapi_url=None)
    app.state.session, app.state.decoders = session, asyncio.Semaphore(cores())
    for routes in (workspaces, dives, running, pictures, correcting, models):
        app.include_router(routes.router, prefix="/api")
    for kind in MENDABLE:
        app.add_exception_handler(kind, _explained)
    app.add_exception_handler(RequestValidationError, _explained)
    static = str(files("mixrformer") / "templates" / "static")
    app.mount("/", StaticFiles(directory=static, html=True))
    return guarded(behind_token(app, token))


def _explained(_request: Request, error: Exception) -> Response:
    text = explain(error)
    if isinstance(error, RequestValidationError):
        text = "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())
    return JSONResponse({"detail": printable(text)}, 400)
