"""`serve_mcp`: tools for an agent, over standard input and output, within the user's folders."""

import functools
import json
import os
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import asynccontextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, TypeVar, Unpack

import anyio
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from longwatch.asking import searching
from longwatch.asking.conversation_cache import ConversationCache
from longwatch.asking.planning.by_model import PLAN_FORMAT, read_plan
from longwatch.common.files import AnyPath, Paths, as_list
from longwatch.common.progress import Progress
from longwatch.common.results import as_json
from longwatch.common.times import format_time
from longwatch.errors import LongwatchError, OptionError
from longwatch.library import Library
from longwatch.options import AnswerKeywords, EmbeddingKeywords, only
from longwatch.outputs import tracks
from longwatch.outputs.frames.stills import stills
from longwatch.outputs.frames.timeline import timeline
from longwatch.video import Video
from longwatch.video.folders import Walk
from longwatch.video.jpeg import jpeg_within

T = TypeVar("T")

_MOST_LISTED, _MOST_TRACKS, _MOST_CALLS = 1000, 200, 8
# Clients refuse a result of over 1 MB, and base64 adds a third to the pictures.
_MOST_PICTURE_BYTES, _MOST_RESULT_BYTES = 680_000, 1_000_000
_INSTRUCTIONS = (
    "Look into long videos cheaply. `sample` returns only the frames where something happens, so "
    "start with it, `search` or `track`, then sample again between `start` and `end` for detail. "
    "Times are seconds. The first call on a video reads all of it, at about a minute for each "
    "half hour. If it times out, the reading goes on: make the same call again."
)

VideoPath = Annotated[str, Field(description="A path from list_videos.", max_length=4096)]
ClockTime = Annotated[str | None, Field(description="ISO 8601, or words: yesterday 22:00.")]
Time = Annotated[float | str | None, Field(description="Seconds, or 1:02:03.5.")]


class Folders:
    """The folders that an agent may read. Links are followed first, so that none leads out."""

    def __init__(self, folders: Sequence[AnyPath]) -> None:
        self._roots = [Path(folder).expanduser().resolve() for folder in folders]
        if not self._roots or not all(root.is_dir() for root in self._roots):
            raise OptionError("Name one or more folders that exist. An agent sees only those.")

    def holds(self, path: Path) -> bool:
        return any(Path(os.path.realpath(path)).is_relative_to(root) for root in self._roots)

    def video(self, name: str) -> Path:
        tried = [root / name for root in self._roots if "\0" not in name]
        if found := [path for path in tried if self.holds(path) and os.path.isfile(path)]:  # noqa: PTH113
            return found[0]
        raise OptionError(f"There is no {name!r} in the allowed folders. Call list_videos.")

    def videos(self, exclude: Sequence[str] | None = None) -> list[Path]:
        def refuse(error: OSError) -> None:
            raise error

        found = (video for root in self._roots for video in Walk(refuse, exclude).videos(root))
        return list(dict.fromkeys(filter(self.holds, found)))


def serve_mcp(
    folders: Paths, *, library: AnyPath | None = None, **options: Unpack[AnswerKeywords]
) -> None:
    """Serve until the client hangs up. `options` are those of `ask` that choose the models."""
    create_server(Folders(as_list(folders)), library, options).run()


