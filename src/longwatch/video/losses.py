"""What one pass over a file failed to show, as time ranges and then as warnings.

A gap between two frames may be a screen that stood still, or a minute of destroyed footage.
It counts as a loss only on evidence: a packet that gave no frame, or bytes that gave no packet.
Streaming formats can lose data and leave no trace, so there any break in a steady rate is reported.
"""

import heapq
from collections import deque

from longwatch.times import format_time

_MAX_LISTED = 20
# Frames are reordered around a damaged packet, so its stamp only roughly places the gap.
_REORDER_FRAMES = 5
_STEADY_FRAMES = 5  # this many equal steps make a rate, which a gap then breaks


class Losses:
    """Times are on the stream's clock until `warnings` moves them to the viewer's."""

    def __init__(self, step_s: float, *, traceless: bool, hidden_frames: bool) -> None:
        self._traceless = traceless
        self._hidden_frames = hidden_frames  # the codec has packets that rightly show nothing
        self._ranges: list[list[float]] = []
        self._joins: list[tuple[float, float]] = []
        self._pauses: list[tuple[float, float]] = []
        self._holes: deque[tuple[float, float]] = deque(maxlen=64)
        self._fed: list[float] = []  # a heap of the packets that still owe a frame
        self._failed = False
        self._last_s: float | None = None
        self._step_s, self._steady = step_s, _STEADY_FRAMES
        self._distorted = False

    def note_packet(self, time_s: float) -> None:
        heapq.heappush(self._fed, time_s)

    def note_failure(self) -> None:
        """The decoder refused a packet. With threads, which one is unknown."""
        self._failed = True

    def note_hole(self, after_s: float, before_s: float) -> None:
        self._holes.append((after_s, before_s))

    @property
    def troubled(self) -> bool:
        return self._failed or bool(self._holes or self._ranges)

    def note_join(self, time_s: float, jump_s: float) -> None:
        self._joins.append((time_s, jump_s))

    def note_skip(self) -> None:
        """Frames were passed over on purpose."""
        self._fed.clear()
        self._last_s = None

    def note_frame(self, time_s: float, *, corrupt: bool, key: bool) -> None:
        last_s, self._last_s = self._last_s, time_s
        owed = []
        while self._fed and self._fed[0] < time_s + 1e-6:
            owed.append(heapq.heappop(self._fed))
        if last_s is not None:
            gap_s = time_s - last_s
            unshown = any(last_s + 1e-6 < owed_s < time_s - 1e-6 for owed_s in owed)
            if self._is_loss(last_s, time_s, unshown):
                self.add(last_s + min(self._step_s, gap_s / 2), time_s)
                self._distorted = True
            else:
                if (
                    self._traceless
                    and self._steady >= _STEADY_FRAMES
                    and gap_s > 1.7 * self._step_s
                ):
                    self._pauses.append((last_s + self._step_s, time_s))
                self._steady = self._steady + 1 if abs(gap_s - self._step_s) < 2e-3 else 0
                self._step_s = gap_s
                if self._distorted:
                    self.add(last_s, time_s)
        # Frames are predicted from the ones before, so damage lasts until the next key frame.
        self._distorted = corrupt or (self._distorted and not key)

    def note_end(self, end_s: float) -> None:
        """`end_s` is when the last decoded frame stops being shown."""
        if self._distorted and self._last_s is not None:
            self.add(self._last_s, end_s)
        unshown_s = max(self._fed, default=0.0)
        if self._fed and unshown_s > end_s - 1e-3 and (self._failed or len(self._fed) > 2):
            self.add(end_s, unshown_s + self._step_s)

    def add(self, start_s: float, end_s: float) -> None:
        if self._ranges and start_s <= self._ranges[-1][1] + 2 * self._step_s:
            self._ranges[-1][1] = max(self._ranges[-1][1], end_s)
        else:
            self._ranges.append([start_s, end_s])

    def warnings(self, origin_s: float, start_s: float, end_s: float) -> list[str]:
        """What touches the viewer's times `start_s` to `end_s`."""
        found = [
            f"The video is damaged from {format_time(max(first - origin_s, 0), 2)} to "
            f"{format_time(last - origin_s, 2)}: frames there are lost or distorted."
            for first, last in self._ranges
            if last - origin_s > start_s and first - origin_s < end_s
        ]
        found += [
            f"There are no frames from {format_time(first - origin_s, 2)} to "
            f"{format_time(last - origin_s, 2)}: the recording paused, or that part is lost."
            for first, last in self._pauses
            if last - origin_s > start_s and first - origin_s < end_s
        ]
        found += [
            f"The file's clock jumps by {jump_s:+.1f} s at {format_time(at_s - origin_s, 2)}, as "
            "when recordings are joined. Times run on across the jump."
            for at_s, jump_s in self._joins
            if start_s < at_s - origin_s < end_s
        ]
        if len(found) > _MAX_LISTED:
            lost_s = sum(last - first for first, last in (*self._ranges, *self._pauses))
            found[_MAX_LISTED:] = [
                f"{len(found) - _MAX_LISTED} more places are damaged, paused or joined; in all, "
                f"{lost_s:.1f} s are missing or distorted."
            ]
        return found

    def _is_loss(self, last_s: float, time_s: float, unshown: bool) -> bool:
        gap_s = time_s - last_s
        if unshown and self._failed:
            return True
        if gap_s < 1.5 * self._step_s:
            return False
        if unshown:
            return not self._hidden_frames
        slack_s = _REORDER_FRAMES * self._step_s
        return any(
            after_s < time_s + slack_s and last_s - slack_s < before_s
            for after_s, before_s in self._holes
        )
