"""A period of a library, such as a day or a night: what each camera recorded, and what happened."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import Annotated

from pydantic import BaseModel, Field

from longwatch.apps.web.cameras import Cameras, Footage, Roster, State
from longwatch.apps.web.happenings import Happening, happenings_in
from longwatch.common.times import Interval
from longwatch.errors import OptionError
from longwatch.library import Library
from longwatch.tracking import Track
from longwatch.video.recordings import RecordingFilter
from longwatch.video.recordings.clock import JOIN_S
from longwatch.video.recordings.spoken import Calendar, period_in

UNLABELLED = "unlabelled"
MAX_PERIOD_DAYS = 31

_TICKS_S = (1, 5, 15, 60, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 86400, 2 * 86400, 7 * 86400)
_MOST_TICKS = 9
_LACKING: dict[State, str] = {
    "unindexed": "not indexed yet",
    "untracked": "indexed without tracks",
    "broken": "broken",
}

Day = Annotated[date | None, Field(gt=date(1970, 1, 1), lt=date(9999, 1, 1))]


class Wanted(BaseModel):
    """A `date`, the latest by default; or `since` and `until`; or `when`, such as "last night"."""

    date: Day = None
    since: str | None = Field(None, max_length=100)
    until: str | None = Field(None, max_length=100)
    when: str | None = Field(None, max_length=100)
    camera: str | None = None
    label: str | None = None


@dataclass(frozen=True)
class Lane:
    """Times are Unix time. `recorded` joins the files that follow each other."""

    camera: str
    recorded: list[Interval]
    files: list[Footage]


@dataclass(frozen=True)
class Period:
    """`cameras` and `labels` are the choices. The filters apply to the rest.

    A visit belongs to the period in which it starts. `going_on` are those from before this one.
    """

    date: str | None  # if it is one whole day
    since: str
    until: str
    zone: str
    dates: list[str]
    period: Interval
    now_s: float | None  # the start of what is still to come, to the minute
    ticks: list[tuple[float, str]]
    cameras: list[str]
    labels: dict[str, int]
    lanes: list[Lane]
    tracks: list[Track]
    going_on: list[Track]
    happenings: list[Happening]
    warnings: list[str]


def period_of(wanted: Wanted, cameras: Cameras, library: Library) -> Period:
    roster = cameras.roster
    dates = sorted({*_dates(roster)})
    since, until = _bounds(wanted, roster, dates[-1] if dates else datetime.now(roster.zone).date())
    period = Interval(since.timestamp(), until.timestamp())
    names = [name for name in roster.cameras if wanted.camera in (None, name)]
    lanes = [_lane(name, cameras.footage(name, period), period) for name in names]
    states = Counter(each.state for lane in lanes for each in lane.files)

    tracks = library.tracks(since=since, until=until) if states["indexed"] else []
    # A camera's name depends on which others there are, so each track takes its lane's.
    tracks = [replace(t, camera=r.camera) for t in tracks if (r := roster.recordings.get(t.video))]
    tracks = [each for each in tracks if each.camera in names]
    happenings = happenings_in(period, tracks, library, roster, names)
    going_on = [each for each in tracks if each.start and each.start < since]
    tracks = [each for each in tracks if each.start and since <= each.start < until]
    labels = dict(Counter(each.label or UNLABELLED for each in tracks).most_common())
    tracks = [each for each in tracks if wanted.label in (None, each.label or UNLABELLED)]

    lacks = [f"{states[state]:,} {text}" for state, text in _LACKING.items() if states[state]]
    warnings = [f"Some files are left out: {', '.join(lacks)}."] if lacks else []
    if not names:
        warnings.append(
            f"There is no camera {wanted.camera!r}." if dates else "No video has a clock time."
        )
    if roster.untimed and dates:
        warnings.append(f"Not shown, as they have no clock time: {roster.untimed:,} videos.")
    is_a_day = (since, until) == _whole(since.date(), roster)
    now_s = math.ceil(time.time() / 60) * 60
    return Period(
        date=since.date().isoformat() if is_a_day and dates else None,
        since=since.isoformat(timespec="seconds"),
        until=until.isoformat(timespec="seconds"),
        zone=roster.zone_name,
        dates=[each.isoformat() for each in dates],
        period=period,
        now_s=now_s if now_s < period.end_s else None,
        ticks=_ticks(
            period,
            next(t for t in _TICKS_S if t * _MOST_TICKS > period.end_s - period.start_s),
            roster,
        ),
        cameras=[*roster.cameras],
        labels=labels,
        lanes=lanes,
        tracks=tracks,
        going_on=going_on,
        happenings=happenings,
        warnings=warnings,
    )


def _dates(roster: Roster) -> Iterator[date]:
    for recording in roster.recordings.values():
        start_s, end_s = recording.covered
        ends_s = start_s, start_s if math.isinf(end_s) else end_s - 1e-3
        first, last = (datetime.fromtimestamp(each, roster.zone).date() for each in ends_s)
        yield from (first + timedelta(number) for number in range((last - first).days + 1))


def _whole(day: date, roster: Roster) -> tuple[datetime, datetime]:
    start = datetime(day.year, day.month, day.day, tzinfo=roster.zone)
    return start, start + timedelta(1)


def _bounds(wanted: Wanted, roster: Roster, latest: date) -> tuple[datetime, datetime]:
    if not (wanted.when or wanted.since or wanted.until):
        return _whole(wanted.date or latest, roster)
    now = datetime.now(roster.zone)
    if wanted.when:
        first = min((r.start for r in roster.recordings.values() if r.start), default=now)
        calendar = Calendar(now, first.astimezone(roster.zone), _whole(latest, roster)[1])
        if not (found := period_in(wanted.when, calendar, prefer_clock=True)):
            raise OptionError(f"{wanted.when!r} names no period. Try: last night")
        ends = RecordingFilter(*found[0])
    else:
        ends = RecordingFilter.of({"since": wanted.since, "until": wanted.until}, roster.zone)
    until = ends.until or min(_whole(latest, roster)[1], now + timedelta(minutes=1))
    since = ends.since or until - timedelta(1)
    if not 0 < until.timestamp() - since.timestamp() <= MAX_PERIOD_DAYS * 86400 + 3600:
        raise OptionError(f"A period ends after it starts, and within {MAX_PERIOD_DAYS} days.")
    return since.astimezone(roster.zone), until.astimezone(roster.zone)


def _ticks(period: Interval, step_s: int, roster: Roster) -> list[tuple[float, str]]:
    """At round times of the wall clock, to which midnight gives its date."""
    ticks, fine_s = [], min(step_s, 900)  # a zone may be a quarter of an hour out
    for time_s in range(
        math.ceil(period.start_s / fine_s) * fine_s, math.ceil(period.end_s), fine_s
    ):
        at = datetime.fromtimestamp(time_s, roster.zone)
        if not (at.toordinal() * 86400 + at.hour * 3600 + at.minute * 60 + at.second) % step_s:
            is_new_day = f"{at:%T}" == "00:00:00" and (time_s > period.start_s or step_s >= 86400)
            text = f"{at.day} {at:%b}" if is_new_day else f"{at:%T}"[: 8 if step_s < 60 else 5]
            ticks.append((float(time_s), text))
    return ticks


def _lane(camera: str, footage: Sequence[Footage], period: Interval) -> Lane:
    recorded: list[Interval] = []
    sound = (Interval(each.start_s, each.end_s) for each in footage if each.state != "broken")
    for start_s, end_s in (each.within(period) for each in sound):
        if recorded and start_s - recorded[-1].end_s <= JOIN_S:
            start_s, end_s = recorded[-1].start_s, max(recorded.pop().end_s, end_s)
        recorded.append(Interval(start_s, end_s))
    return Lane(camera, recorded, [*footage])