def create_server(folders: Folders, library: AnyPath | None, options: AnswerKeywords) -> MCPServer:
    conversations, run = ConversationCache(options), _Runner()

    @asynccontextmanager
    async def until_the_client_leaves(_: MCPServer) -> AsyncIterator[None]:
        try:
            yield
        finally:
            run.stop()

    server = MCPServer(
        "longwatch",
        instructions=_INSTRUCTIONS,
        version=version("longwatch"),
        log_level="WARNING",
        lifespan=until_the_client_leaves,
    )
    tool = server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))
    embedding = only(EmbeddingKeywords, options)
    opened = None if library is None else Library(library, **embedding)

    def indexed(video: str | None) -> list[Path]:
        """The library's videos within the folders: all of them, or the one named if it is there."""
        known = [e.video for e in opened.videos() if folders.holds(e.video)] if opened else []
        if video is not None:
            return [each for each in known if each.resolve() == folders.video(video).resolve()]
        if not known:
            raise OptionError("No library holds videos from these folders. Give a video.")
        return known

    if opened:
        opened.videos()  # a library that cannot be read fails now

    @tool
    async def list_videos(containing: str = "") -> dict[str, Any]:
        """The videos that the other tools can read; or those with `containing` in their path."""
        every = await anyio.to_thread.run_sync(_listed, folders, options.get("exclude"))
        found = [str(path) for path in every if containing.casefold() in str(path).casefold()]
        shown = _fitted({"videos": found[:_MOST_LISTED]})
        return shown | {"left_out": len(found) - len(shown["videos"])}

    @tool
    async def sample(
        context: Context,
        video: VideoPath,
        max_frames: Annotated[int, Field(ge=1, le=64)] = 12,
        side: Annotated[int, Field(ge=64, le=1280, description="The longer, in pixels.")] = 512,
        start: Time = None,
        end: Time = None,
    ) -> Any:
        """See a video: up to `max_frames` pictures of what happens, each with its time.

        Many pictures come smaller than `side`, so that they fit in one result.
        """

        def work(progress: Progress) -> list[str | Image]:
            path = folders.video(video)
            result = timeline(path, progress=progress, max_frames=max_frames, start=start, end=end)
            about = {"start_s": result.start_s, "end_s": result.end_s, "bursts": len(result.bursts)}
            parts: list[str | Image] = [json.dumps(about | {"warnings": result.warnings})]
            images = stills(Video(path), [frame.time_s for frame in result.frames], side, progress)
            most_bytes = _MOST_PICTURE_BYTES // max(len(result.frames), 1)
            for frame, image in zip(result.frames, images, strict=True):
                facts = {"time": format_time(frame.time_s, 2), **as_json(frame)}
                del facts["path"]
                parts += [
                    json.dumps(facts),
                    Image(data=jpeg_within(image, most_bytes), format="jpeg"),
                ]
            return parts

        return await run(context, work, video, start, end)

    @tool
    async def search(
        context: Context,
        query: str,
        video: VideoPath | None = None,
        top: Annotated[int, Field(ge=1, le=100)] = 10,
    ) -> dict[str, Any]:
        """Find moments by what is seen or said, in one video or, without one, in the library."""

        def work(progress: Progress) -> object:
            if opened and (videos := indexed(video)):
                return searching.search(opened, query, top=top, videos=videos, progress=progress)
            path = _one(folders, video)
            return searching.search(path, query, top=top, progress=progress, **embedding)

        return _fitted(as_json(await run(context, work, video, None, None)))

    @tool
    async def track(
        context: Context,
        video: VideoPath | None = None,
        what: Annotated[str | None, Field(description="Only these, such as: a red car.")] = None,
        line: Annotated[str | None, Field(description="x0,y0,x1,y1, to count crossings.")] = None,
        start: Time = None,
        end: Time = None,
        since: ClockTime = None,
        until: ClockTime = None,
        camera: str | None = None,
    ) -> dict[str, Any]:
        """List who and what passed, in one video or, without one, the library."""

        def work(progress: Progress) -> dict[str, Any]:
            follow = functools.partial(tracks.track, what=what, line=line, start=start, end=end)
            follow = functools.partial(follow, since=since, until=until, camera=camera)
            if opened and (videos := indexed(video)):
                result = follow(opened, videos=videos, progress=progress)
            else:
                result = follow(_one(folders, video), progress=progress, **embedding)
            shown = _fitted(as_json(replace(result, tracks=result.tracks[:_MOST_TRACKS])))
            return shown | {"left_out": len(result.tracks) - len(shown["tracks"])}

        return await run(context, work, video, start, end)

    @tool
    async def order(context: Context, video: VideoPath, events: list[str]) -> dict[str, Any]:
        """Find each described event, earliest first. `time_s` is null for one that is not found."""

        def work(progress: Progress) -> object:
            if opened and (videos := indexed(video)):
                return opened.order(videos[0], events)
            return searching.order(folders.video(video), events, progress=progress, **embedding)

        return as_json(await run(context, work, video, None, None))

    @tool
    async def ask(
        context: Context,
        question: str,
        video: VideoPath | None = None,
        plan: Annotated[dict[str, Any] | None, Field(description=PLAN_FORMAT)] = None,
    ) -> dict[str, Any]:
        """Have a vision-language model answer about one video or, without one, the library.

        Give a `question` in words, and a `plan` too if you would rather not leave that to a tagger.
        """

        def work(progress: Progress) -> object:
            asked = question if plan is None else read_plan(json.dumps(plan), question)
            if opened and (videos := indexed(video)):
                return conversations.ask(opened, asked, videos, progress)
            return conversations.ask(_one(folders, video), asked, progress=progress)

        return _fitted(as_json(await run(context, work, video, None, None)))

    return server


