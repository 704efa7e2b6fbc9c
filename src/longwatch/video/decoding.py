"""One pass over a stream: packets in, frames out in order, each with its time."""

import itertools
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import av
from av.container import InputContainer

from longwatch.video.container import decoder_of
from longwatch.video.formats import TRACELESS
from longwatch.video.losses import Losses
from longwatch.video.packets import Packets

# Decoding starts this long before a wanted frame, so that reordering has settled by then.
_RUN_IN_S = 0.25
# Nearer than this, reading on is as quick as seeking.
_SEEK_BEYOND_S = 30.0
# Packets wait undecoded in case a later key frame makes them needless, but only this many bytes.
_MAX_HELD_BYTES = 32 << 20
# Frames whose stamps are out of order are sorted out within this many neighbours.
_LOOKAHEAD = 4
# A stamp further than this beyond all its successors is wrong, not merely early.
_DISORDER_S = 1.0
# Frames are at least this far apart, so that they still differ once rounded to microseconds.
_TICK_S = 1e-5
# Smaller packets are placeholders for a repeated picture, and owe no frame.
_PLACEHOLDER_BYTES = 8


class OvershotError(Exception):
    """Skipping ahead landed after the wanted frame: the file's key frames cannot be trusted."""


@dataclass(slots=True)
class Decoded:
    picture: av.VideoFrame
    aspect: float  # of its pixels, as the codec states it
    start_s: float
    end_s: float = math.inf


class Decoding:
    """Iterate once. Times are on the stream's clock, or counted from 0 at `counted_fps`.

    Raising `wanted_s` during the pass lets it skip ahead, by seeking or by leaving packets
    undecoded; every frame from the one shown at `wanted_s` on still comes out.
    """

    def __init__(
        self,
        container: InputContainer,
        stream: av.VideoStream,
        counted_fps: float | None,
        draft: bool = False,
    ) -> None:
        self._step_s = 1 / float(counted_fps or stream.guessed_rate or 25)
        self.losses = Losses(
            self._step_s,
            traceless=container.format.name in TRACELESS,
            hidden_frames=stream.codec_context.name == "vp8",
        )
        self.packets = Packets(container, stream, self.losses)
        self.wanted_s = -math.inf
        self.first_packet: av.Packet | None = None
        self.failures = 0
        self._codec = decoder_of(stream, draft)
        self._counted_fps = counted_fps
        self._landing_s: float | None = None  # after a skip: a key frame is due by this time

    def __iter__(self) -> Iterator[Decoded]:
        held: Decoded | None = None
        for frame in self._in_order():
            picture = frame.picture
            self.losses.note_frame(frame.start_s, corrupt=picture.is_corrupt, key=picture.key_frame)
            if held is not None:
                held.end_s = frame.start_s
                yield held
            held = frame
        if held is not None:
            stated_s = 0.0 if self._counted_fps else held.picture.duration * self.packets.tick_s
            held.end_s = held.start_s + (stated_s if stated_s > 0 else self._step_s)
            held.end_s += self.packets.repeats * self._step_s
            self.losses.note_end(held.end_s)
            yield held

    def _in_order(self) -> Iterator[Decoded]:
        """Frames with strictly rising times. The decoder's order is right, whatever the stamps."""
        window: deque[Decoded] = deque()
        last_s = -math.inf
        stamped = self._stamped()
        while True:
            window.extend(itertools.islice(stamped, _LOOKAHEAD + 1 - len(window)))
            if not window:
                return
            frame = window.popleft()
            later = [other for other in window if other.start_s > last_s + 2 * _TICK_S]
            soonest = min(later, key=lambda other: other.start_s, default=None)
            if soonest is not None and soonest.start_s < frame.start_s:
                if frame.start_s < max(other.start_s for other in later) + _DISORDER_S:
                    frame.start_s, soonest.start_s = soonest.start_s, frame.start_s
                else:
                    frame.start_s = soonest.start_s - self._step_s
            if frame.start_s < last_s + _TICK_S:
                room_s = soonest.start_s - last_s if soonest else math.inf
                frame.start_s = last_s + min(self._step_s, room_s / 2)
            last_s = frame.start_s
            yield frame

    def _stamped(self) -> Iterator[Decoded]:
        time_s = -self._step_s
        for count, picture in enumerate(self._pictures()):
            stamp_s = (
                count / self._counted_fps if self._counted_fps else self.packets.seconds(picture)
            )
            time_s = time_s + self._step_s if stamp_s is None else stamp_s
            if self._landing_s is not None:
                if time_s > self._landing_s:
                    raise OvershotError
                if not picture.key_frame:
                    continue  # an open GOP's leading frames lean on what was skipped
                self._landing_s = None
            yield Decoded(picture, float(self._codec.sample_aspect_ratio or 1), time_s)
        if self._landing_s is not None:
            raise OvershotError

    def _pictures(self) -> Iterator[av.VideoFrame]:
        for packet in self._needed_packets():
            time_s = None if self._counted_fps else self.packets.seconds(packet)
            if time_s is not None and packet.size > _PLACEHOLDER_BYTES and not packet.is_discard:
                self.losses.note_packet(time_s)
            yield from self._decode(packet)
        yield from self._decode(None)

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            return self._codec.decode(packet)
        except av.error.MemoryError as error:
            raise MemoryError from error
        except av.FFmpegError:
            self.failures += 1
            self.losses.note_failure()
            return []

    def _needed_packets(self) -> Iterator[av.Packet]:
        held: list[av.Packet] = []
        held_bytes = 0
        sought_s = -math.inf
        packets = iter(self.packets)
        while (packet := next(packets, None)) is not None:
            if self.first_packet is None and not packet.is_discard:
                self.first_packet = packet
            time_s = None if self._counted_fps else self.packets.seconds(packet)
            goal_s = self.wanted_s - _RUN_IN_S
            early = time_s is not None and time_s <= goal_s
            if early and time_s is not None and goal_s > max(time_s + _SEEK_BEYOND_S, sought_s):
                sought_s = goal_s
                if self.packets.seek(goal_s):
                    packets, held, held_bytes = iter(self.packets), [], 0
                    self._start_afresh()
                    continue
            if early and packet.is_keyframe and held and not packet.is_discard:
                held, held_bytes = [], 0
                self._start_afresh()
            held.append(packet)
            held_bytes += packet.size
            if not early or held_bytes > _MAX_HELD_BYTES:
                yield from held
                held, held_bytes = [], 0
        yield from held

    def _start_afresh(self) -> None:
        self._codec.flush_buffers()
        self._landing_s = self.wanted_s
        self.losses.note_skip()
