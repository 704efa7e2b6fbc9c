"""From a stream's own times to the wall clock's."""

from datetime import datetime

_CHECK_S, _REAL_TIME = 1.0, 0.1  # over this long, a live stream keeps time to within this share
_TOLERANCE_S = 0.15  # a smaller error is not corrected
_PROBING_S = 0.7  # opening a stream reads up to this much of it


class WallClock:
    """It is corrected whenever the stream keeps real time, as frames then arrive when made.

    So neither a camera's drift nor a buffer at the start stays in the times. A recording that is
    piped in faster than that is timed as if it had begun to play when it was opened.
    """

    def __init__(self, time_s: float, opened: float, now: float) -> None:
        self._zero = max(opened, now - _PROBING_S) - time_s
        self._checked = time_s, now

    def note(self, time_s: float, now: float) -> float:
        """Take in a frame's arrival. Returns how late it is."""
        then_s, then = self._checked
        if abs(waited_s := now - then) >= _CHECK_S:
            self._checked = time_s, now
            steady = abs(time_s - then_s - waited_s) < _REAL_TIME * waited_s
            if steady and abs(now - time_s - self._zero) > _TOLERANCE_S:
                self._zero = now - time_s
        return now - time_s - self._zero

    def at(self, time_s: float) -> datetime:
        return datetime.fromtimestamp(round(self._zero + time_s, 3)).astimezone()
