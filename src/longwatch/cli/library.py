"""`longwatch index`, `list` and `remove`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import typer

import longwatch
from longwatch.cli import shared
from longwatch.cli.options import JsonFlag, argument, option, switch, value, with_options
from longwatch.cli.output import counted, fail, print_json, progress, show, warn
from longwatch.times import format_time

if TYPE_CHECKING:
    from longwatch.library.ingest.options import IndexKeywords

LibraryOption = Annotated[Path, value("FILE", "The library's file.")]
_TRACKS = switch("tracks", "Tracks", "Follow things, and embed a crop of each.")
_CLUSTER = (
    option("ray", str, "Cluster", "Read the videos on this Ray cluster.", "ADDRESS"),
    option("workers", int, "Cluster", "How many: one a GPU, or one for four cores.", "N"),
)


@with_options(
    *shared.PICTURES, _TRACKS, *shared.LABELS, *shared.SPEECH, *_CLUSTER, *shared.SAMPLING
)
def index(
    paths: Annotated[list[Path], argument("PATH", "Videos and folders.")],
    library: LibraryOption,
    prune: Annotated[bool, typer.Option("--prune", help="Forget videos that are gone.")] = False,
    json: JsonFlag = False,
    *,
    embedding_model: str | None = None,
    device: str | None = None,
    **options: "Unpack[IndexKeywords]",
) -> None:
    """Add videos to a library, and bring it up to date with their folders."""
    opened = longwatch.Library(library, embedding_model=embedding_model, device=device)
    report = opened.index(paths, prune=prune, progress=progress, **options)
    warn(report.warnings)
    for failure in report.failed:
        fail(failure.error)
    if json:
        print_json(report)
    else:
        for move in report.moved:
            show(f"Moved    {move.was} to {move.video}")
        for video in report.removed:
            show(f"Removed  {video}, which is gone")
        show(
            f"Indexed {counted(len(report.indexed), 'video')}; {len(report.skipped):,} unchanged, "
            f"{len(report.offline):,} offline, {len(report.failed):,} failed."
        )
    if report.failed and not (report.indexed or report.skipped or report.moved):
        raise typer.Exit(2)


def list_videos(library: LibraryOption, json: JsonFlag = False) -> None:
    """List the videos in a library."""
    entries = longwatch.Library(library).videos()
    if json:
        return print_json({"videos": entries})
    show(f"{'length':>9} {'frames':>7} {'tracks':>7} {'speech':>7}  video", style="bold")
    for each in entries:
        state = " (offline)" if each.offline else " (changed)" if each.changed else ""
        tracks = "-" if each.tracks is None else f"{each.tracks:,}"
        length = format_time(each.duration_s, 0)
        show(f"{length:>9} {each.frames:7,} {tracks:>7} {each.lines:7,}  {each.video}{state}")
        for warning in each.warnings:
            show(f"{'':35}{warning}", style="yellow")


def remove(
    videos: Annotated[list[str], argument("VIDEO", "Paths, folders, names or patterns.")],
    library: LibraryOption,
    json: JsonFlag = False,
) -> None:
    """Take videos out of a library. Their files are not touched."""
    removed = longwatch.Library(library).remove(videos)
    if json:
        return print_json({"removed": removed})
    for video in removed:
        show(f"Removed  {video}")
