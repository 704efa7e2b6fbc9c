"""`track`."""

import functools
import math
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Unpack

from longwatch.common.files import Paths, writable_file, writable_folder
from longwatch.common.progress import Progress, silent
from longwatch.common.results import ONLY_IF_SET
from longwatch.errors import OptionError
from longwatch.library import Library
from longwatch.options import TrackKeywords, refuse_unknown
from longwatch.outputs.frames.sheet import Sheet
from longwatch.outputs.tracks.files import write_csv, write_sheet
from longwatch.outputs.tracks.lines import Line
from longwatch.outputs.tracks.listing import Listing, sampling_of
from longwatch.scanning.clips import cut_clips
from longwatch.tracking import Change, Track


@dataclass(frozen=True)
class Tracks:
    """Earliest first: by the clock, or else video by video. With `like`, most alike first.

    `changes` are the things that they left or took. `crossings` counts those of the line in each
    direction.
    """

    tracks: list[Track]
    warnings: list[str]
    changes: list[Change] = field(default_factory=list)
    crossings: dict[str, int] | None = field(default=None, metadata=ONLY_IF_SET)


def track(
    video: Paths | Library,
    *,
    progress: Progress = silent,
    **options: Unpack[TrackKeywords],
) -> Tracks:
    """List the things that passed, in files, folders or a `Library`."""
    refuse_unknown(TrackKeywords, options)
    line, csv, sheet, clips = (
        options.get("line"),
        options.get("csv"),
        options.get("sheet"),
        options.get("clips"),
    )
    if options.get("still") and options.get("labels") is False:
        raise OptionError("Only the detector sees what never moves. Leave out --no-labels.")
    counted = None if line is None else Line.of(line)
    table = None if csv is None else writable_file(csv, "--csv", (".csv",))
    contacts = None if sheet is None else Sheet(sheet)
    folder = None if clips is None else writable_folder(clips, "--clips")

    listing = Listing(video, options, progress)
    tracks, warnings, crossings = listing.tracks(bool(options.get("still"))), listing.warnings, None
    if (like := options.get("like")) is not None:
        tracks = listing.like(tracks, like)
    if counted:
        tracks = [replace(each, crossings=counted.crossings(each)) for each in tracks]
        counts = Counter(way for each in tracks for _, way in each.crossings or ())
        crossings = {way: counts[way] for way in counted.directions}

    changes = [replace(change, by=each.id) for each in tracks for change in each.changes]
    changes.sort(key=lambda c: (c.time.timestamp() if c.time else math.inf, c.video, c.time_s))

    if table:
        write_csv(tracks, table)
    if contacts:
        write_sheet(tracks, contacts, listing.pictures)
    if folder:
        wanted = [(each.video, each.interval, each.best_s) for each in tracks if each.video]
        sampling = functools.partial(sampling_of, listing.source.library)
        paths, troubles = cut_clips(wanted, sampling, folder, progress)
        tracks = [replace(each, clip=path) for each, path in zip(tracks, paths, strict=True)]
        warnings += troubles
    return Tracks(tracks, warnings, changes, crossings)
