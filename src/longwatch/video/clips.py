"""A stretch of a video as an MP4 that any player or browser opens."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import Colorspace
from PIL import Image

from longwatch.common.files import staged
from longwatch.video.reader import Video
from longwatch.video.streams import has_sound, sound

_TICK = Fraction(1, 90_000)
_RATE = 48_000


class Part(NamedTuple):
    """A stretch of a video. `marked` is given each picture, with its time in that video."""

    video: Video
    start_s: float
    end_s: float
    marked: Callable[[Image.Image, float], Image.Image] = lambda image, time_s: image


def cut_clip(video: Video, start_s: float, end_s: float, path: Path, side: int = 1920) -> None:
    join_clip([Part(video, start_s, end_s)], path, side)


def join_clip(parts: Sequence[Part], path: Path, side: int = 1920) -> None:
    """Encode afresh, as H.264 and AAC: copied packets could start only at an I-frame."""
    starts_s = itertools.accumulate((part.end_s - part.start_s for part in parts), initial=0.0)
    shifted = [(part, at_s - part.start_s) for part, at_s in zip(parts, starts_s, strict=False)]
    shown = (
        (part.marked(frame.image(), frame.time_s), frame.time_s + by_s, frame.end_s + by_s)
        for part, by_s in shifted
        for frame in part.video.frames(part.start_s, part.end_s)
    )
    heard = [(part, by_s) for part, by_s in shifted if has_sound(part.video)]
    # The staged path is absolute, so FFmpeg cannot take it for a protocol.
    with staged(path) as partial, av.open(partial, "w", "mp4", {"movflags": "faststart"}) as out:
        pictures = out.add_stream("libx264", options={"crf": "20", "preset": "veryfast"})
        audio = out.add_stream("aac", _RATE, layout="stereo") if heard else None
        for packet in _encode(pictures, shown, side):
            out.mux(packet)
        if audio is not None:
            for frame in _sound_frames(heard):
                out.mux(audio.encode(frame))
            out.mux(audio.encode())


def _encode(
    stream: av.VideoStream, shown: Iterator[tuple[Image.Image, float, float]], side: int
) -> Iterator[av.Packet]:
    first = next(shown)
    size = first[0].size
    shrink = min(side / max(size), 1)
    stream.width, stream.height = (max(round(each * shrink / 2) * 2, 2) for each in size)
    codec = stream.codec_context
    codec.time_base, codec.colorspace, codec.max_b_frames = _TICK, Colorspace.ITU709, 0
    lengths: dict[int | None, int] = {}

    def packets(picture: av.VideoFrame | None) -> Iterator[av.Packet]:
        for packet in stream.encode(picture):
            packet.duration = lengths.pop(packet.pts)  # or a last frame that lingers is cut short
            yield packet

    tick = -1
    for image, start_s, end_s in itertools.chain([first], shown):
        picture = av.VideoFrame.from_image(image).reformat(
            stream.width, stream.height, "yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG"
        )
        tick = max(round(start_s / _TICK), tick + 1)
        picture.pts, picture.time_base = tick, _TICK
        lengths[tick] = max(round((end_s - start_s) / _TICK), 1)
        yield from packets(picture)
    yield from packets(None)


def _sound_frames(parts: Sequence[tuple[Part, float]]) -> Iterator[av.AudioFrame]:
    written = 0
    pieces = (
        (time_s + by_s, samples)
        for part, by_s in parts
        for time_s, samples in sound(part.video, _RATE, "stereo", part.start_s, part.end_s)
    )
    for time_s, samples in pieces:
        gap = max(round(time_s * _RATE) - written, 0)
        filled = np.ascontiguousarray(np.pad(samples, ((0, 0), (gap, 0))))
        frame = av.AudioFrame.from_ndarray(filled, "fltp", "stereo")
        frame.sample_rate, frame.pts = _RATE, written
        written += frame.samples
        yield frame
