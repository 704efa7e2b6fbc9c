"""The routes that search and answer. Each docstring is an entry in /api/openapi.json."""

import io
from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.responses import Response
from PIL import Image
from pydantic import BaseModel, Field

from longwatch.apps.web import media
from longwatch.apps.web.api import Time, served
from longwatch.apps.web.catalogue import Catalogue
from longwatch.apps.web.contents import shown_lectures
from longwatch.apps.web.job_queues import Job, JobQueue
from longwatch.apps.web.responses import as_response, outcome, streamed
from longwatch.asking.conversation_cache import ConversationCache
from longwatch.asking.pipeline import checked_question
from longwatch.asking.searching import search as find
from longwatch.common.progress import silent
from longwatch.errors import OptionError
from longwatch.library import Hits, Library
from longwatch.library.search.options import MAX_TOP, checked_text
from longwatch.llm import Turn
from longwatch.outputs.tracks.listing import Listing
from longwatch.sampling.regions import parse_box

Top = Annotated[int, Query(ge=1, le=MAX_TOP)]
_MOST_TURNS = 20


class EarlierTurn(BaseModel):
    question: str
    answer: str


class Asking(BaseModel):
    question: str
    video: str | None = None
    history: list[EarlierTurn] = Field([], max_length=_MOST_TURNS)


def model_routes(
    catalogue: Catalogue, library: Library, conversations: ConversationCache
) -> APIRouter:
    router = APIRouter(prefix="/api")
    searches, questions = JobQueue("searches", room=8), JobQueue("questions", room=3)

    def indexed() -> Library:
        if library.is_empty():
            raise OptionError("Nothing is indexed yet. Index the videos first.")
        return library

    @router.get("/search", response_model=Hits)
    async def search(
        request: Request,
        q: str,
        top: Top = 24,
        video: str | None = None,
    ) -> Response:
        """Moments by what is seen or said, best first, in the library or in one `video` of it."""
        text, only = checked_text(q), [served(catalogue, video).path] if video else []

        def work(job: Job) -> Hits:
            found = find(indexed(), text, top=top, videos=only)
            if not (unread := shown_lectures(catalogue.items.values())):
                return found
            warning = (
                f"The slides of {unread[0].name} were not searched, since the index lacks their "
                "text. Update the index here, or run `longwatch index --read-text`."
            )
            return replace(found, warnings=[*found.warnings, warning])

        return as_response(await outcome(searches.submit(work), request))

    @router.get("/videos/{id}/like")
    async def like(
        id: str, request: Request, time_s: Time, box: str = "0,0,1,1", top: Top = 24
    ) -> Response:
        """The `tracks` most like the one whose best view that is; or else `hits` for the crop."""
        item, edges = served(catalogue, id), parse_box(box)

        def work(job: Job) -> dict[str, Any]:
            listing = Listing(indexed(), {}, silent)
            for track in (every := listing.tracks()):
                if (track.video, track.best_s, track.box) == (item.path, time_s, edges):
                    alike = listing.like(every, track.id)[:top]
                    return {"tracks": alike, "hits": [], "warnings": listing.warnings}
            picture = Image.open(io.BytesIO(media.crop(media.File.of(item), time_s, edges)))
            found = library.search(image=picture, top=top)
            return {"tracks": [], "hits": found.hits, "warnings": found.warnings}

        return as_response(await outcome(searches.submit(work), request))

    @router.post("/ask")
    async def ask(body: Asking) -> Response:
        """A stream of updates, with the answer's text as it comes. Without `video`, it asks all."""
        checked_question(body.question)
        item = served(catalogue, body.video) if body.video else None

        def work(job: Job) -> Any:
            subject = item.path if item and not item.indexed else indexed()
            only = [item.path] if item and item.indexed else []
            history = [Turn(each.question, each.answer) for each in body.history]
            return conversations.ask(subject, body.question, only, job.progress, job.text, history)

        return streamed(questions.submit(work))

    return router
