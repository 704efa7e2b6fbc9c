"""`longwatch watch`."""

import signal
import threading
from pathlib import Path
from typing import Annotated, Any

import typer

import longwatch
from longwatch.cli.options import SAMPLING, DeviceOption, option, with_options
from longwatch.cli.output import print_json, warn

_WATCHING = (
    option("clips", Path, "Keeping", "Save each event here, as a clip.", "DIR"),
    option("name", str, "Keeping", "Start the clips' names with this.", "NAME"),
    option("embedding_model", str, "Keeping", "The CLIP-like model, for a new library.", "NAME"),
    option("duration", str, "Reading", "Stop after this long: seconds, or 8h.", "TIME"),
    *(each for each in SAMPLING if each.name in ("sensitivity", "regions", "ignore", "source_fps")),
)


@with_options(*_WATCHING)
def watch(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="An rtsp:// or http:// address, or - for stdin.")
    ],
    library: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Add each event to this library.")
    ] = None,
    device: DeviceOption = None,
    json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
    **options: Any,
) -> None:
    """Print a live stream's events as they end, one line of JSON each."""
    model, stop = options.pop("embedding_model", None), threading.Event()
    opened = library and longwatch.Library(library, embedding_model=model, device=device)

    def finish(number: int, frame: object) -> None:
        """The event under way is still reported and stored. A second signal ends it outright."""
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, finish)
    for notice in longwatch.watch(source, library=opened, stop=stop, **options):
        print_json(notice)
        warn([notice.message] if notice.message and notice.type != "gap" else [])
