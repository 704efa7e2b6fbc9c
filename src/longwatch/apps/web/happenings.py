"""What is marked on a timeline beside the tracks: things left or taken, events and alerts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from longwatch.apps.web.cameras import Roster
from longwatch.common.times import Interval
from longwatch.library import Library
from longwatch.sampling import Box
from longwatch.tracking import Track
from longwatch.video.recordings.filter import is_called

_NEAR_S = 5.0


@dataclass(frozen=True)
class Happening:
    """It is at `time_s` of `video`, and at `unix_s` if that is known. An alert may lack a video."""

    kind: str  # left, taken, event or alert
    text: str
    video: Path | None
    time_s: float
    box: Box | None = None
    camera: str | None = None
    unix_s: float | None = None


def happenings_of(
    tracks: Iterable[Track], library: Library, videos: Iterable[Path]
) -> Iterator[Happening]:
    """What the tracks left or took, and the events of those of the library's videos."""
    for track in tracks:
        for each in track.changes:
            text, video = f"{each.label or 'something'} was {each.type}", each.video or track.video
            yield Happening(each.type, text, video, each.time_s, each.box)
    for video in videos:
        for event in library.events(video):
            yield Happening("event", event.name, video, event.time_s, event.box)


def happenings_in(
    period: Interval,
    tracks: Sequence[Track],
    library: Library,
    roster: Roster,
    cameras: Sequence[str],
) -> list[Happening]:
    """Earliest first."""
    files = [each for name in cameras for each in roster.cameras[name]]
    near = [(r, item.entry) for r, item in files if item.entry and r.covered.gap_s(period) < 0]
    found = [
        replace(each, camera=own.camera, unix_s=own.origin_s + each.time_s)
        for each in happenings_of(tracks, library, (r.video for r, entry in near if entry.taught))
        if (own := roster.recordings.get(each.video))
    ]
    since, until = (datetime.fromtimestamp(each, roster.zone) for each in period)
    for alert in [] if library.is_empty() else library.alerts(since=since, until=until):
        unix_s, text = alert.time.timestamp(), f"{alert.rule}{'' if alert.sure else ' (not sure)'}"
        own_files = [r for r, _ in files if r.camera == alert.camera or is_called(r, alert.camera)]
        moment = Interval(unix_s, unix_s)
        # A clip of `watch` may begin a moment after the visit that raised the alert.
        if (own := min(own_files, key=lambda r: r.covered.gap_s(moment), default=None)) is None:
            continue
        video = own.video if own.covered.gap_s(moment) <= _NEAR_S else None
        time_s = max(unix_s - own.origin_s, 0)
        found.append(Happening("alert", text, video, time_s, None, own.camera, unix_s))
    inside = (each for each in found if period.start_s <= (each.unix_s or 0) < period.end_s)
    return sorted(inside, key=lambda each: each.unix_s or 0)
