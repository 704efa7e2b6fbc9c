"""A video stream's packets on one rising clock, with a note of the bytes that went missing."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer

from longwatch.video.boxes import asf_stated_size, mp4_trailer_size
from longwatch.video.losses import Losses

# Broadcast formats have no index, and a clock that may restart anywhere.
BROADCAST = {"mpegts", "mpeg"}
# These store only decoding times; FFmpeg's guess at their presentation times is often wrong.
_DECODE_ORDER = {"avi", "asf"}
MP4 = "mov,mp4,m4a,3gp,3g2,mj2"
MATROSKA = "matroska,webm"

# A broadcast clock that leaps further than this onto a key frame is another recording, not a
# pause. It is the threshold of FFmpeg's own player.
_LEAP_S = 10.0
# Unless this many unreadable bytes came first: then the leap is the time that they held.
_LEAP_BYTES = 32_768
# Stamps that step back by less than this are out of order, not restarted.
_JITTER_S = 1.0
_TRAILING_BYTES = 64  # of padding after the last packet
# A demuxer that fails this often in a row is not moving forward.
_MAX_READ_ERRORS = 1000


class Packets:
    """Iterates over the stream's packets, restamped so that joined recordings follow each other."""

    def __init__(self, container: InputContainer, stream: av.VideoStream, losses: Losses) -> None:
        self._container, self._stream, self._losses = container, stream, losses
        self.format = container.format.name
        self.tick_s = float(stream.time_base or Fraction(1, 90_000))
        self.repeats = 0  # empty packets since the last real one; each shows its picture again
        self._offset = 0  # added to every stamp; this and the next three are in ticks
        self._last: int | None = None
        self._step = 0
        self._end = 0
        self._end_of_all_s = 0.0  # of any stream, on the file's own clock
        self._position: int | None = None  # where the next video packet should start, in bytes
        self._overhead = 0  # the most container bytes seen between two video packets
        self._bytes_end = self._video_start = self._video_bytes_end = 0
        self._fragmented = self.format == MP4 and not stream.frames
        self._duration = 0  # of the last packet
        self._count = 0  # Ogg's number for the last frame
        self._gave_up = False
        # After damage, FFmpeg's AVI demuxer counts on as if nothing were missing.
        self._avi_stamps = (
            {entry.pos + 8: entry.timestamp for entry in stream.index_entries}
            if self.format == "avi"
            else {}
        )

    def seconds(self, item: av.Packet | av.VideoFrame) -> float | None:
        """When a packet or frame is shown, on the stream's clock."""
        stamp = item.dts if self.format in _DECODE_ORDER or item.pts is None else item.pts
        return None if stamp is None else stamp * self.tick_s

    def __iter__(self) -> Iterator[av.Packet]:
        for (packet, hole), (following, _) in itertools.pairwise(
            itertools.chain(self._read(), [(None, 0)])
        ):
            assert packet is not None
            before = self._last
            self._restamp(packet, following, hole)
            if (hole or packet.is_corrupt) and (time_s := self.seconds(packet)) is not None:
                self._losses.note_hole(time_s if before is None else before * self.tick_s, time_s)
            yield packet

    def seek(self, time_s: float) -> bool:
        """Move to a key frame at or before `time_s`, if an index can be trusted to find one.

        Iterate afresh afterwards.
        """
        listed_s = (self._container.duration or 0) / av.time_base
        if self._offset or not (
            self.format == MP4 or (self.format == MATROSKA and time_s < listed_s)
        ):
            return False
        with suppress(av.FFmpegError, OSError):  # the decoder checks where it lands
            self._container.seek(int(time_s / self.tick_s), stream=self._stream)
        self._last = self._position = None
        return True

    def missing_tail_s(self) -> float | None:
        """After the last packet: the seconds the header promised beyond it.

        0.0 if the file stops short by an unknown amount, and None if it ends properly.
        """
        container, stream = self._container, self._stream
        size = container.size or 0
        if self.format in BROADCAST:
            whole = self.format != "mpegts" or any(size % unit == 0 for unit in (188, 192, 204))
            # Much data after the last picture is a recording that could not be followed.
            followed = size - self._video_bytes_end < max(_LEAP_BYTES, size // 20)
            return None if whole and followed and not self._gave_up else 0.0
        if self.format == "asf" and not container.duration:
            return 0.0 if asf_stated_size(Path(container.name)) > size else None
        # A fragmented MP4 is only as long as the fragments found before a broken one.
        unread = size - self._bytes_end if self._fragmented else 0
        if unread and unread > mp4_trailer_size(Path(container.name)) + _TRAILING_BYTES:
            return 0.0
        if self.format == MP4 and stream.duration:
            short_s = ((stream.start_time or 0) + stream.duration - self._end) * self.tick_s
        elif self.format == "avi" and stream.frames:
            missing = stream.frames - (self._last or 0) - self._step  # its header counts exactly
            return missing * self.tick_s if missing > 0 and self._step else None
        elif container.duration and self._last is not None:
            short_s = container.duration / av.time_base - self._end_of_all_s
        else:
            unread = size - self._position if self._position is not None else 0
            return 0.0 if self._gave_up or self._is_hole(unread) else None
        return short_s if short_s > 1.5 * self._step * self.tick_s + 0.05 else None

    def _read(self) -> Iterator[tuple[av.Packet, int]]:
        """Each video packet, and how many unreadable bytes came before it."""
        errors = 0
        while errors < _MAX_READ_ERRORS:
            try:
                for packet in self._container.demux():
                    if packet.pts is not None and packet.time_base:
                        end_s = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                        self._end_of_all_s = max(self._end_of_all_s, end_s)
                    self._bytes_end = max(self._bytes_end, (packet.pos or 0) + packet.size)
                    if packet.stream_index != self._stream.index:
                        if self._position is not None:
                            self._position += packet.size
                    elif self._is_left_over(packet):
                        continue
                    elif packet.size:
                        yield packet, self._account_for(packet) or errors
                        errors = self.repeats = 0
                    elif packet.pts is not None:
                        self.repeats += 1
                break
            except (av.FFmpegError, OSError, IndexError):
                errors += 1
        self._gave_up = errors > 0

    def _is_left_over(self, packet: av.Packet) -> bool:
        """The last packet before a join of renumbered streams turns up only at the very end."""
        return self.format == "mpegts" and packet.pos is not None and packet.pos < self._video_start

    def _account_for(self, packet: av.Packet) -> int:
        """The bytes skipped before `packet`, if more than the container's framing explains."""
        if self._fragmented and packet.dts is not None:  # its durations leave no time uncovered
            covered, self._duration = self._duration, packet.duration or 0
            return int(
                self._last is not None and packet.dts + self._offset > self._last + 2 * covered
            )
        if packet.pos is None or self.format == MP4:
            return 0
        if self.format == "ogg":  # its positions are those of whole pages, but it counts frames
            skipped = (packet.pts or 0) - self._count - self.repeats - 1
            self._count = packet.pts or 0
            return max(skipped, 0) if self._last is not None else 0
        skipped = 0 if self._position is None else packet.pos - self._position
        self._video_start = packet.pos
        self._position = self._video_bytes_end = packet.pos + packet.size
        if self._is_hole(skipped):
            self._overhead += max(self._overhead, 32) // 4  # framing that recurs is soon accepted
            return skipped
        self._overhead = max(self._overhead, skipped)
        return 0

    def _is_hole(self, skipped_bytes: int) -> bool:
        return skipped_bytes > 2 * self._overhead + 48

    def _restamp(self, packet: av.Packet, following: av.Packet | None, hole: int) -> None:
        if packet.pos in self._avi_stamps:
            packet.dts = self._avi_stamps[packet.pos]
        stamp = packet.dts
        if stamp is None:  # Matroska's first few: only decoding times show a jump reliably
            if packet.pts is not None:
                packet.pts += self._offset
                self._end = max(self._end, packet.pts + (packet.duration or 0))
            return
        shown = stamp if packet.pts is None else packet.pts
        shift = self._offset
        if self._last is not None:
            jump = stamp + shift - self._last
            jump_s = jump * self.tick_s
            restarted = jump_s < -_JITTER_S or (jump < 0 and packet.is_keyframe)
            leapt = self.format in BROADCAST and jump_s > _LEAP_S and packet.is_keyframe
            if abs(jump_s) > _JITTER_S and self._resumes(following, abs(jump)):
                shift = self._last + self._step - stamp  # one wrong stamp moves nothing else
            elif restarted or (leapt and hole < _LEAP_BYTES):
                shift = self._last + self._step - stamp
                if packet.is_keyframe:
                    shift = self._end - shown
                self._offset = shift
                self._losses.note_join((shown + shift) * self.tick_s, jump_s)
            elif jump > 0:
                self._step = min(jump, 2 * self._step or jump)
        self._last = stamp + shift
        self._end = max(self._end, shown + shift + (packet.duration or self._step))
        packet.pts = None if packet.pts is None else packet.pts + shift
        packet.dts = self._last

    def _resumes(self, following: av.Packet | None, jump: int) -> bool:
        """Whether the next packet carries on from before a jump."""
        if following is None or following.dts is None or self._last is None:
            return False
        return 0 < following.dts + self._offset - self._last < min(jump, _JITTER_S / self.tick_s)
