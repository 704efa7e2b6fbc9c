"""A video's zones, talk and clips. Each route's docstring is its entry in /api/openapi.json."""

import re
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request
from fastapi.responses import Response
from pydantic import BaseModel

from longwatch.apps.web import media
from longwatch.apps.web.api import served
from longwatch.apps.web.cameras import Cameras
from longwatch.apps.web.catalogue import Catalogue, ServedVideo
from longwatch.apps.web.contents import camera_name
from longwatch.apps.web.job_queues import JobQueue
from longwatch.apps.web.responses import as_response, outcome, streamed
from longwatch.apps.web.talks import talk
from longwatch.common.text import valid_text
from longwatch.common.times import Interval, format_time
from longwatch.errors import OptionError
from longwatch.library import Entry, Library
from longwatch.library.zones import for_camera, named
from longwatch.options import IndexKeywords
from longwatch.video.recordings import Recording

Seconds = Annotated[float, Query(ge=-1e9, le=1e9)]
_LEAST_PART_S = 0.2


class Drawn(BaseModel):
    name: str
    points: str | list[tuple[float, float]]


def work_routes(
    catalogue: Catalogue, library: Library, cameras: Cameras, options: IndexKeywords
) -> APIRouter:
    router = APIRouter(prefix="/api/videos/{id}")
    talks, transcripts = JobQueue("talks", room=4), JobQueue("transcripts", room=2)
    clips = JobQueue("clips", room=2)

    def entry_of(id: str) -> Entry:
        if not (entry := served(catalogue, id).entry):
            raise OptionError("A zone is kept in the index. Index this video first.")
        return entry

    @router.get("/zones")
    def zones(id: str) -> Response:
        """Those of its camera."""
        return as_response(for_camera(library.zones, entry_of(id).recording))

    @router.post("/zones")
    def add_zone(id: str, body: Drawn) -> Response:
        """Give its camera a zone, in place of one with that name. The result is all its zones."""
        library.zones.add(valid_text(body.name), body.points, camera_name(entry_of(id)))
        return zones(id)

    @router.delete("/zones")
    def remove_zone(id: str, name: str) -> Response:
        """The result is the zones that its camera still has."""
        (own,) = named(for_camera(library.zones, entry_of(id).recording), name)
        library.zones.remove(own.name, own.camera)
        return zones(id)

    @router.get("/talk")
    async def what_is_said(id: str, transcribe: bool = False) -> Response:
        """Updates, whose result has its `lines` and `chapters`."""
        item, queue = served(catalogue, id), transcripts if transcribe else talks
        return streamed(
            queue.submit(lambda job: talk(item, library, transcribe, options, job.progress))
        )

    @router.get("/clip")
    async def clip(id: str, request: Request, start_s: Seconds, end_s: Seconds) -> Response:
        """An MP4 that shows the camera and clock time. It goes on into the camera's other files."""
        if not 0 < end_s - start_s <= media.MAX_CLIP_S:
            raise OptionError(f"A clip ends after it starts, and within {media.MAX_CLIP_S:.0f} s.")
        item = served(catalogue, id)
        own = cameras.roster.recordings.get(item.path)
        clock = own and own.time_at(start_s)
        name = f"{own.camera}_{clock:%Y-%m-%d_%H-%M-%S}" if own and clock else None
        name = re.sub(
            r"[^\w.-]+",
            "-",
            name or f"{valid_text(item.path.stem)}_{format_time(max(start_s, 0), 0)}",
        )
        job = clips.submit(lambda _: media.clip(stretches(item, own, Interval(start_s, end_s))))
        headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}.mp4"}
        return Response(await outcome(job, request), headers=headers, media_type="video/mp4")

    def stretches(
        item: ServedVideo, own: Recording | None, wanted: Interval
    ) -> list[tuple[ServedVideo, Recording | None, Interval]]:
        if own is None or own.is_timed_by_metadata:
            return [(item, own, Interval(max(wanted.start_s, 0), wanted.end_s))]
        reached_s, end_s = (own.origin_s + each for each in wanted)
        found: list[tuple[ServedVideo, Recording | None, Interval]] = []
        for each in cameras.footage(own.camera, Interval(reached_s, end_s)):
            part, file = (
                Interval(each.start_s, each.end_s).within(Interval(reached_s, end_s)),
                served(catalogue, each.id),
            )
            if part.end_s - part.start_s >= _LEAST_PART_S:
                inside = Interval(*(round(max(time_s - each.origin_s, 0), 3) for time_s in part))
                found.append((file, cameras.roster.recordings[file.path], inside))
                reached_s = part.end_s
        if not found:
            raise OptionError("Nothing was recorded then.")
        return found

    return router
