"""What a video opens on: a lecture's slides, or else its tracks."""

import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from longwatch.apps.web.catalogue import ServedVideo
from longwatch.apps.web.happenings import Happening, happenings_of
from longwatch.apps.web.media import File
from longwatch.common.progress import Progress
from longwatch.common.results import as_json
from longwatch.common.times import Interval
from longwatch.errors import OptionError
from longwatch.library import Entry, Library
from longwatch.options import TrackKeywords, only
from longwatch.outputs.tracks import track
from longwatch.text.screen import ScreenText, TextReader, read_screens, screen_texts
from longwatch.tracking import Track
from longwatch.video.recordings.cameras import full_name

_GLANCES, _LEAST_FLAT_GLANCES = 5, 2
_FLAT = 0.4  # of a slide's pixels, at least, have one level of luma
_slides: dict[File, list[ScreenText]] = {}
_REMEMBERED = 32


@dataclass(frozen=True)
class Contents:
    """Unless `is_labelled`, asking again with labels may name the tracks."""

    slides: list[ScreenText]
    tracks: list[dict[str, Any]]
    is_labelled: bool
    warnings: list[str]
    happenings: list[Happening] = field(default_factory=list)


def contents(
    item: ServedVideo, library: Library, labels: bool, device: str | None, progress: Progress
) -> Contents:
    entry, warnings = item.entry if item.indexed else None, list[str]()
    if entry and entry.screens is not None:
        screens = library.screens(item.path)
    else:
        screens = _read(File.of(item), progress, warnings) if item.stamp else []
    if _is_lecture(slides := [each for each in screens if each.slide]):
        return Contents(slides, [], True, warnings)
    if entry and entry.tracks is not None:
        tracks, warnings = visits_in(entry, library), warnings + entry.track_warnings
        own = [e for e in happenings_of(tracks, library, [item.path]) if e.video == item.path]
        return Contents([], [*map(with_boxes, tracks)], True, warnings, own)
    options = only(TrackKeywords, item.sampling) | {"labels": labels, "device": device}
    found = track(item.path, progress=progress, **options)
    is_labelled = labels or not found.tracks
    boxed, own = [*map(with_boxes, found.tracks)], [*happenings_of(found.tracks, library, [])]
    return Contents([], boxed, is_labelled, warnings + found.warnings, own)


def visits_in(entry: Entry, library: Library) -> list[Track]:
    """Whole, although they may begin or end in the camera's other files."""
    own = entry.recording
    if not own.start or own.is_timed_by_metadata:
        return library.tracks([entry.video])
    tracks = library.tracks(since=entry.start, until=entry.end, camera=camera_name(entry))
    return [
        t
        for t in tracks
        if t.start and t.end and t.end > own.start and t.start < (entry.end or t.end)
    ]


def camera_name(entry: Entry) -> str:
    """One that no other camera answers to."""
    return "/".join(full_name(entry.recording.camera, entry.recording.folder))


def unread_lectures(items: Iterable[ServedVideo]) -> list[Path]:
    """The indexed videos that open on slides which a search would not find."""
    unread = (i for i in items if i.stamp and i.entry and i.indexed and i.entry.screens is None)
    films = (
        i
        for i in unread
        if i.entry and (not i.entry.start or i.entry.recording.is_timed_by_metadata)
    )
    return [item.path for item in films if _looks_like_slides(File.of(item))]


def shown_lectures(items: Iterable[ServedVideo]) -> list[Path]:
    """As `unread_lectures`, but only of those that were opened, so that it reads no file."""
    shown = {file.path for file, slides in _slides.copy().items() if _is_lecture(slides)}
    return unread_lectures(item for item in items if item.path in shown)


def with_boxes(track: Track) -> dict[str, Any]:
    """`boxes` has the time and the box at each point of its path, for drawing."""
    boxes = [[time_s, *(round(e, 4) for e in track.box_at(time_s))] for time_s, *_ in track.path]
    return as_json(track) | {"boxes": boxes}


def _read(file: File, progress: Progress, warnings: list[str]) -> list[ScreenText]:
    if file not in _slides and _looks_like_slides(file):
        try:
            reader = TextReader()
        except OptionError as error:
            warnings.append(f"If this is a lecture, it can open on its slides. {error}")
            return []
        found = screen_texts(read_screens(file.open(), Interval(), reader, progress))
        if len(_slides) >= _REMEMBERED:
            del _slides[next(iter(_slides))]
        _slides[file] = found
    return _slides.get(file, [])


@functools.lru_cache(maxsize=256)
def _looks_like_slides(file: File) -> bool:
    """A camera's picture is hardly ever of one even colour, and a slide's background is."""
    video = file.open()
    times_s = (np.arange(_GLANCES) + 0.5) / _GLANCES * (video.stated_duration_s or 0)
    flat = 0
    try:
        for frame in video.frames_at(times_s.tolist()):
            luma = frame.thumbnail()[0]
            flat += (np.abs(luma - np.median(luma)) < 1.5).mean() >= _FLAT
    except OptionError:  # the header overstates its length
        pass
    return flat >= _LEAST_FLAT_GLANCES


def _is_lecture(slides: Sequence[ScreenText]) -> bool:
    """A camera's name and clock, on a dark picture, are no lecture."""
    lines = {re.sub(r"[\W\d]", "", line) for each in slides for line in each.text.splitlines()}
    return len(lines) >= 3
