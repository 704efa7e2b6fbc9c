"""`longwatch serve` and `longwatch mcp`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

import longwatch
from longwatch.cli.options import HEARING, MODEL, DeviceOption, JsonFlag, option, with_options
from longwatch.cli.output import print_json

LibraryOption = Annotated[Path | None, typer.Option(metavar="FILE", help="A library to search.")]
_ADDRESS = (
    option("host", str, "Address", "127.0.0.1. Any other needs a token.", "HOST"),
    option("port", int, "Address", "8765. 0 takes any that is free.", "N"),
    option("token", str, "Address", "Or LONGWATCH_TOKEN. Made up, if one is needed.", "TOKEN"),
)


@with_options(*_ADDRESS, *MODEL, *HEARING)
def serve(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Videos and folders.", readable=False),
    ] = None,
    library: LibraryOption = None,
    device: DeviceOption = None,
    json: JsonFlag = False,
    **options: Any,
) -> None:
    """Browse, search and question videos in a web page on this machine."""

    def announce(url: str) -> None:
        print_json({"url": url}) if json else print(f"Open {url} (Ctrl-C stops it)", flush=True)

    with suppress(KeyboardInterrupt):
        longwatch.serve(paths or [], library=library, device=device, on_ready=announce, **options)


@with_options(*MODEL)
def mcp(
    folders: Annotated[
        list[Path], typer.Argument(metavar="FOLDER...", help="All that an agent may read.")
    ],
    library: LibraryOption = None,
    device: DeviceOption = None,
    json: Annotated[bool, typer.Option("--json", hidden=True)] = False,
    **options: Any,
) -> None:
    """Give an agent tools to sample, search, order and ask, as an MCP server on stdio."""
    longwatch.serve_mcp(folders, library=library, device=device, **options)
