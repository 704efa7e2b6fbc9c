"""The last 45 s of a live stream, from which an event is saved without encoding it again."""

from collections import deque
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

import av

from longwatch.common.files import staged
from longwatch.common.times import Interval
from longwatch.errors import VideoError

_KEPT_MS, _MAX_BYTES = 45_000, 256 << 20
_MILLISECOND = Fraction(1, 1000)


@dataclass
class _Group:
    """An I-frame, and the packets that depend on it, each with its time."""

    start_ms: int
    packets: list[tuple[int, bytes]] = field(default_factory=list)


class PacketBuffer:
    """Keeps whole groups of packets. `origin_ms` is the timestamp of time 0."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._stream, self._groups, self._bytes = stream, deque[_Group](), 0
        self.origin_ms = 0
        self.suffix = ".mp4" if stream.codec_context.name in ("h264", "hevc") else ".mkv"

    def add(self, packet: av.Packet) -> None:
        groups, time_ms = self._groups, packet.pts or 0
        if packet.is_keyframe:
            groups.append(_Group(time_ms))
        if groups:
            groups[-1].packets.append((time_ms, bytes(packet)))
            self._bytes += packet.size
        while self._bytes > _MAX_BYTES or (
            len(groups) > 1 and groups[1].start_ms < time_ms - _KEPT_MS
        ):
            self._bytes -= sum(len(data) for _, data in groups.popleft().packets)

    def save(self, start_s: float, path: Path, or_later: bool = False) -> Interval:
        """From the I-frame before `start_s`, `or_later` one, until now. It returns both ends."""
        groups, start_ms = list(self._groups), round(1000 * start_s) + self.origin_ms
        earlier = [
            n for n, g in enumerate(groups) if g.start_ms <= start_ms or (or_later and not n)
        ]
        if not earlier:
            raise VideoError("the stream has sent no I-frame to start it from")
        groups, first_ms = groups[earlier[-1] :], groups[earlier[-1]].start_ms
        keys = {group.start_ms - first_ms for group in groups}
        packets = [
            (ms - first_ms, data) for g in groups for ms, data in g.packets if ms >= first_ms
        ]
        try:
            with staged(path) as partial:
                self._write(packets, keys, partial)
                partial.chmod(0o600)  # footage is for its owner only
        except av.FFmpegError as error:
            raise VideoError(str(error.strerror)) from error
        begin_ms = first_ms - self.origin_ms
        return Interval(begin_ms / 1000, (begin_ms + max(ms for ms, _ in packets)) / 1000)

    def _write(self, packets: list[tuple[int, bytes]], keys: set[int], path: Path) -> None:
        # Decoding times must rise and never follow a picture's own, whatever the stream gave.
        rising: list[int] = []
        for time_ms in sorted(ms for ms, _ in packets):
            rising.append(max(time_ms, rising[-1] + 1) if rising else time_ms)
        delay_ms = max(dts - ms for dts, (ms, _) in zip(rising, packets, strict=True))
        step_ms = max(rising[-1] // max(len(rising) - 1, 1), 1)
        with av.open(path, "w") as out:
            stream = out.add_stream_from_template(self._stream, opaque=True)
            # A stream that was joined between I-frames had no size yet when it was opened.
            stream.width, stream.height = self._stream.width, self._stream.height
            for decode_ms, (time_ms, data) in zip(rising, packets, strict=True):
                packet = av.Packet(data)
                packet.stream, packet.time_base, packet.duration = stream, _MILLISECOND, step_ms
                packet.pts, packet.dts = time_ms, decode_ms - delay_ms
                packet.is_keyframe = time_ms in keys
                out.mux(packet)
