"""The app: its routes, its page, and how errors become responses."""

import mimetypes
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Unpack

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from longwatch.apps.web.api import video_routes
from longwatch.apps.web.cameras import Cameras
from longwatch.apps.web.catalogue import Catalogue
from longwatch.apps.web.day_routes import day_routes
from longwatch.apps.web.guard import Guard, refusal
from longwatch.apps.web.index_routes import index_routes
from longwatch.apps.web.job_queues import BusyError
from longwatch.apps.web.model_routes import model_routes
from longwatch.apps.web.work_routes import work_routes
from longwatch.asking.conversation_cache import ConversationCache
from longwatch.common.files import AnyPath
from longwatch.errors import LongwatchError
from longwatch.library import Library
from longwatch.library.ingest.options import IndexOptions
from longwatch.options import (
    AnswerKeywords,
    ClockKeywords,
    EmbeddingKeywords,
    IndexKeywords,
    SpeechKeywords,
    only,
    refuse_unknown,
)

# Python takes these from Windows' registry, where some programs leave `text/plain`.
for _suffix, _type in {
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".html": "text/html",
}.items():
    mimetypes.add_type(_type, _suffix)

_STATIC = Path(__file__).with_name("static")


def create_app(
    paths: Sequence[AnyPath],
    library: AnyPath | None,
    token: str | None,
    **options: Unpack[AnswerKeywords],
) -> FastAPI:
    """With no `library`, the index lives in memory."""
    refuse_unknown(AnswerKeywords, options)
    indexing = only(
        IndexKeywords, {**only(SpeechKeywords, options), **only(ClockKeywords, options)}
    )
    if options.get("read_text"):
        indexing["read_text"] = True
    indexing["exclude"] = options.get("exclude")
    clock = IndexOptions.of(indexing).clock
    asking = only(AnswerKeywords, {k: v for k, v in options.items() if k not in indexing})
    opened = Library(library or None, **only(EmbeddingKeywords, options))
    catalogue = Catalogue(paths, opened, indexing["exclude"])

    # FastAPI's own documentation pages load their scripts from another host.
    app = FastAPI(
        title="longwatch",
        version=version("longwatch"),
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    cameras = Cameras(catalogue, clock)
    app.include_router(video_routes(catalogue, opened, cameras, options.get("device")))
    app.include_router(work_routes(catalogue, opened, cameras, indexing))
    app.include_router(day_routes(catalogue, opened, cameras))
    app.include_router(model_routes(catalogue, opened, ConversationCache(asking)))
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
