"""Pictures and previews for the page, with the latest remembered."""

import functools
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageOps

from longwatch.apps.web.catalogue import ServedVideo
from longwatch.common.text import valid_text
from longwatch.common.times import Interval, format_clock, format_time
from longwatch.outputs.captions import captioned
from longwatch.outputs.frames.stills import stills
from longwatch.sampling import Box
from longwatch.sampling.regions import crop_to
from longwatch.video import Video
from longwatch.video.clips import Part, cut_clip, join_clip
from longwatch.video.container import check_file
from longwatch.video.jpeg import jpeg_of
from longwatch.video.playback import browser_type
from longwatch.video.recordings import Recording

PREVIEW_S, MAX_CLIP_S = 8.0, 600.0
_CAPTIONED_WIDTH = 480  # at least, so that the caption fits
_PREVIEW_SIDE, _CROP_SIDE = 854, 224


@dataclass(frozen=True)
class Playback:
    """With no `media_type`, play it from previews of `preview_s` each."""

    media_type: str | None
    stated_duration_s: float | None
    preview_s: float = PREVIEW_S


@dataclass(frozen=True)
class File:
    """One state of a video, read in one way."""

    path: Path
    modified_ns: int
    stream: int | None
    source_fps: float | None

    @classmethod
    def of(cls, item: ServedVideo) -> "File":
        check_file(item.path)
        given = item.sampling.get
        return cls(item.path, item.path.stat().st_mtime_ns, given("stream"), given("source_fps"))

    def open(self) -> Video:
        return Video(self.path, stream=self.stream, source_fps=self.source_fps)


@functools.lru_cache(maxsize=64)
def playback(file: File) -> Playback:
    video = file.open()
    media_type = None if file.source_fps else browser_type(video)
    return Playback(media_type, video.stated_duration_s)


@functools.lru_cache(maxsize=512)
def frame(file: File, time_s: float, side: int) -> bytes:
    return jpeg_of(next(stills(file.open(), [time_s], side)))


@functools.lru_cache(maxsize=512)
def crop(file: File, time_s: float, box: Box) -> bytes:
    picture = crop_to(next(file.open().frames_at([time_s])).image(), box)
    picture.thumbnail((_CROP_SIDE, _CROP_SIDE))
    return jpeg_of(picture)


@functools.lru_cache(maxsize=16)
def preview(file: File, start_s: float) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "preview.mp4")
        cut_clip(file.open(), start_s, start_s + PREVIEW_S, path, _PREVIEW_SIDE)
        return path.read_bytes()


def clip(stretches: Sequence[tuple[ServedVideo, Recording | None, Interval]]) -> bytes:
    """One after another, with the camera and the clock time, or else the file and its time."""

    def marked(
        item: ServedVideo, own: Recording | None, image: Image.Image, at_s: float
    ) -> Image.Image:
        clock = own and own.time_at(at_s)
        text = f"{own.camera}  {format_clock(clock)}" if own and clock else None
        if image.width < _CAPTIONED_WIDTH:
            image = ImageOps.contain(image, (_CAPTIONED_WIDTH, 4 * _CAPTIONED_WIDTH))
        return captioned(
            image.copy(), text or f"{valid_text(item.path.name)}  {format_time(at_s, 0)}"
        )

    parts = [
        Part(File.of(item).open(), *interval, functools.partial(marked, item, own))
        for item, own, interval in stretches
    ]
    with tempfile.TemporaryDirectory() as folder:
        join_clip(parts, path := Path(folder, "clip.mp4"))
        return path.read_bytes()
