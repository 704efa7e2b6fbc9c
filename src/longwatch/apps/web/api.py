"""The routes of the list and of one video. Each docstring is an entry in /api/openapi.json."""

import zlib
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import FileResponse, Response

from longwatch.apps.web import media
from longwatch.apps.web.cameras import Cameras
from longwatch.apps.web.catalogue import Catalogue, ServedVideo
from longwatch.apps.web.contents import contents
from longwatch.apps.web.job_queues import Job, JobQueue, PastTheEndError
from longwatch.apps.web.responses import as_response, outcome, streamed
from longwatch.common.results import as_json
from longwatch.errors import OptionError
from longwatch.library import Library
from longwatch.outputs.frames.timeline import timeline
from longwatch.sampling.regions import parse_box

Time = Annotated[float, Query(ge=0, le=1e9, description="Seconds, as a player shows them.")]
_FRESH = {"Cache-Control": "private, no-cache"}  # a file may be deleted or replaced at any time
_HEAD = 1024, 4096  # where, and how many bytes, tell a file that has grown from another


def video_routes(
    catalogue: Catalogue, library: Library, cameras: Cameras, device: str | None
) -> APIRouter:
    router = APIRouter(prefix="/api/videos")
    scans, previews = JobQueue("scans", room=4), JobQueue("previews", room=4)
    pictures = JobQueue("pictures", room=256, width=2)
    labellings = JobQueue("labellings", room=4)

    @router.get("")
    def videos(q: str = "", limit: Annotated[int | None, Query(ge=1)] = None) -> Response:
        """The videos with `q` in their folder or name, and the `changes`: those that have gone.

        With `limit`, a large collection's list may be a few seconds old.
        """
        catalogue.refresh(if_due=limit is not None)
        every, wanted = list(catalogue.items.values()), q.casefold()
        found = [v for v in every if not q or wanted in f"{v.folder}/{v.path.name}".casefold()]
        return as_response(
            {
                "videos": catalogue.listed(found[:limit]),
                "matching": len(found),
                "total": len(every),
                "indexed": sum(each.entry is not None for each in every),
                "can_index": bool(catalogue.paths),
                "index_is_kept": library.path is not None,
                "has_days": bool(cameras.roster.cameras),
                "opens_on_day": cameras.roster.is_a_recorders,
                "zone": cameras.roster.zone_name,
                "revision": catalogue.revision,
                "changes": list(catalogue.changes),
                "warnings": catalogue.warnings,
            }
        )

    @router.get("/{id}/about")
    def about(id: str) -> Response:
        """Its entry in the list, with its `camera`, the clock time of its first frame, and that
        camera's `previous` and `next` files.
        """
        item = served(catalogue, id)
        own, (previous, following) = (
            cameras.roster.recordings.get(item.path),
            cameras.neighbours(item.path),
        )
        clock = {"camera": own and own.camera, "start": own and own.start}
        size, modified_ns = item.stamp or (None, None)
        file = {"modified_ns": modified_ns, "size": size, "head": _head_of(item.path)}
        more = {"previous": previous, "next": following, "is_whole": "end" not in item.sampling}
        return as_response(as_json(catalogue.listed([item])[0]) | clock | file | more)

    @router.get("/{id}", response_model=media.Playback)
    def playback(id: str) -> Response:
        """How to play it: from `file` if it has a `media_type`, and otherwise from `preview`."""
        return as_response(media.playback(media.File.of(served(catalogue, id))))

    @router.get("/{id}/file")
    def file(id: str) -> Response:
        """The video itself. It takes range requests."""
        own = media.File.of(served(catalogue, id))
        kind = media.playback(own).media_type  # which also refuses whatever is not a video
        return FileResponse(own.path, headers=_FRESH, media_type=kind or "application/octet-stream")

    @router.get("/{id}/preview")
    async def preview(id: str, request: Request, start_s: Time = 0) -> Response:
        """A few seconds from `start_s`, as H.264 in MP4. Past its true end, the status is 416."""
        item = served(catalogue, id)

        def work(job: Job) -> bytes:
            try:
                return media.preview(media.File.of(item), start_s)
            except OptionError as error:  # its header overstates its length
                raise PastTheEndError("The video ends before that.") from error

        job = previews.submit(work)
        return Response(await outcome(job, request), headers=_FRESH, media_type="video/mp4")

    @router.get("/{id}/frame")
    async def frame(
        id: str,
        request: Request,
        time_s: Time = 0,
        side: Annotated[int, Query(ge=16, le=1280)] = 320,
    ) -> Response:
        """A JPEG of the frame on screen at `time_s`, at most `side` pixels long."""
        item = served(catalogue, id)
        job = pictures.submit(lambda _: media.frame(media.File.of(item), time_s, side))
        return Response(await outcome(job, request), headers=_FRESH, media_type="image/jpeg")

    @router.get("/{id}/thumbnail")
    def thumbnail(id: str, time_s: Time = 0) -> Response:
        """The library's JPEG of the key frame that stands at `time_s`. It needs no video file."""
        jpeg = library.thumbnail(served(catalogue, id).path, time_s)
        return Response(jpeg, headers=_FRESH, media_type="image/jpeg")

    @router.get("/{id}/crop")
    async def crop(id: str, request: Request, time_s: Time, box: str) -> Response:
        """A JPEG of the box x0,y0,x1,y1. An indexed track's best view needs no video file."""
        item, edges = served(catalogue, id), parse_box(box)

        def work(job: Job) -> bytes:
            for track in library.tracks([item.path]) if item.indexed else ():
                if (track.best_s, track.box) == (time_s, edges):
                    return library.track_thumbnail(track)
            return media.crop(media.File.of(item), time_s, edges)

        jpeg = await outcome(pictures.submit(work), request)
        return Response(jpeg, headers=_FRESH, media_type="image/jpeg")

    @router.get("/{id}/contents")
    async def what_it_holds(id: str, labels: bool = True) -> Response:
        """Updates, whose result has its `slides` if it is a lecture, or else its `tracks`."""
        item = served(catalogue, id)
        queue = labellings if labels and not item.indexed else scans
        return streamed(
            queue.submit(lambda job: contents(item, library, labels, device, job.progress))
        )

    @router.get("/{id}/timeline")
    async def overview(id: str) -> Response:
        """A stream of updates, whose result is that of `longwatch.timeline`."""
        item = served(catalogue, id)
        return streamed(
            scans.submit(lambda job: timeline(item.path, progress=job.progress, **item.sampling))
        )

    return router


def served(catalogue: Catalogue, id: str) -> ServedVideo:
    if (item := catalogue.get(id)) is None:
        raise HTTPException(404, "There is no such video here.")
    return item


def _head_of(path: Path) -> int | None:
    with suppress(OSError), path.open("rb") as file:
        file.seek(_HEAD[0])
        return zlib.crc32(file.read(_HEAD[1]))
    return None
