"""`longwatch search` and `longwatch order`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import longwatch
from longwatch.cli.options import (
    HEARING,
    SAMPLING,
    SEEING,
    DeviceOption,
    JsonFlag,
    LibraryFlag,
    VideoArgument,
    option,
    with_options,
)
from longwatch.cli.output import ProgressBar, print_json, short_path, show, warn
from longwatch.errors import OptionError
from longwatch.times import format_time

if TYPE_CHECKING:
    from longwatch.library import Hit

_SEARCH = (
    option("image", Path, "Search", "Search by this picture instead of text.", "FILE"),
    option("top", int, "Search", "How many hits: 10.", "N"),
    option("source", str, "Search", "Search only one of them.", "picture|speech"),
    option("clips", Path, "Search", "Cut the good hits out to this folder.", "DIR"),
)


@with_options(*_SEARCH, *SEEING, *HEARING, *SAMPLING)
def search(
    query: Annotated[
        str | None, typer.Argument(metavar="QUERY", help="What is seen or said.")
    ] = None,
    library: LibraryFlag = None,
    videos: Annotated[
        list[str] | None,
        typer.Option("--video", metavar="VIDEO", help="Only this video; or folder or pattern."),
    ] = None,
    device: DeviceOption = None,
    json: JsonFlag = False,
    **options: Any,
) -> None:
    """Find moments by what is seen or said, in a library or in one video."""
    with ProgressBar() as progress:
        if library is not None:
            model = options.pop("embedding_model", None)
            opened = longwatch.Library(library, embedding_model=model, device=device)
            result = opened.search(query, videos=videos or [], progress=progress, **options)
        elif videos and len(videos) == 1:
            result = longwatch.search(videos[0], query, device=device, progress=progress, **options)
        else:
            raise OptionError("Say where to search: --library FILE, or one --video VIDEO.")
    if json:
        warn(result.warnings)
        return print_json(result)
    if not result.matched:
        show(result.warnings[0])
    for hit in result.hits:
        style = None if hit.score >= longwatch.library.GOOD else "dim"
        show(f"{hit.score:.2f}  {short_path(hit.video)}  {_describe(hit)}", style=style)
        if hit.clip:
            show(f"      cut to {hit.clip}", style="dim")
    warn(result.warnings[not result.matched :])


@with_options(*SEEING, *HEARING, *SAMPLING)
def order(
    video: VideoArgument,
    events: Annotated[list[str], typer.Argument(metavar="EVENT...", help="Each, described.")],
    library: LibraryFlag = None,
    device: DeviceOption = None,
    json: JsonFlag = False,
    **options: Any,
) -> None:
    """Find each described event in a video, and put them in order."""
    with ProgressBar() as progress:
        if library is None:
            result = longwatch.order(video, events, device=device, progress=progress, **options)
        else:
            from longwatch.library.queries import refuse_with_library

            model = options.pop("embedding_model", None)
            refuse_with_library(options)
            progress("Searching", 0, None)
            opened = longwatch.Library(library, embedding_model=model, device=device)
            result = opened.order(video, events)
    warn(result.warnings)
    if json:
        return print_json(result)
    for event in result.events:
        when = "not found" if event.time_s is None else format_time(event.time_s)
        show(f"{when:>9}  {event.text}")
        if event.evidence:
            show(f"{'':11}score {event.score:.2f}, {_describe(event.evidence)}", style="dim")


def _describe(hit: "Hit") -> str:
    best = f", best at {format_time(hit.time_s)}" * (hit.time_s != hit.start_s)
    where = f" in {','.join(f'{edge:.2f}' for edge in hit.box)}" if hit.box else ""
    said = f': "{hit.text}"' if hit.text else ""
    times = f"{format_time(hit.start_s)} to {format_time(hit.end_s)}{best}"
    return f"{times}  {hit.source}{where}{said}"
