"""What a library returns, which is also what its commands print as JSON."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from longwatch.common.results import NOT_IN_JSON
from longwatch.common.times import Interval
from longwatch.errors import LongwatchError, VideoError
from longwatch.events.spotter import Spotted
from longwatch.sampling import Box
from longwatch.video.recordings import Recording

GOOD = 0.5
"""Scores run from 0 to 1. From this one on, a match stands out from chance."""


_NOWHERE = Recording(Path(), "", Path())


@dataclass(frozen=True)
class Entry:
    """A video in a library, with how many key frames and lines of speech it has there."""

    video: Path
    duration_s: float
    frames: int
    lines: int
    warnings: list[str]
    offline: bool = False  # its file cannot be found now
    changed: bool = False  # its file is no longer the one that was indexed
    sampling: dict[str, Any] = field(default_factory=dict)  # the options that it was indexed with
    tracks: int | None = None  # None if it was indexed without them
    track_warnings: list[str] = field(default_factory=list)  # where following made no sense
    camera: str | None = None
    start: datetime | None = None  # clock times, if they are known
    end: datetime | None = None
    time_source: str | None = None  # where they came from
    recording: Recording = field(default=_NOWHERE, repr=False, metadata=NOT_IN_JSON)
    tracks_outdated: bool = False  # an earlier tracker made them, and `index` would renew them
    digest: str = field(default="", repr=False, metadata=NOT_IN_JSON)
    screens: int | None = None  # with text on them; None if the screen was not read
    taught: dict[str, float] = field(default_factory=dict)  # each event's recall, if it was sought

    @property
    def problem(self) -> str | None:
        if self.offline:
            return f"{self.video} is no longer there. Mount its drive, or index its new place."
        if self.changed:
            return f"{self.video} has changed since it was indexed. Index it again."
        return None


@dataclass(frozen=True)
class Failure:
    video: Path
    error: str
    kind: type[LongwatchError] = field(default=VideoError, compare=False, metadata=NOT_IN_JSON)


@dataclass(frozen=True)
class Move:
    video: Path
    was: Path


@dataclass(frozen=True)
class Indexing:
    """A video whose file is gone is `offline`, or `removed` if the run was told to prune."""

    indexed: list[Path] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)
    moved: list[Move] = field(default_factory=list)
    removed: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    offline: list[Path] = field(default_factory=list)


@dataclass(frozen=True)
class Scope:
    """Where to search: in the videos with these ids, or in all, and in this part of each."""

    videos: list[int] | None = None
    interval: Interval = field(default_factory=Interval)


@dataclass(frozen=True)
class Hit:
    """A stretch that matches, and does so best at `time_s`."""

    video: Path
    time_s: float
    start_s: float
    end_s: float
    score: float
    source: str  # `picture`, `speech`, `text` or `event`, whichever matches best
    text: str | None = None  # what is said or written there, if that matches
    box: Box | None = None  # the part of the picture that matches, if not the whole
    clip: Path | None = None  # the file that it was cut out to
    time: datetime | None = None  # the clock time at `time_s`, if it is known

    @property
    def interval(self) -> Interval:
        return Interval(self.start_s, self.end_s)


def hit_of(video: Path, event: Spotted) -> Hit:
    times_s = event.time_s, event.start_s, event.end_s
    return Hit(video, *times_s, event.probability, "event", event.name, event.box)


def unsearched_warning(name: str, count: int) -> str:
    return (
        f"{count:,} of the videos have not been searched for {name!r}. Run `longwatch index` on "
        "them with --classifier."
    )


def with_clock_times(hits: Sequence[Hit], entries: Iterable[Entry]) -> list[Hit]:
    recordings = {entry.video: entry.recording for entry in entries}
    return [replace(h, time=recordings.get(h.video, _NOWHERE).time_at(h.time_s)) for h in hits]


@dataclass(frozen=True)
class Hits:
    """Best first. Unless `matched`, there are no `hits`, and `nearest` has the best misses."""

    hits: list[Hit]
    matched: bool
    warnings: list[str]
    nearest: list[Hit] = field(default_factory=list)


@dataclass(frozen=True)
class Event:
    """A described event. It begins at `time_s`, which is None if it was not found."""

    text: str
    time_s: float | None
    score: float
    evidence: Hit | None


@dataclass(frozen=True)
class Order:
    """Earliest first, and those that were not found last."""

    events: list[Event]
    warnings: list[str]


@dataclass(frozen=True)
class PastAlert:
    time: datetime
    camera: str
    rule: str
    sure: bool
