"""The routes that index. Each docstring is an entry in /api/openapi.json."""

from collections.abc import Sequence
from pathlib import Path

from fastapi import APIRouter, HTTPException
from fastapi.responses import Response
from pydantic import BaseModel

from longwatch.apps.web.api import served
from longwatch.apps.web.catalogue import Catalogue
from longwatch.apps.web.contents import unread_lectures
from longwatch.apps.web.job_queues import Job, JobQueue
from longwatch.apps.web.responses import as_response
from longwatch.errors import OptionError
from longwatch.library import Indexing, Library
from longwatch.options import IndexKeywords


class Mending(BaseModel):
    videos: list[str] = []


def index_routes(catalogue: Catalogue, library: Library, options: IndexKeywords) -> APIRouter:
    router, queue = APIRouter(prefix="/api/index"), JobQueue("indexing", room=1)
    latest: Job | None = None

    @router.get("")
    async def state() -> Response:
        """The latest update of the latest indexing; or the type `idle`."""
        return as_response(latest.latest if latest else {"type": "idle"})

    @router.post("", status_code=202)
    async def start(body: Mending | None = None) -> Response:
        """Index the paths that the server was given; or only `videos`, with their tracks.

        Searching works meanwhile.
        """
        nonlocal latest
        chosen = [served(catalogue, id).path for id in body.videos] if body else []
        if not (chosen or catalogue.paths):
            raise OptionError("There is nothing to index. Start the server with videos or folders.")
        if latest and latest.latest["type"] in ("waiting", "progress"):
            raise HTTPException(409, "Indexing is under way.")
        own = options | {"tracks": True} if chosen else options
        latest = queue.submit(
            lambda job: _index(chosen or catalogue.paths, catalogue, library, own, job)
        )
        return as_response(latest.latest, 202)

    @router.delete("")
    async def cancel() -> Response:
        """Stop indexing. Finished videos are kept, and the next run goes on."""
        if latest:
            latest.cancel()
        return await state()

    return router


def _index(
    paths: Sequence[Path], catalogue: Catalogue, library: Library, options: IndexKeywords, job: Job
) -> Indexing:
    """The page shows a lecture's slides, so their words are indexed too."""
    report = catalogue.note_failures(library.index(paths, progress=job.progress, **options))
    seen = {*report.indexed, *report.skipped}
    try:
        if lectures := unread_lectures(i for i in catalogue.items.values() if i.path in seen):
            read = library.index(lectures, progress=job.progress, **options | {"read_text": True})
            report.warnings.extend(read.warnings)
            catalogue.note_failures(read)
    except OptionError as error:
        report.warnings.append(f"The text of slides was not read. {error}")
    return report
