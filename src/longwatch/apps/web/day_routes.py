"""The routes of a library's periods. Each docstring is the route's entry in /api/openapi.json."""

import secrets
import tempfile
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query
from fastapi.responses import FileResponse, Response

from longwatch.apps.web.cameras import Cameras
from longwatch.apps.web.catalogue import Catalogue
from longwatch.apps.web.days import Wanted, period_of
from longwatch.apps.web.job_queues import Job, JobQueue
from longwatch.apps.web.responses import as_response, streamed
from longwatch.errors import OptionError
from longwatch.library import Library
from longwatch.outputs.tracks.digest import write_digest

_KEPT_DIGESTS = 4


def day_routes(catalogue: Catalogue, library: Library, cameras: Cameras) -> APIRouter:
    router, queue = APIRouter(prefix="/api"), JobQueue("digests", room=2)
    folder = tempfile.TemporaryDirectory(prefix="longwatch-")  # it goes when the routes do
    digests: deque[Path] = deque()

    @router.get("/day")
    def day(wanted: Annotated[Wanted, Query()]) -> Response:
        """A period: a lane for each camera with what it recorded, and what happened."""
        catalogue.refresh(if_due=True)
        found = period_of(wanted, cameras, library)
        return as_response(replace(found, tracks=[replace(each, path=[]) for each in found.tracks]))

    @router.post("/digests")
    async def make(wanted: Annotated[Wanted, Query()]) -> Response:
        """A stream of updates, whose result has the `id` of a digest of that period's tracks."""

        def work(job: Job) -> dict[str, Any]:
            if not (found := period_of(wanted, cameras, library)).tracks:
                raise OptionError("There are no tracks to make a digest of.")
            path = Path(folder.name, f"{secrets.token_hex(8)}.mp4")
            made = write_digest(path, found.tracks, library, job.progress)
            digests.append(path)
            if len(digests) > _KEPT_DIGESTS:
                digests.popleft().unlink()
            warnings = [*found.warnings, *made.warnings]
            return {"id": path.stem, "duration_s": made.duration_s, "warnings": warnings}

        return streamed(queue.submit(work))

    @router.get("/digests/{id}")
    def digest(id: str) -> Response:
        """The digest itself, as MP4. The latest four are kept while the server runs."""
        if (path := next((each for each in digests.copy() if each.stem == id), None)) is None:
            raise HTTPException(404, "That digest is no longer kept. Make it again.")
        return FileResponse(path, media_type="video/mp4")

    return router
