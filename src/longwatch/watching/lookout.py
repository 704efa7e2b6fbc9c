"""A live camera's alerts: while something moves, the last seconds are a clip that grows.

Each round reads what is new in the clip, and runs the rules on all of it. One thread does
the work of all cameras, which therefore share the models.
"""

import itertools
import math
import tempfile
import time
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PIL import Image

from longwatch.errors import VideoError
from longwatch.library import Library
from longwatch.library.ingest.growing import GrowingClip
from longwatch.models import DETECTOR, load
from longwatch.options import AdaptiveKeywords, IndexKeywords
from longwatch.tracking.chains.schedule import STEP_S
from longwatch.video.packet_buffer import PacketBuffer

if TYPE_CHECKING:
    from longwatch.watching.alerts import Alerts

_LEAD_S = 1.5  # of footage before a movement, in which what is then taken is still there
_AFTER_A_LOOK_S = 0.15  # a round waits for this much footage, which shows whether a thing stirs
_SETTLED_S = 3.0  # after it has ended, so that what was left can be seen
_LONGEST_S, _OVERLAP_S = 30.0, 5.0  # of the footage of one round; and shared with the next
_MOST_WAITING = 500  # finished stretches of one camera
_BEHIND_S = 10.0  # that a round may wait and take, before that is told

_worker = ThreadPoolExecutor(1, "longwatch-alerts")


class Feed(NamedTuple):
    """A connection: its latest packets, the Unix time of its seconds, and that of the first."""

    buffer: PacketBuffer
    unix: Callable[[float], float]
    zero_s: float


class Lookout:
    def __init__(self, alerts: "Alerts", camera: str, sampling: AdaptiveKeywords) -> None:
        from longwatch.models.detector import Detector

        self.alerts, self._camera, self._sampling = alerts, camera, sampling
        self._folder = tempfile.TemporaryDirectory(prefix="longwatch-")
        self._library, self._numbers = Library(None), itertools.count()
        self._library.prepare()
        load(Detector, DETECTOR, device=None).detect(Image.new("RGB", (640, 480)))  # it warms up
        self._waiting: dict[Future[None], float] = {}  # each round, and when it was asked for
        self._is_behind = False
        self._from_s: float | None = None  # where the stretch that is under way begins
        self._moved_s = self._looked_s = 0.0
        self._growing: tuple[float, GrowingClip] | None = None  # after the time of its first frame

    def push(self, time_s: float, is_moving: bool, feed: Feed) -> None:
        """Call it for every frame."""
        self._note_lag()
        is_due = feed.unix(time_s) >= self.alerts.due_s(self._camera) and self._is_idle
        if is_moving or time_s == 0 or (is_due and self._from_s is None):
            self._moved_s = time_s
            if self._from_s is None:
                self._from_s, self._looked_s = max(time_s - _LEAD_S, 0), time_s
        if self._from_s is None:
            return
        has_ended = time_s - self._moved_s >= _SETTLED_S
        is_last = has_ended or time_s - self._from_s >= _LONGEST_S
        if is_last or (_looks_by(time_s) > _looks_by(self._looked_s) and self._is_idle):
            self._look(time_s, feed)
        if is_last:
            self._from_s, self._growing = None if has_ended else time_s - _OVERLAP_S, None

    def end(self, time_s: float, feed: Feed) -> None:
        """Call it when a connection ends."""
        if self._from_s is not None:
            self._look(time_s, feed)
        self._from_s = self._growing = None

    def finish(self, wait: bool) -> None:
        rounds = [each for each in self._waiting if not each.done()]
        if not wait and (dropped := sum(each.cancel() for each in rounds[1:])):
            self.alerts.warn(f"Stopped before {dropped:,} stretches had been checked for alerts.")
        futures.wait(rounds if wait else rounds[:1])
        self.alerts.finish()
        self._folder.cleanup()

    @property
    def _is_idle(self) -> bool:
        return not self._waiting

    def _note_lag(self) -> None:
        self._waiting = {each: s for each, s in self._waiting.items() if not each.done()}
        lag_s = time.monotonic() - min(self._waiting.values(), default=math.inf)
        if lag_s > _BEHIND_S and not self._is_behind:
            self.alerts.warn(
                "The models have fallen behind, so alerts are late until they catch up."
            )
        self._is_behind = lag_s > _BEHIND_S or (self._is_behind and self._from_s is not None)

    def _look(self, time_s: float, feed: Feed) -> None:
        self._looked_s = time_s
        path = Path(self._folder.name, f"waiting-{next(self._numbers)}{feed.buffer.suffix}")
        try:
            if len(self._waiting) >= _MOST_WAITING:
                raise VideoError("the models are too far behind")
            first_s, _ = feed.buffer.save(self._from_s or 0, path, or_later=True)
        except (VideoError, OSError) as error:
            return self.alerts.warn(f"The last seconds were not checked for alerts: {error}.")
        if self._growing is None or self._growing[0] != first_s:
            # Every clip looks at the same moments of the stream, which the detector remembers.
            start_s = math.floor((self._from_s or 0) / STEP_S) * STEP_S - first_s
            wanted = not self.alerts.needs_pictures, self.alerts.needs_changes
            self._growing = first_s, GrowingClip(max(start_s, start_s % STEP_S), *wanted)
        given = path, self._growing[1], feed.unix(first_s), feed.zero_s
        self._waiting[_worker.submit(self._check, *given)] = time.monotonic()

    def _check(self, saved: Path, growing: GrowingClip, origin_s: float, zero_s: float) -> None:
        """Each round's clip takes the place of the last, in the folder and in the library."""
        try:
            clip = saved.replace(saved.with_stem("latest")).resolve()
            options = IndexKeywords(**self._sampling, classifier=self.alerts.classifier)
            for failure in self._library.index_grown(clip, growing, **options).failed:
                raise VideoError(failure.error)
            self.alerts.check(self._library, [clip], self._camera, origin_s, zero_s)
        except Exception as error:  # whatever it is, the camera must still be watched
            self.alerts.warn(f"The last seconds were not checked for alerts: {error}")


def _looks_by(time_s: float) -> int:
    """How many looks the stream has given a round. They lie in the middles of the steps."""
    return round((time_s - _AFTER_A_LOOK_S) / STEP_S)
