"""`longwatch watch`."""

import signal
import threading
from pathlib import Path
from typing import Annotated, TypedDict, Unpack

import typer

import longwatch
from longwatch.cli import shared
from longwatch.cli.options import argument, option, switch, value, with_options
from longwatch.cli.output import print_json, warn

_WATCHING = (
    option("clips", Path, "Keeping", "Save each event here, as a clip.", "DIR"),
    option("name", str, "Keeping", "Start the clips' names with this.", "NAME"),
    option("embedding_model", str, "Keeping", "The CLIP-like model, for a new library.", "NAME"),
    switch("tracks", "Reading", "Also report each thing that passed, once it has left."),
    option("duration", str, "Reading", "Stop after this long: seconds, or 8h.", "TIME"),
    *(each for each in shared.READING if each.name == "source_fps"),
    *shared.ADAPTIVE,
)


class _WatchKeywords(TypedDict, total=False):
    clips: Path
    name: str
    duration: str
    tracks: bool
    sensitivity: float
    regions: list[str]
    ignore: list[str]
    source_fps: float


@with_options(*_WATCHING, shared.DEVICE)
def watch(
    source: Annotated[str, argument("SOURCE", "An rtsp:// or http:// address, or - for stdin.")],
    library: Annotated[Path | None, value("FILE", "Add each event to this library.")] = None,
    json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
    *,
    embedding_model: str | None = None,
    device: str | None = None,
    **options: Unpack[_WatchKeywords],
) -> None:
    """Print a live stream's events and tracks as they end, one line of JSON each."""
    opened, stop = (
        library and longwatch.Library(library, embedding_model=embedding_model, device=device),
        threading.Event(),
    )

    def finish(number: int, frame: object) -> None:
        """The event under way is still reported and stored. A second signal ends it outright."""
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, finish)
    for notice in longwatch.watch(source, library=opened, stop=stop, **options):
        print_json(notice)
        warn([notice.message] if notice.message and notice.type != "gap" else [])
