"""`Video`: a file's frames, timed from the first one shown."""

import itertools
import math
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
from av.codec.hwaccel import hwdevices_available
from av.container import InputContainer

from longwatch.common.files import AnyPath
from longwatch.common.times import format_time
from longwatch.errors import OptionError, VideoError
from longwatch.video.container import MAX_SIDE, open_stream
from longwatch.video.cropping import stated_crop
from longwatch.video.decoding import DecodedFrame, DecodePass, OvershotError
from longwatch.video.display import FrameConverter
from longwatch.video.formats import BROADCAST
from longwatch.video.frame import Frame
from longwatch.video.readahead import read_ahead

# Times are rounded to microseconds; this absorbs that when one is looked up again.
_ROUNDING_S = 2e-6
_NO_TIMESTAMPS = 0x80  # FFmpeg's AVFMT_NOTIMESTAMPS
_BATCH_PIXELS = 6_000_000


class Video:
    """A local video file. It holds nothing open: each call makes its own pass over the file.

    Args:
        stream: the index of the video stream to read, in place of the main one.
        source_fps: time frames by counting them at this rate, whatever the file says.
        hardware: decode on a GPU or media engine, if one works here.

    Attributes:
        warnings: what has been found wrong or assumed so far.
        has_faults: a pass has met damage or a gap, of which it warns only once it ends.
        origin_s: the file's own stamp for time 0.
        crop: the part of the stored picture that the container asks to have shown.
        stated_duration_s, stated_fps: the header's claims, good only for estimates.
    """

    def __init__(
        self,
        path: AnyPath,
        *,
        stream: int | None = None,
        source_fps: float | None = None,
        hardware: bool = False,
    ) -> None:
        if source_fps is not None and not 0.001 <= source_fps <= 10_000:
            raise OptionError(f"--source-fps must be from 0.001 to 10000, not {source_fps}.")
        self.path = Path(path)
        self.warnings: list[str] = []
        self.has_faults = False
        self._counted_fps = source_fps
        self._hardware: str | None = None
        with open_stream(self.path, stream) as (container, video):
            self._stream_index = video.index
            if source_fps is None and container.format.flags & _NO_TIMESTAMPS:
                self._counted_fps = float(video.codec_context.framerate or video.guessed_rate or 25)
                self.warn(
                    f"The file has no timestamps, so times assume {self._counted_fps:.4g} frames "
                    "a second. If the camera recorded at another rate, give it as --source-fps."
                )
            decoding = DecodePass(video, self._counted_fps, draft=False)
            first = next(iter(decoding), None)
            if first is None:
                raise VideoError(
                    f"{self.path} has a video stream, but none of its frames decodes: it is "
                    f"damaged, encrypted, or over the limit of {MAX_SIDE}×{MAX_SIDE} pixels. "
                    "Check that a player can open it."
                )
            self.crop, aspect = stated_crop(self.path, video), video.sample_aspect_ratio
            self._converter = FrameConverter(first.picture, first.aspect, aspect, self.crop)
            pixels = first.picture.width * first.picture.height
            self._batch_size = min(max(_BATCH_PIXELS // pixels, 1), 16)
            self.origin_s = self._find_origin(decoding, first)
            self.stated_duration_s = container.duration and container.duration / av.time_base
            self.stated_fps = self._counted_fps or float(video.average_rate or 0) or None
        if hardware:
            self._find_hardware()

    def frames(
        self, start_s: float = 0.0, end_s: float = math.inf, *, draft: bool = False
    ) -> Iterator[Frame]:
        """Every frame shown from `start_s` until `end_s`, the first and last clipped to them.

        `draft` decodes faster, into pictures that are good only for their thumbnails.
        """

        def decode() -> Generator[Frame, None, None]:
            try:
                yield from self._frames(start_s, end_s, draft, skip=start_s > 0)
            except OvershotError:
                yield from self._frames(start_s, end_s, draft, skip=False)

        return read_ahead(decode(), self._batch_size)

    def frames_at(self, times_s: Iterable[float]) -> Iterator[Frame]:
        """The frame shown at each of the rising `times_s`."""
        pending = list(times_s)[::-1]
        if pending != sorted(pending, reverse=True):
            raise OptionError("Frames are fetched in one pass, so the times must not fall.")
        try:
            yield from self._frames_at(pending, skip=True)
        except OvershotError:
            yield from self._frames_at(pending, skip=False)

    @contextmanager
    def i_frames(self) -> Iterator[Callable[[float, float, int], Generator[Frame, None, None]]]:
        """A function that gives draft I-frames: from a time on, at least so far apart, and so many.

        Its calls share one pass. It gives none if their times cannot be trusted.
        """
        with self._decoding(draft=True) as decoding:

            def decode(start_s: float, gap_s: float, count: int) -> Generator[Frame, None, None]:
                if decoding.packets.has_true_times and not self._counted_fps:
                    decoding.wanted_s = start_s + self.origin_s - _ROUNDING_S
                    yield from map(self._frame, itertools.islice(decoding.i_frames(gap_s), count))

            yield lambda *wanted: read_ahead(decode(*wanted), 1)

    @contextmanager
    def stretches(self) -> Iterator[Callable[[float, float], Iterator[Frame]]]:
        """A function that gives the draft frames from an I-frame's time until a later time.

        Its calls share one pass, which skips what lies between them.
        """
        with self._decoding(draft=True) as decoding:
            frames, ahead, until_s = iter(decoding), list[DecodedFrame](), 0.0

            def decode(start_s: float, end_s: float) -> Generator[Frame, None, None]:
                nonlocal until_s
                if start_s > until_s:
                    decoding.skip_to_i_frame(start_s + self.origin_s)
                until_s, reached_s = end_s, start_s
                while decoded := ahead.pop() if ahead else next(frames, None):
                    if decoded.start_s - self.origin_s >= end_s - _ROUNDING_S:
                        ahead.append(decoded)
                        return
                    if decoded.end_s - self.origin_s > start_s + _ROUNDING_S:
                        yield (frame := self._frame(decoded, start_s, end_s))
                        reached_s = frame.end_s
                self._check_ending(decoding, reached_s, start_s, end_s)

            yield lambda *stretch: read_ahead(decode(*stretch), self._batch_size)
            self.warn(*decoding.damage.warnings(self.origin_s, 0, until_s))

    @contextmanager
    def container(self) -> Iterator[InputContainer]:
        """The open file, for reading its other streams."""
        with open_stream(self.path, self._stream_index) as (container, _):
            yield container

    @property
    def reading(self) -> tuple[int, float | None]:
        """What decides its frames and their times, besides the file."""
        return self._stream_index, self._counted_fps

    def warn(self, *warnings: str) -> None:
        self.warnings += [warning for warning in warnings if warning not in self.warnings]

    def _frames(self, start_s: float, end_s: float, draft: bool, skip: bool) -> Iterator[Frame]:
        with self._decoding(draft) as decoding:
            if skip:
                decoding.wanted_s = start_s + self.origin_s
            reached_s = 0.0
            for decoded in decoding:
                frame = self._frame(decoded, start_s, end_s)
                reached_s = round(decoded.end_s - self.origin_s, 6)
                self.has_faults |= decoding.damage.has_faults or bool(decoding.packets.lost_count)
                if reached_s > start_s + _ROUNDING_S or start_s == 0:
                    yield frame
                if reached_s >= end_s:
                    break
            else:
                self._check_ending(decoding, reached_s, start_s, end_s)
            self.warn(*decoding.damage.warnings(self.origin_s, start_s, end_s))
            if (self._counted_fps and decoding.damage.has_damage) or decoding.packets.lost_count:
                self.warn(
                    "The file is damaged, and its frames are timed by counting: if any are lost, "
                    "the times after them are early."
                )

    def _frames_at(self, pending: list[float], skip: bool) -> Iterator[Frame]:
        """Pops each time as it is served, so that a second attempt can carry on."""
        with self._decoding() as decoding:
            frames, decoded = iter(decoding), None
            while pending:
                wanted_s = pending[-1] + self.origin_s + _ROUNDING_S
                if skip:
                    decoding.wanted_s = wanted_s
                while decoded is None or decoded.end_s <= wanted_s:
                    if (decoded := next(frames, None)) is None:
                        raise OptionError(
                            f"{format_time(pending[-1], 2)} is past the end of {self.path}."
                        )
                pending.pop()
                yield self._frame(decoded)

    @contextmanager
    def _decoding(self, draft: bool = False) -> Iterator[DecodePass]:
        with open_stream(self.path, self._stream_index, self._hardware) as (_, stream):
            yield DecodePass(stream, self._counted_fps, draft)

    def _frame(self, decoded: DecodedFrame, start_s: float = 0.0, end_s: float = math.inf) -> Frame:
        time_s = max(round(decoded.start_s - self.origin_s, 6), start_s)
        until_s = min(round(decoded.end_s - self.origin_s, 6), end_s)
        return Frame(time_s, until_s, decoded.picture, decoded.aspect, self._converter)

    def _find_origin(self, decoding: DecodePass, first: DecodedFrame) -> float:
        """Time 0 is the first frame shown, unless damage took frames that a player would count."""
        packet = decoding.first_packet
        packet_s = decoding.packets.seconds(packet) if packet and not self._counted_fps else None
        if packet is None or packet_s is None:
            return first.start_s
        late_s = first.start_s - packet_s
        if late_s > 0 and not packet.is_keyframe:
            self.warn(
                f"The file starts without an I-frame: {late_s:.2f} s before the first one "
                "cannot be shown. Times count from the first frame that can."
            )
        elif late_s > 0 and decoding.damage.decoder_failed:
            self.warn(f"The first {late_s:.2f} s of the video are damaged and lost.")
            if decoding.packets.format not in BROADCAST:
                return packet_s
        return first.start_s

    def _find_hardware(self) -> None:
        for device in hwdevices_available():
            self._hardware = device
            with suppress(VideoError, RuntimeError), self._decoding() as decoding:
                if next(iter(decoding), None) is not None:
                    return
        self._hardware = None
        self.warn("No hardware decoder here can read this video, so it is decoded in software.")

    def _check_ending(
        self, decoding: DecodePass, reached_s: float, start_s: float, end_s: float
    ) -> None:
        ends = format_time(reached_s, 2)
        missing_s = decoding.packets.missing_data.missing_tail_s()
        if start_s > 0 and start_s + _ROUNDING_S >= reached_s:
            raise OptionError(
                f"--start {format_time(start_s, 2)} is past the end of {self.path}, which "
                f"{'ends' if missing_s is None else 'is cut short'} at {ends}. "
                "Give an earlier time."
            )
        if missing_s:
            self.warn(
                f"The video ends at {ends}, but its header promises more: it is cut short, and "
                f"{ends} to {format_time(reached_s + missing_s, 2)} is lost; or the "
                "header is wrong."
            )
        elif missing_s is not None:
            self.warn(f"The file is cut short or damaged at {ends}: anything after that is lost.")
        if end_s != math.inf:
            self.warn(f"--end {format_time(end_s, 2)} is past the end of the video, at {ends}.")
