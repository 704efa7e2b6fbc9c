"""One pass over a stream: packets in, frames out in order, each with its time."""

import itertools
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import av

from longwatch.video.container import decoder_of
from longwatch.video.packets import PacketReader

# Decoding starts this long before a wanted frame, so that reordering has settled by then.
_RUN_IN_S = 0.25
# Nearer than this, reading on is as quick as seeking.
_SEEK_BEYOND_S = 30.0
# Packets wait undecoded in case a later I-frame makes them needless, but only this many bytes.
_MAX_HELD_BYTES = 32 << 20
# Frames whose stamps are out of order are sorted out within this many neighbours.
_LOOKAHEAD = 4
# A stamp further than this beyond all its successors is wrong, not merely early.
_DISORDER_S = 1.0
# Frames are at least this far apart, so that they still differ once rounded to microseconds.
_MIN_GAP_S = 1e-5
# Smaller packets are placeholders for a repeated picture, and give no frame.
_PLACEHOLDER_BYTES = 8


class OvershotError(Exception):
    """Skipping ahead landed after the wanted frame: the file's I-frames cannot be trusted."""


@dataclass(slots=True)
class DecodedFrame:
    picture: av.VideoFrame
    aspect: float  # of its pixels, as the codec states it
    start_s: float
    end_s: float = math.inf


class DecodePass:
    """One pass, to be iterated once. Times are the stream's, or counted at `counted_fps`.

    Raising `wanted_s` during the pass lets it skip ahead, by seeking or by leaving packets
    undecoded; every frame from the one shown at `wanted_s` on still comes out.
    """

    def __init__(self, stream: av.VideoStream, counted_fps: float | None, draft: bool) -> None:
        self._step_s = 1 / float(counted_fps or stream.guessed_rate or 25)
        self.packets = PacketReader(stream, self._step_s)
        self.damage = self.packets.damage
        self.wanted_s = -math.inf
        self.first_packet: av.Packet | None = None
        self._codec = decoder_of(stream, draft)
        self._counted_fps = counted_fps
        self._unread: Iterator[av.Packet] | None = None  # by `i_frames`
        self._landing_s: float | None = None  # after a skip: an I-frame is due by this time

    def __iter__(self) -> Iterator[DecodedFrame]:
        held: DecodedFrame | None = None
        for frame in self._in_order():
            picture = frame.picture
            self.damage.note_frame(frame.start_s, corrupt=picture.is_corrupt, key=picture.key_frame)
            if held is not None:
                held.end_s = frame.start_s
                yield held
            held = frame
        if held is not None:
            stated_s = 0.0 if self._counted_fps else held.picture.duration * self.packets.tick_s
            held.end_s = held.start_s + (stated_s if stated_s > 0 else self._step_s)
            held.end_s += self.packets.repeats * self._step_s
            self.damage.note_end(held.end_s)
            yield held

    def skip_to_i_frame(self, time_s: float) -> None:
        """Decoding starts at that very frame, which needs no run-in."""
        self.wanted_s = max(self.wanted_s, time_s + _RUN_IN_S + _MIN_GAP_S)

    def i_frames(self, least_gap_s: float) -> Iterator[DecodedFrame]:
        """In place of iterating: the I-frames from `wanted_s` on, no two within `least_gap_s`.

        A later call goes on from where this one was left.
        """
        if self._unread is None:
            self._codec.thread_count, self._unread = 1, iter(self.packets)
        for packet in self._unread:
            time_s = self.packets.seconds(packet)
            if packet.is_discard or not packet.is_keyframe or time_s is None:
                continue
            if time_s >= self.wanted_s:
                pictures = [*self._decode(packet), *self._decode(None)]
                aspect = float(self._codec.sample_aspect_ratio or 1)
                self._codec.flush_buffers()
                if pictures:
                    self.wanted_s = time_s + least_gap_s
                    yield DecodedFrame(pictures[0], aspect, time_s, time_s + self._step_s)

    def _in_order(self) -> Iterator[DecodedFrame]:
        """Frames with strictly rising times. The decoder's order is right, whatever the stamps."""
        window: deque[DecodedFrame] = deque()
        last_s = -math.inf
        timed = self._timed_frames()
        while True:
            window.extend(itertools.islice(timed, _LOOKAHEAD + 1 - len(window)))
            if not window:
                return
            frame = window.popleft()
            later = [other for other in window if other.start_s > last_s + 2 * _MIN_GAP_S]
            soonest = min(later, key=lambda other: other.start_s, default=None)
            if soonest is not None and soonest.start_s < frame.start_s:
                if frame.start_s < max(other.start_s for other in later) + _DISORDER_S:
                    frame.start_s, soonest.start_s = soonest.start_s, frame.start_s
                else:
                    frame.start_s = soonest.start_s - self._step_s
            if frame.start_s < last_s + _MIN_GAP_S:
                room_s = soonest.start_s - last_s if soonest else math.inf
                frame.start_s = last_s + min(self._step_s, room_s / 2)
            last_s = frame.start_s
            yield frame

    def _timed_frames(self) -> Iterator[DecodedFrame]:
        time_s, latest_s, given_s = -self._step_s, -math.inf, -math.inf
        for count, picture in enumerate(self._pictures()):
            if self._counted_fps:
                time_s = count / self._counted_fps
            else:
                stamp_s = self.packets.seconds(picture)
                time_s = time_s + self._step_s if stamp_s is None else stamp_s
            if self._landing_s is not None:
                if time_s > self._landing_s:
                    raise OvershotError
                if not picture.key_frame:
                    continue  # an open GOP's leading frames depend on what was skipped
                self._landing_s, given_s = None, latest_s
            if time_s <= given_s:
                continue  # the nearest I-frame may lie before frames that were given already
            latest_s, given_s = time_s, -math.inf
            yield DecodedFrame(picture, float(self._codec.sample_aspect_ratio or 1), time_s)
        if self._landing_s is not None:
            raise OvershotError

    def _pictures(self) -> Iterator[av.VideoFrame]:
        for packet in self._needed_packets():
            time_s = None if self._counted_fps else self.packets.seconds(packet)
            if time_s is not None and packet.size > _PLACEHOLDER_BYTES and not packet.is_discard:
                self.damage.note_packet(time_s)
            yield from self._decode(packet)
        yield from self._decode(None)

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            return self._codec.decode(packet)
        except av.error.MemoryError as error:
            raise MemoryError from error
        except av.FFmpegError:
            self.damage.decoder_failed = True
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
                    self._reset_decoder()
                    continue
            if early and packet.is_keyframe and held and not packet.is_discard:
                held, held_bytes = [], 0
                self._reset_decoder()
            held.append(packet)
            held_bytes += packet.size
            if not early or held_bytes > _MAX_HELD_BYTES:
                yield from held
                held, held_bytes = [], 0
        yield from held

    def _reset_decoder(self) -> None:
        self._codec.flush_buffers()
        self._landing_s = self.wanted_s
        self.damage.note_skip()
