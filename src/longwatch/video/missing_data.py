"""Find the parts of a file that no packet accounts for. FFmpeg skips them without any error."""

from pathlib import Path
from typing import cast

import av
from av.container import InputContainer

from longwatch.video.formats import BROADCAST, MP4
from longwatch.video.timestamps import StreamClock

LARGE_HOLE_BYTES = 32_768  # more than a join or a muxer's padding leaves unread

_PADDING_BYTES = 64
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


class MissingDataDetector:
    def __init__(self, stream: av.VideoStream, clock: StreamClock) -> None:
        self._container = cast(InputContainer, stream.container)
        self._stream, self._clock, self._format = stream, clock, stream.container.format.name
        self.gave_up = False  # whether reading ended on errors
        self._fragmented = self._format == MP4 and not stream.frames
        self._end_s, self._end = 0.0, 0  # of any stream's packets: in time, and in bytes
        self._video_start = self._video_end = 0  # of the last video packet, in bytes
        self._next_pos: int | None = None  # where the next one should start
        self._late_dts: int | None = None  # a decoding time that would show that one is missing
        self._overhead = 0  # the most container bytes seen between two packets

    def note_seek(self) -> None:
        self._next_pos = self._late_dts = None

    def is_left_over(self, packet: av.Packet) -> bool:
        """The last packet before a join of renumbered streams turns up only at the very end."""
        is_behind = packet.pos is not None and packet.pos < self._video_start
        return self._format == "mpegts" and is_behind

    def account_for(self, packet: av.Packet) -> int:
        """Take in a packet of any stream. For video, how much went missing just before it.

        That is in bytes, or 1 where only the stamps tell.
        """
        if packet.pts is not None and packet.time_base:
            end_s = float((packet.pts + (packet.duration or 0)) * packet.time_base)
            self._end_s = max(self._end_s, end_s)
        self._end = max(self._end, (packet.pos or 0) + packet.size)
        if packet.stream_index != self._stream.index:
            if self._next_pos is not None:
                self._next_pos += packet.size
            return 0
        if (self._fragmented or self._format == "ogg") and packet.dts is not None:
            # Their positions say nothing, but their durations leave no time uncovered.
            late = self._late_dts is not None and packet.dts >= self._late_dts
            self._late_dts = packet.dts + 2 * (packet.duration or 1)
            return int(late)
        if packet.pos is None or not packet.size or self._format == MP4:
            return 0

        skipped = 0 if self._next_pos is None else packet.pos - self._next_pos
        self._video_start = packet.pos
        self._next_pos = self._video_end = packet.pos + packet.size
        if self._is_hole(skipped):
            self._overhead += max(self._overhead, 32) // 4  # framing that recurs is soon accepted
            return skipped
        self._overhead = max(self._overhead, skipped)
        return 0

    def missing_tail_s(self) -> float | None:
        """After the last packet: the seconds that the header promised beyond it.

        0.0 if the file stops short by an unknown amount, and None if it ends properly.
        """
        container, stream, clock = self._container, self._stream, self._clock
        if self._stops_short():
            return 0.0
        if self._format == "avi" and stream.frames:
            missing = stream.frames - (clock.last or 0) - clock.step  # its header counts exactly
            return missing * clock.tick_s if missing > 0 and clock.step else None
        if self._format == MP4 and stream.duration:
            short_s = ((stream.start_time or 0) + stream.duration - clock.end) * clock.tick_s
        elif container.duration and clock.last is not None and self._format not in BROADCAST:
            short_s = container.duration / av.time_base - self._end_s
        else:
            return None
        return short_s if short_s > 1.5 * clock.step * clock.tick_s + 0.05 else None

    def _stops_short(self) -> bool:
        """For files whose stated duration, if any, is only that of what could be read."""
        size, path = self._container.size or 0, Path(self._container.name)
        if self._format in BROADCAST:
            torn = self._format == "mpegts" and all(size % unit for unit in (188, 192, 204))
            # Much data after the last picture is a recording that could not be followed.
            unread = size - self._video_end >= max(LARGE_HOLE_BYTES, size // 20)
            return self.gave_up or torn or unread
        if self._fragmented:
            return size - self._end > _mp4_trailer_size(path) + _PADDING_BYTES
        if self._container.duration:
            return False
        if self._format == "asf":
            return _asf_stated_size(path) > size
        return self.gave_up or (self._next_pos is not None and self._is_hole(size - self._next_pos))

    def _is_hole(self, skipped_bytes: int) -> bool:
        """Whether that is more than the container's own framing explains."""
        return skipped_bytes > 2 * self._overhead + 48


def _asf_stated_size(path: Path) -> int:
    """FFmpeg drops the duration of an ASF file that is shorter than this."""
    with path.open("rb") as file:
        _, _, properties = file.read(1 << 16).partition(_ASF_FILE_PROPERTIES)
    return int.from_bytes(properties[24:32], "little")


def _mp4_trailer_size(path: Path) -> int:
    """The bytes of the seek table (mfra) that may close a fragmented MP4."""
    with path.open("rb") as file:
        file.seek(-16, 2)
        last = file.read()
    return int.from_bytes(last[12:], "big") if last[4:8] == b"mfro" else 0
