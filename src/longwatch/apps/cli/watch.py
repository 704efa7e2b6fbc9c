"""`longwatch watch`."""

import signal
import threading
from pathlib import Path
from typing import Annotated, Unpack

import typer

import longwatch
from longwatch.apps.cli.options import argument, value, with_options
from longwatch.apps.cli.output import note, print_json, warn
from longwatch.options import EmbeddingKeywords, WatchKeywords


@with_options(WatchKeywords, EmbeddingKeywords)
def watch(
    source: Annotated[str, argument("SOURCE", "An address, - for stdin, or cameras.toml.")],
    library: Annotated[Path | None, value("FILE", "Add each event to this library.")] = None,
    json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
    *,
    embedding_model: str | None = None,
    device: str | None = None,
    **options: Unpack[WatchKeywords],
) -> None:
    """Print a live stream's events, tracks and alerts, one line of JSON each."""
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
        print_message(notice)


def print_message(notice: "longwatch.Notice") -> None:
    camera = f"{notice.camera}: " if notice.camera else ""
    if notice.message and notice.type == "rule":
        note(camera + notice.message)
    elif notice.message and notice.type != "gap":
        warn([camera + notice.message])
