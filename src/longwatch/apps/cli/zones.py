"""`longwatch zone add`, `list` and `remove`."""

from typing import Annotated

import typer

import longwatch
from longwatch.apps.cli.library import LibraryFile
from longwatch.apps.cli.options import JsonFlag, argument, value
from longwatch.apps.cli.output import print_json, show, warn

Name = Annotated[str, argument("NAME", "What questions and alerts call it, such as door.")]
Camera = Annotated[str | None, value("NAME", "Its camera, if the library has several.")]

app = typer.Typer(no_args_is_help=True, help="Name places in a camera's picture.")


@app.command(
    epilog='For example:\n\nlongwatch zone add door "0,0.5 0.4,0.5 0.4,1 0,1" --library a.db'
)
def add(
    name: Name,
    points: Annotated[list[str], argument("X,Y", "Its corners, in fractions of the picture.")],
    library: LibraryFile,
    camera: Camera = None,
    json: JsonFlag = False,
) -> None:
    """Add a zone, or draw one anew. Draw it on the ground, where people stand."""
    opened = longwatch.Library(library)
    zone = opened.zones.add(name, " ".join(points), camera)
    if all(each.camera != zone.camera for each in opened.videos()):
        warn([f"The library has no video of {zone.camera} yet."])
    _print([zone], json)


@app.command("list")
def list_zones(library: LibraryFile, json: JsonFlag = False) -> None:
    """List a library's zones."""
    (opened := longwatch.Library(library)).videos()  # a mistyped path is an error
    _print([*opened.zones], json)


@app.command()
def remove(name: Name, library: LibraryFile, camera: Camera = None, json: JsonFlag = False) -> None:
    """Remove a zone, and print it so that it can be added again."""
    _print([longwatch.Library(library).zones.remove(name, camera)], json)


def _print(zones: "list[longwatch.Zone]", json: bool) -> None:
    if json:
        return print_json({"zones": zones})
    for zone in zones:
        show(f"{zone.camera}  {zone.name}  {' '.join(f'{x:g},{y:g}' for x, y in zone.points)}")
    if not zones:
        show("There are no zones.")
