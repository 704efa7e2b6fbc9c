"""The app: its routes, its page, and how errors become responses."""

import os
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from longwatch.asking.desk import Desk
from longwatch.errors import LongwatchError
from longwatch.library import Library
from longwatch.library.indexing import IndexOptions
from longwatch.library.store import Store
from longwatch.web.api import index_routes, model_routes, video_routes
from longwatch.web.catalogue import Catalogue
from longwatch.web.guard import Guard, refusal
from longwatch.web.job_queues import BusyError

Name = str | os.PathLike[str]

_STATIC = Path(__file__).with_name("static")
_HEARING = ("transcribe", "speech_model", "language")


def create_app(
    paths: Sequence[Name], library: Name | None, token: str | None, **options: Any
) -> FastAPI:
    """With no `library`, the index lives in memory."""
    indexing = {name: options.pop(name) for name in _HEARING if name in options}
    IndexOptions.of(indexing)
    embedding = {name: options.get(name) for name in ("embedding_model", "device")}
    opened = Library(library or Store(None), **embedding)
    catalogue = Catalogue(paths, opened)

    # FastAPI's own documentation pages load their scripts from another host.
    app = FastAPI(
        title="longwatch",
        version=version("longwatch"),
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    app.include_router(video_routes(catalogue, opened))
    app.include_router(model_routes(catalogue, opened, Desk(**options)))
    app.include_router(index_routes(catalogue, opened, indexing))
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.add_api_route("/", lambda: FileResponse(_STATIC / "app.html"), include_in_schema=False)
    for kind in (LongwatchError, HTTPException, RequestValidationError, OSError):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Guard, token=token)
    return app


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return refusal(422, f"{first['loc'][-1]}: {first['msg']}.")
    return refusal(503 if isinstance(error, BusyError) else 400, str(error))
