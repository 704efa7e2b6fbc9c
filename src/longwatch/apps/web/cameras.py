"""Each camera's files in clock order, whether or not they are indexed."""

import bisect
import statistics
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from pathlib import Path
from typing import Literal, NamedTuple

from longwatch.apps.web.catalogue import Catalogue, Probe, ServedVideo, Stamp
from longwatch.common.remembering import remembering
from longwatch.common.times import Interval
from longwatch.errors import LongwatchError
from longwatch.video.recordings import ClockSettings, Recording, named_apart, recording_of

State = Literal["indexed", "unindexed", "untracked", "broken"]

_USUAL_FILE_S = 60.0  # for a camera none of whose files has a known length


class Footage(NamedTuple):
    """A file on a camera's timeline, in Unix time. `origin_s` is the time of its second 0."""

    start_s: float
    end_s: float
    origin_s: float
    id: str
    state: State


@dataclass(frozen=True)
class Roster:
    """`zone` is that of the latest recording, and every clock time is shown in it."""

    zone: tzinfo
    cameras: dict[str, list[tuple[Recording, ServedVideo]]]
    recordings: dict[Path | None, Recording]
    untimed: int
    is_a_recorders: bool

    @property
    def zone_name(self) -> str:
        """As a browser takes it."""
        return str(self.zone).removeprefix("UTC") or "UTC"


class Cameras:
    def __init__(self, catalogue: Catalogue, clock: ClockSettings) -> None:
        self._catalogue, self._clock = catalogue, clock
        self._roster_at = remembering(self._read_roster, 1)
        self._unindexed: dict[tuple[Path, Stamp], Recording | None] = {}

    @property
    def roster(self) -> Roster:
        return self._roster_at(self._catalogue.revision)

    def footage(self, camera: str, period: Interval) -> list[Footage]:
        """A file of unknown length is taken to be as long as the camera's others."""
        files = self.roster.cameras[camera]
        starts_s = [recording.origin_s for recording, _ in files]
        first = max(bisect.bisect(starts_s, period.start_s) - 2, 0)  # two streams may overlap
        own = files[first : bisect.bisect_left(starts_s, period.end_s)]
        known = [item.entry.duration_s for _, item in files if item.entry]
        usual_s, found = statistics.median(known or [_USUAL_FILE_S]), []
        probes = self._catalogue.probes([item for _, item in own])
        for number, ((recording, item), probe) in enumerate(zip(own, probes, strict=True), first):
            covered, origin_s = recording.covered, recording.origin_s
            if not item.indexed:
                until_s = min([origin_s + usual_s, *starts_s[number + 1 : number + 2]])
                covered = Interval(origin_s, origin_s + (probe.duration_s or until_s - origin_s))
            if covered.end_s > period.start_s + 1e-3:
                found.append(Footage(*covered, origin_s, item.id, _state(item, probe)))
        return found

    def neighbours(self, video: Path) -> list[Footage | None]:
        """The same camera's files before and after it that can be played."""
        own = self.roster.recordings.get(video)
        if own is None or own.is_timed_by_metadata:  # a phone's videos are no one timeline
            return [None, None]
        files = self.roster.cameras[own.camera]
        place = bisect.bisect_left(files, own.origin_s, key=lambda each: each[0].origin_s)
        earlier, later = (
            files[:place][::-1],
            (f for f in files[place:] if f[0].origin_s > own.origin_s),
        )
        return [
            next(filter(None, (self._playable(*f) for f in side)), None)
            for side in (earlier, later)
        ]

    def _playable(self, recording: Recording, item: ServedVideo) -> Footage | None:
        at_start = self.footage(
            recording.camera, Interval(recording.origin_s, recording.origin_s + 1)
        )
        own = (each for each in at_start if each.id == item.id and each.state != "broken")
        return next(own, None) if item.stamp else None

    def _read_roster(self, _revision: object) -> Roster:
        items, known = [*self._catalogue.items.values()], self._unindexed
        self._unindexed = {
            key: known[key] if key in known else self._recording(key[0])
            for key in ((item.path, item.stamp) for item in items if not item.entry)
        }
        timed = {}
        for item in items:
            recording = (
                item.entry.recording if item.entry else self._unindexed[item.path, item.stamp]
            )
            if recording and recording.start:
                timed[item.path] = replace(recording, video=item.path), item
        recordings = sorted(named_apart(r for r, _ in timed.values()), key=lambda r: r.origin_s)
        cameras = defaultdict(list)
        for recording in recordings:
            cameras[recording.camera].append((recording, timed[recording.video][1]))
        indexed = [each for each in recordings if timed[each.video][1].entry]
        latest = (indexed or recordings)[-1].start if recordings else None
        # A phone video has a date in its metadata, but only a recorder puts one in the name.
        by_name = sum(not each.is_timed_by_metadata for each in indexed)
        return Roster(
            (latest and latest.tzinfo) or UTC,
            dict(sorted(cameras.items())),
            {each.video: each for each in recordings},
            untimed=len(items) - len(timed),
            is_a_recorders=2 * by_name > sum(bool(item.entry) for item in items),
        )

    def _recording(self, video: Path) -> Recording | None:
        try:
            return recording_of(video, self._clock)
        except (LongwatchError, OSError):
            return None


def _state(item: ServedVideo, probe: Probe) -> State:
    if probe.fault:
        return "broken"
    if not (item.entry and item.indexed):
        return "unindexed"
    return "untracked" if item.entry.tracks is None else "indexed"
