"""`longwatch track`."""

from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import longwatch
from longwatch.apps.cli.options import JsonFlag, LibraryOption, argument, value, with_options
from longwatch.apps.cli.output import counted, print_json, progress, short_path, show, warn
from longwatch.common.files import as_list
from longwatch.common.times import format_clock, format_time
from longwatch.errors import OptionError
from longwatch.options import DigestKeywords, TrackKeywords

if TYPE_CHECKING:
    from longwatch import Track, Tracks


@with_options(TrackKeywords)
def track(
    paths: Annotated[list[str] | None, argument("PATH", "Videos and folders.")] = None,
    library: LibraryOption = None,
    json: JsonFlag = False,
    **options: Unpack[TrackKeywords],
) -> None:
    """List who and what passed, when and which way, and what they left or took."""
    source = _source(paths, library, options)
    result = longwatch.track(source, progress=progress, **options)
    if json:
        print_json(result)
    else:
        _print_table(result, named=library is not None or not Path((paths or "")[0]).is_file())
    warn(result.warnings)


@with_options(DigestKeywords)
def digest(
    out: Annotated[Path, value("OUT.mp4", "The video to write.")],
    paths: Annotated[list[str] | None, argument("PATH", "Videos and folders.")] = None,
    library: LibraryOption = None,
    json: JsonFlag = False,
    **options: Unpack[DigestKeywords],
) -> None:
    """Make one short video of all that happened, with a chapter for each track."""
    source = _source(paths, library, options)
    result = longwatch.digest(source, out=out, progress=progress, **options)
    if json:
        print_json(result)
    else:
        length = format_time(result.duration_s, 0)
        show(
            f"Saved {counted(len(result.tracks), 'track')} in {result.path}, which lasts {length}."
        )
    warn(result.warnings)


def _source(
    paths: list[str] | None, library: Path | None, options: DigestKeywords
) -> "longwatch.Library | list[str]":
    """What to read. The options that open a library are taken out, and its videos put in."""
    if library is not None:
        model, device = options.pop("embedding_model", None), options.pop("device", None)
        options["videos"] = [*(paths or []), *as_list(options.get("videos", []))]
        return longwatch.Library(library, embedding_model=model, device=device)
    if not paths:
        raise OptionError("Say where to look: a video, a folder, or --library FILE.")
    return paths


def _print_table(result: "Tracks", named: bool) -> None:
    named = named or len({each.video for each in result.tracks}) > 1
    by_clock = named and any(each.start for each in result.tracks)
    width = 19 if by_clock else 10
    if result.tracks:
        heading = f"{'id':>4} {'from':>{width}} {'until':>10} {'seconds':>8}  {'what':11} went"
        show(heading, style="bold")
    for each in result.tracks:
        start, end = format_time(max(each.start_s, 0)), format_time(each.end_s)
        if by_clock and each.start and each.end:
            start, end = format_clock(each.start), f"{each.end:%H:%M:%S}"
        times = f"{start:>{width}} {end:>10}"
        seconds, label = each.end_s - each.start_s, each.label or "?"
        row = f"{each.id:4} {times} {seconds:8.1f}  {label:11} {each.direction or '-':5}"
        show(f"{row}  {', '.join(_notes(each, named))}".rstrip())
    labels = Counter(each.label or "unlabelled" for each in result.tracks)
    kinds = ", ".join(f"{label} {count:,}" for label, count in labels.most_common())
    show(
        f"\n{counted(len(result.tracks), 'track')}: {kinds}." if labels else "There are no tracks."
    )
    for change in result.changes:
        when = format_clock(change.time) if change.time else format_time(change.time_s)
        where = f" in {short_path(change.video)}" if named and change.video else ""
        verb = "left" if change.type == "left" else "took"
        what = f"something ({change.label})" if change.label else "something"
        show(f"Track {change.by} {verb} {what} at {when}{where}.")
    if result.crossings is not None:
        ways = " and ".join(f"{count:,} {way}" for way, count in result.crossings.items())
        show(f"Crossings of the line: {ways}.")


def _notes(track: "Track", named: bool) -> list[str]:
    notes = [f"crossed {way} at {_moment(track, t, named)}" for t, way in track.crossings or ()]
    notes += [
        f"in {s.name} from {_moment(track, s.start_s, named)} for {s.end_s - s.start_s:.1f} s"
        for s in track.zones or ()
    ]
    if track.score is not None:
        notes.insert(0, f"score {track.score:.2f}")
    if track.start:
        notes.insert(0, str(track.camera) if named else format_clock(track.start))
    if track.still:
        notes.append("never moved")
    elif not track.exited:
        notes.append("not seen to leave")
    if named and track.video:
        notes.append(f"in {short_path(track.video)}")
    if track.clip:
        notes.append(f"cut to {track.clip}")
    return notes


def _moment(track: "Track", time_s: float, by_clock: bool) -> str:
    if not (by_clock and track.start):
        return format_time(time_s)
    unix_s = track.start.timestamp() + time_s - track.start_s
    return f"{datetime.fromtimestamp(unix_s, track.start.tzinfo):%H:%M:%S}"
