"""`longwatch index`, `list` and `remove`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Unpack

import typer

import longwatch
from longwatch.apps.cli.options import JsonFlag, argument, value, with_options
from longwatch.apps.cli.output import counted, fail, print_json, progress, show, warn
from longwatch.apps.cli.watch import print_message
from longwatch.common.times import format_clock, format_time
from longwatch.errors import OptionError
from longwatch.options import (
    AlertKeywords,
    EmbeddingKeywords,
    FilterKeywords,
    FollowKeywords,
    UpdateKeywords,
    only,
)

LibraryFile = Annotated[Path, value("FILE", "The library's file.")]


@with_options(FollowKeywords, EmbeddingKeywords, embedding_model="--model")
def index(
    paths: Annotated[list[Path], argument("PATH", "Videos and folders.")],
    library: LibraryFile,
    follow: Annotated[bool, typer.Option("--follow", help="Go on as files arrive.")] = False,
    json: JsonFlag = False,
    *,
    embedding_model: str | None = None,
    device: str | None = None,
    **options: Unpack[FollowKeywords],
) -> None:
    """Add videos to a library, and bring it up to date with their folders."""
    opened = longwatch.Library(library, embedding_model=embedding_model, device=device)
    if follow:
        return _follow(longwatch.follow(opened, paths, progress=progress, **options), json)
    if only(AlertKeywords, options).keys() - only(UpdateKeywords, options).keys():
        raise OptionError("--alert, --notify and --zone are for --follow. Give that too.")
    report = opened.index(paths, progress=progress, **only(UpdateKeywords, options))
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


def _follow(reports: Iterator["longwatch.Indexing | longwatch.Notice"], json: bool) -> None:
    """With `json`, each round that changed something is one object on a line of its own."""
    said: list[str] = []
    for report in reports:
        if isinstance(report, longwatch.Notice):
            _print_notice(report, json)
            continue
        progress("Waiting for new files", 0, None)
        notes = [*report.warnings, *(failure.error for failure in report.failed)]
        warn(note for note in notes if note not in said)
        said = notes
        if json and (report.indexed or report.moved or report.removed or report.failed):
            print_json(replace(report, skipped=[]))
        elif not json:
            moved = [move.video for move in report.moved]
            done = {"Indexed": report.indexed, "Moved to": moved, "Removed": report.removed}
            for what, videos in done.items():
                for video in videos:
                    show(f"{what:8} {video}")


def _print_notice(notice: "longwatch.Notice", json: bool) -> None:
    print_message(notice)
    if json:
        print_json(notice)
    elif notice.type == "alert":
        doubt = "" if notice.sure else " (not sure)"
        when = f"{format_clock(notice.start)}, {notice.picture}"
        show(f"Alert    {notice.camera}: {notice.rule}{doubt}, at {when}", style="bold")


@with_options(FilterKeywords)
def list_videos(
    library: LibraryFile, json: JsonFlag = False, **options: Unpack[FilterKeywords]
) -> None:
    """List the videos in a library, and where each one's clock time came from."""
    opened = longwatch.Library(library)
    entries = opened.videos(**options)
    warn(warnings := opened.left_out(**options))
    if json:
        return print_json({"videos": entries, "warnings": warnings})
    show(f"{'length':>9} {'frames':>7} {'tracks':>7} {'speech':>7}  video", style="bold")
    has_clock = any(each.start for each in entries)
    for each in entries:
        state = " (offline)" if each.offline else " (changed)" if each.changed else ""
        state += " (tracks of an older kind)" if each.tracks_outdated else ""
        tracks = "-" if each.tracks is None else f"{each.tracks:,}"
        length = format_time(each.duration_s, 0)
        show(f"{length:>9} {each.frames:7,} {tracks:>7} {each.lines:7,}  {each.video}{state}")
        if each.start:
            start = each.start.isoformat(" ", "seconds")
            show(f"{'':35}{each.camera}, {start}, from its {each.time_source}", style="dim")
        elif has_clock:
            show(f"{'':35}{each.camera}, with no clock time", style="dim")
        for warning in each.warnings:
            show(f"{'':35}{warning}", style="yellow")


def remove(
    videos: Annotated[list[str], argument("VIDEO", "Paths, folders, names or patterns.")],
    library: LibraryFile,
    json: JsonFlag = False,
) -> None:
    """Take videos out of a library. Their files are not touched."""
    removed = longwatch.Library(library).remove(videos)
    if json:
        return print_json({"removed": removed})
    for video in removed:
        show(f"Removed  {video}")
