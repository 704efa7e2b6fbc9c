"""`longwatch track`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

import longwatch
from longwatch.cli import shared
from longwatch.cli.options import JsonFlag, argument, option, with_options
from longwatch.cli.output import counted, print_json, progress, short_path, show, warn
from longwatch.errors import OptionError
from longwatch.times import format_time

if TYPE_CHECKING:
    from longwatch import Track, Tracks
    from longwatch.listing.sources import TrackKeywords

_TRACKS = (
    option("what", str, "Tracks", "Only those that this describes, such as: a red car.", "TEXT"),
    option("line", str, "Tracks", "Count the crossings of this line, each way.", "X0,Y0,X1,Y1"),
    option("csv", Path, "Saving", "Save the table.", "OUT.csv"),
    option("sheet", Path, "Saving", "Save a picture of each track, on one sheet.", "OUT.jpg"),
    option("clips", Path, "Saving", "Save a clip of each track in this folder.", "DIR"),
    option("embedding_model", str, "Tracks", "The CLIP-like model that checks labels.", "NAME"),
    shared.DEVICE,
)


@with_options(*_TRACKS, *shared.LABELS, *shared.ADAPTIVE, *shared.READING)
def track(
    paths: Annotated[list[str] | None, argument("PATH", "Videos and folders.")] = None,
    library: shared.Library = None,
    json: JsonFlag = False,
    **options: "Unpack[TrackKeywords]",
) -> None:
    """List who and what passed before a fixed camera, when, and which way."""
    if library is not None:
        model, device = options.pop("embedding_model", None), options.pop("device", None)
        opened = longwatch.Library(library, embedding_model=model, device=device)
        result = longwatch.track(opened, videos=paths or [], progress=progress, **options)
    elif paths:
        result = longwatch.track(paths, progress=progress, **options)
    else:
        raise OptionError("Say where to look: a video, a folder, or --library FILE.")
    if json:
        print_json(result)
    else:
        _print_table(result, named=library is not None or not Path((paths or "")[0]).is_file())
    warn(result.warnings)


def _print_table(result: "Tracks", named: bool) -> None:
    named = named or len({each.video for each in result.tracks}) > 1
    if result.tracks:
        show(f"{'id':>4} {'from':>10} {'until':>10} {'seconds':>8}  {'what':11} went", style="bold")
    for each in result.tracks:
        times = f"{format_time(each.start_s):>10} {format_time(each.end_s):>10}"
        seconds, label = each.end_s - each.start_s, each.label or "?"
        row = f"{each.id:4} {times} {seconds:8.1f}  {label:11} {each.direction or '-':5}"
        show(f"{row}  {', '.join(_notes(each, named))}".rstrip())
    labels = Counter(each.label or "unlabelled" for each in result.tracks)
    kinds = ", ".join(f"{label} {count:,}" for label, count in labels.most_common())
    show(
        f"\n{counted(len(result.tracks), 'track')}: {kinds}." if labels else "There are no tracks."
    )
    if result.crossings is not None:
        ways = " and ".join(f"{count:,} {way}" for way, count in result.crossings.items())
        show(f"Crossings of the line: {ways}.")


def _notes(track: "Track", named: bool) -> list[str]:
    notes = [f"crossed {way} at {format_time(time_s)}" for time_s, way in track.crossings or ()]
    if not track.exited:
        notes.append("not seen to leave")
    if named and track.video:
        notes.append(f"in {short_path(track.video)}")
    if track.clip:
        notes.append(f"cut to {track.clip}")
    return notes
