"""One connection's frames as notices."""

import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import replace

from longwatch.errors import VideoError
from longwatch.sampling import AdaptiveSampler
from longwatch.tracking import Track
from longwatch.tracking.regions.tracker import Tracker
from longwatch.video.live import LiveStream
from longwatch.watching.events import EventDetector, LiveEvent
from longwatch.watching.lookout import Feed, Lookout
from longwatch.watching.notice import Notice
from longwatch.watching.recorder import Recorder
from longwatch.watching.wall_clock import WallClock

_GAP_S, _GAP_STEPS = 2.0, 5  # frames further apart than both of these have lost some between
_BEHIND_S = 5.0
_WARN_EVERY_S = 60.0


class Connection:
    """`before` says where the last connection ended, if there was one."""

    def __init__(
        self,
        live: LiveStream,
        opened: float,
        sampler: AdaptiveSampler,
        tracker: Tracker | None,
        track_ids: Iterator[int],
        recorder: Recorder | None,
        lookout: Lookout | None,
        before: Notice | None,
    ) -> None:
        self._live, self._opened, self._before = live, opened, before
        self._events, self._recorder = EventDetector(sampler), recorder
        self._tracker, self._track_ids, self._lookout = tracker, track_ids, lookout
        self._clock: WallClock
        self._offset_s, self._warned = 0.0, dict[str, float]()

    def notices(self, is_over: Callable[[float], bool]) -> Generator[Notice, None, Notice]:
        """It returns a notice of type `lost`, which has a message only if the stream broke."""
        last_s, step_s, cause = None, float("inf"), None
        try:
            for frame in self._live.frames():
                now, time_s = time.time(), frame.time_s
                if last_s is None:
                    yield from self._begin(now)
                elif time_s - last_s > max(_GAP_S, _GAP_STEPS * step_s):
                    yield self._notice("gap", last_s, time_s, message="The stream sent no frames.")
                step_s, last_s = step_s if last_s is None else time_s - last_s, time_s
                late_s = self._clock.note(time_s, now)
                yield from self._report(self._events.push(time_s, frame))
                if self._tracker:
                    yield from map(self._track_notice, self._tracker.push(time_s))
                if self._lookout:
                    self._lookout.push(time_s, self._events.is_moving, self._feed)
                    yield from self._lookout.alerts.notices()
                yield from self._warnings(time_s, late_s)
                if is_over(self._offset_s + time_s):
                    break
        except VideoError as error:
            cause = str(error)
        if last_s is None:
            raise VideoError(cause or f"{self._live.name} ended before any frame could be decoded.")
        if self._lookout:
            self._lookout.end(last_s, self._feed)
        yield from self._report(self._events.finish(last_s))
        if self._tracker:
            yield from map(self._track_notice, self._tracker.finish(last_s))
        return self._notice("lost", last_s, last_s, message=cause)

    @property
    def _feed(self) -> Feed:
        assert self._live.buffer is not None
        zero_s = self._clock.at(0).timestamp()
        return Feed(self._live.buffer, lambda time_s: zero_s + time_s, zero_s - self._offset_s)

    def _begin(self, now: float) -> Iterator[Notice]:
        self._clock = WallClock(0, self._opened, now)
        if (lost := self._before) is not None:
            end = max(self._clock.at(0), lost.start)
            self._offset_s = round(lost.start_s + (end - lost.start).total_seconds(), 3)
            yield replace(lost, type="gap", end=end, end_s=self._offset_s)
        if fps := self._live.assumed_fps:
            message = f"The stream has no timestamps, so times assume {fps:.4g} frames a second."
            yield self._notice("warning", 0, 0, message=f"{message} If not, give --source-fps.")

    def _report(self, event: LiveEvent | None) -> Iterator[Notice]:
        if event is None:
            return
        clip, trouble, times_s = None, None, event.interval
        if self._recorder and self._live.buffer:
            try:
                clip = self._recorder.save(
                    event, self._clock.at(times_s.start_s), self._live.buffer
                )
            except (VideoError, OSError) as error:
                trouble = f"The event was not saved: {error}."
        frames, ends_s = [], [*(pick.time_s for pick in event.picks[1:]), times_s.end_s]
        for pick, end_s in zip(event.picks, ends_s, strict=False):
            frame = pick.until(max(end_s, pick.time_s))
            time_s = round(self._offset_s + pick.time_s, 3)
            frames.append(replace(frame, time_s=time_s, time=self._clock.at(pick.time_s)))
        notice = self._notice("event", *times_s)
        yield replace(notice, box=event.box, frames=frames, ongoing=event.ongoing, clip=clip)
        if trouble:
            yield self._notice("warning", *times_s, message=trouble)

    def _track_notice(self, track: Track) -> Notice:
        notice, offset_s = self._notice("track", *track.interval), self._offset_s
        track = replace(
            track,
            id=next(self._track_ids),
            start=notice.start,
            end=notice.end,
            start_s=notice.start_s,
            end_s=notice.end_s,
            best_s=round(offset_s + track.best_s, 3),
            path=[(round(offset_s + time_s, 3), x, y) for time_s, x, y in track.path],
        )
        return replace(notice, box=track.box, track=track)

    def _warnings(self, time_s: float, late_s: float) -> Iterator[Notice]:
        messages = list(self._recorder.warnings()) if self._recorder else []
        if self._live.damaged and self._is_due("damage", time_s):
            messages.append(f"{self._live.damaged} frames were damaged or lost on the way.")
            self._live.damaged = 0
        if late_s > _BEHIND_S and self._is_due("delay", time_s):
            messages.append(f"Events are {late_s:.0f} s late. If that lasts, use a smaller stream.")
        yield from (self._notice("warning", time_s, time_s, message=each) for each in messages)

    def _is_due(self, kind: str, time_s: float) -> bool:
        if due := time_s >= self._warned.get(kind, 0):
            self._warned[kind] = time_s + _WARN_EVERY_S
        return due

    def _notice(
        self, kind: str, start_s: float, end_s: float, message: str | None = None
    ) -> Notice:
        times_s = round(self._offset_s + start_s, 3), round(self._offset_s + end_s, 3)
        return Notice(
            kind, self._clock.at(start_s), self._clock.at(end_s), *times_s, message=message
        )
