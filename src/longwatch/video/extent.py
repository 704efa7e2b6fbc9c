"""Which parts of a file its packets account for. FFmpeg passes over the rest without a word."""

from pathlib import Path

import av
from av.container import InputContainer

from longwatch.video.clock import Clock
from longwatch.video.formats import BROADCAST, MP4

MANY_BYTES = 32_768  # more than a join or a muxer's padding leaves unread

_PADDING_BYTES = 64
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


class Extent:
    def __init__(self, container: InputContainer, stream: av.VideoStream, clock: Clock) -> None:
        self._container, self._stream, self._clock = container, stream, clock
        self._format = container.format.name
        self._fragmented = self._format == MP4 and not stream.frames
        self._end_s, self._end = 0.0, 0  # of any stream's packets: in time, and in bytes
        self._video_start = self._video_end = 0  # of the last video packet, in bytes
        self._due: int | None = None  # where the next one should start
        self._due_stamp: int | None = None  # and, where durations tell, its decoding time
        self._overhead = 0  # the most container bytes seen between two

    def note_seek(self) -> None:
        self._due = self._due_stamp = None

    def is_left_over(self, packet: av.Packet) -> bool:
        """The last packet before a join of renumbered streams turns up only at the very end."""
        return (
            self._format == "mpegts" and packet.pos is not None and packet.pos < self._video_start
        )

    def account_for(self, packet: av.Packet) -> int:
        """Take in a packet of any stream. For video, how much went missing just before it.

        That is in bytes, or 1 where only the stamps tell.
        """
        if packet.pts is not None and packet.time_base:
            end_s = float((packet.pts + (packet.duration or 0)) * packet.time_base)
            self._end_s = max(self._end_s, end_s)
        self._end = max(self._end, (packet.pos or 0) + packet.size)
        if packet.stream_index != self._stream.index:
            self._due = None if self._due is None else self._due + packet.size
            return 0
        if (self._fragmented or self._format == "ogg") and packet.dts is not None:
            # Their positions say nothing, but their durations leave no time uncovered.
            late = self._due_stamp is not None and packet.dts >= self._due_stamp
            self._due_stamp = packet.dts + 2 * (packet.duration or 1)
            return int(late)
        if packet.pos is None or not packet.size or self._format == MP4:
            return 0

        skipped = 0 if self._due is None else packet.pos - self._due
        self._video_start = packet.pos
        self._due = self._video_end = packet.pos + packet.size
        if self._is_hole(skipped):
            self._overhead += max(self._overhead, 32) // 4  # framing that recurs is soon accepted
            return skipped
        self._overhead = max(self._overhead, skipped)
        return 0

    def missing_tail_s(self, gave_up: bool) -> float | None:
        """After the last packet: the seconds that the header promised beyond it.

        0.0 if the file stops short by an unknown amount, and None if it ends properly.
        """
        container, stream, clock = self._container, self._stream, self._clock
        if self._stops_short(gave_up):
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

    def _stops_short(self, gave_up: bool) -> bool:
        """For files whose stated duration, if any, is only that of what could be read."""
        size, path = self._container.size or 0, Path(self._container.name)
        if self._format in BROADCAST:
            torn = self._format == "mpegts" and all(size % unit for unit in (188, 192, 204))
            # Much data after the last picture is a recording that could not be followed.
            return gave_up or torn or size - self._video_end >= max(MANY_BYTES, size // 20)
        if self._fragmented:
            return size - self._end > _mp4_trailer_size(path) + _PADDING_BYTES
        if self._container.duration:
            return False
        if self._format == "asf":
            return _asf_stated_size(path) > size
        return gave_up or (self._due is not None and self._is_hole(size - self._due))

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