def _listed(folders: Folders, exclude: Sequence[str] | None) -> list[Path]:
    try:
        return folders.videos(exclude)
    except OSError as error:
        raise ToolError(str(error)) from error


def _fitted(result: dict[str, Any]) -> dict[str, Any]:
    """Its longest lists are cut short. It is sent twice: as data, and as indented text."""
    counts = {name: len(each) for name, each in result.items() if isinstance(each, list)}
    while 2 * len(json.dumps(json.dumps(result, indent=2))) > _MOST_RESULT_BYTES:
        name = max(counts, key=lambda each: len(json.dumps(result[each])))
        if not result[name]:
            break
        result[name] = result[name][: len(result[name]) * 3 // 4]
    if cut := [name for name, count in counts.items() if len(result[name]) < count]:
        shown = " and ".join(f"{len(result[name])} of {counts[name]} {name}" for name in cut)
        result["warnings"] = [*result.get("warnings", []), f"Only the first {shown} fit."]
    return result


def _one(folders: Folders, video: str | None) -> Path:
    if video is None:
        raise OptionError("This server has no library, so give a video.")
    return folders.video(video)


class _Runner:
    """One call at a time, on a thread, so that the server can report progress.

    Clients give up after a minute, and reading a long video takes more. So the work of a cancelled
    call goes on into the cache, for the retry to find, until a call about other footage comes.
    """

    def __init__(self) -> None:
        self._turn, self._calls = threading.Lock(), 0
        self._latest: object = None  # the footage of the latest call

    async def __call__(
        self, context: Context, work: Callable[[Progress], T], *footage: object
    ) -> T:
        if self._calls >= _MOST_CALLS:
            raise ToolError(f"{_MOST_CALLS} calls are waiting already. Let them finish first.")
        self._latest, reports, is_wanted = footage, 0, True
        loop = anyio.lowlevel.current_token()

        def progress(stage: str, done: float, total: float | None) -> None:
            nonlocal reports
            if not is_wanted and self._latest != footage:
                raise CancelledError
            reports += 1  # the protocol's progress must always rise, and each stage starts at 0
            message = f"{stage}: {done / total:.0%}" if total else stage
            if is_wanted:
                anyio.from_thread.run(context.report_progress, reports, None, message, token=loop)

        def in_turn() -> T:
            with self._turn:
                if not is_wanted:  # it never began
                    raise CancelledError
                return work(progress)

        self._calls += 1
        try:
            return await anyio.to_thread.run_sync(in_turn, abandon_on_cancel=True)
        except (LongwatchError, OSError) as error:
            raise ToolError(str(error)) from error
        finally:
            self._calls, is_wanted = self._calls - 1, False

    def stop(self) -> None:
        """Let no cancelled work go on."""
        self._latest = None
