"""What one pass over a file failed to show, as time ranges and then as warnings.

A gap between two frames may be a screen that stood still, or a minute of destroyed footage.
It counts as a loss only on evidence: a packet that gave no frame, or bytes that gave no packet.
Streaming formats can lose data and leave no trace, so there any break in a steady rate is reported.
"""

import heapq
from collections import deque

import av

from longwatch.common.times import Interval, format_time
from longwatch.video.formats import SILENT_LOSS
from longwatch.video.timestamps import StreamClock

_DAMAGED = "The video is damaged from {} to {}: frames there are lost or distorted."
_PAUSED = "There are no frames from {} to {}: the recording paused, or that part is lost."
_MAX_LISTED = 20
# Frames are reordered around a damaged packet, so its stamp only roughly places the gap.
_REORDER_FRAMES = 5
_STEADY_FRAMES = 5  # this many equal steps make a rate, which a gap then breaks


class DamageLog:
    """Times are on the stream's clock until `warnings` subtracts the video's origin."""

    def __init__(self, stream: av.VideoStream, clock: StreamClock, step_s: float) -> None:
        self._clock, self._silent_loss = clock, stream.container.format.name in SILENT_LOSS
        self._hidden_frames = stream.codec_context.name == "vp8"  # some packets rightly show none
        self._damaged: list[Interval] = []
        self._pauses: list[Interval] = []
        self._holes: deque[Interval] = deque(maxlen=64)  # where bytes of the file were unreadable
        self._pending: list[float] = []  # a heap of the times of packets with no frame yet
        self.decoder_failed = False  # it refused a packet; with threads, which one is unknown
        self._last_s: float | None = None
        self._step_s, self._steady = step_s, _STEADY_FRAMES
        self._distorted = False

    def note_packet(self, time_s: float) -> None:
        heapq.heappush(self._pending, time_s)

    def note_hole(self, after_s: float, before_s: float) -> None:
        self._holes.append(Interval(after_s, before_s))

    @property
    def has_damage(self) -> bool:
        return self.decoder_failed or bool(self._holes or self._damaged)

    @property
    def has_faults(self) -> bool:
        return self.has_damage or bool(self._pauses or self._clock.joins)

    def note_skip(self) -> None:
        """Frames were passed over on purpose."""
        self._pending.clear()
        self._last_s = None

    def note_frame(self, time_s: float, *, corrupt: bool, key: bool) -> None:
        last_s, self._last_s = self._last_s, time_s
        due = []
        while self._pending and self._pending[0] < time_s + 1e-6:
            due.append(heapq.heappop(self._pending))
        if last_s is not None:
            gap_s = time_s - last_s
            unshown = any(last_s + 1e-6 < due_s < time_s - 1e-6 for due_s in due)
            if self._is_loss(last_s, time_s, unshown):
                self._add(last_s + min(self._step_s, gap_s / 2), time_s)
                self._distorted = True
            else:
                was_steady = self._steady >= _STEADY_FRAMES
                if self._silent_loss and was_steady and gap_s > 1.7 * self._step_s:
                    self._pauses.append(Interval(last_s + self._step_s, time_s))
                self._steady = self._steady + 1 if abs(gap_s - self._step_s) < 2e-3 else 0
                self._step_s = gap_s
                if self._distorted:
                    self._add(last_s, time_s)
        # Frames are predicted from the ones before, so damage lasts until the next I-frame.
        self._distorted = corrupt or (self._distorted and not key)

    def note_end(self, end_s: float) -> None:
        """`end_s` is when the last decoded frame stops being shown."""
        if self._distorted and self._last_s is not None:
            self._add(self._last_s, end_s)
        unshown_s = max(self._pending, default=0.0)
        if (
            self._pending
            and unshown_s > end_s - 1e-3
            and (self.decoder_failed or len(self._pending) > 2)
        ):
            self._add(end_s, unshown_s + self._step_s)

    def _add(self, start_s: float, end_s: float) -> None:
        if self._damaged and start_s <= self._damaged[-1].end_s + 2 * self._step_s:
            last = self._damaged.pop()
            start_s, end_s = last.start_s, max(last.end_s, end_s)
        self._damaged.append(Interval(start_s, end_s))

    def warnings(self, origin_s: float, start_s: float, end_s: float) -> list[str]:
        """The warnings that concern `start_s` to `end_s`, which count from `origin_s`."""
        found = [
            message.format(*(format_time(max(time_s - origin_s, 0), 2) for time_s in each))
            for message, intervals in ((_DAMAGED, self._damaged), (_PAUSED, self._pauses))
            for each in intervals
            if each.end_s - origin_s > start_s and each.start_s - origin_s < end_s
        ]
        found += [
            f"The file's clock jumps by {jump_s:+.1f} s at {format_time(at_s - origin_s, 2)}, as "
            "when recordings are joined. Times run on across the jump."
            for at_s, jump_s in self._clock.joins
            if start_s < at_s - origin_s < end_s
        ]
        if len(found) > _MAX_LISTED:
            lost_s = sum(last - first for first, last in (*self._damaged, *self._pauses))
            found[_MAX_LISTED:] = [
                f"{len(found) - _MAX_LISTED} more places are damaged, paused or joined; in all, "
                f"{lost_s:.1f} s are missing or distorted."
            ]
        return found

    def _is_loss(self, last_s: float, time_s: float, unshown: bool) -> bool:
        gap_s = time_s - last_s
        if unshown and self.decoder_failed:
            return True
        if gap_s < 1.5 * self._step_s:
            return False
        if unshown:
            return not self._hidden_frames
        slack_s = _REORDER_FRAMES * self._step_s
        nearby = Interval(last_s - slack_s, time_s + slack_s)
        return any(h.start_s < nearby.end_s and nearby.start_s < h.end_s for h in self._holes)
