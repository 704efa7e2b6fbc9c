"""Whether a browser can be handed a file as it is."""

from longwatch.video.formats import MATROSKA, MP4
from longwatch.video.reader import Video
from longwatch.video.thumbnail import WHOLE

_TYPES = {MP4: "video/mp4", MATROSKA: "video/webm"}
_CODECS = {"h264", "hevc", "vp8", "vp9", "av1"}  # not every browser has each; the page falls back
_SOUND = {"aac", "mp3", "opus", "vorbis", "flac"}
_SAME_CLOCK_S = 0.1


def browser_type(video: Video) -> str | None:
    """Its media type; or None if a browser would fail, or show other pictures or other times."""
    with video.container() as container:
        pictures, sounds = container.streams.video, container.streams.audio
        codecs = [
            each.codec_context and each.codec_context.codec.canonical_name
            for each in (*pictures, *sounds[:1])
        ]
        if len(pictures) != 1 or video.crop != WHOLE:
            return None
        has_codecs = codecs[0] in _CODECS and set(codecs[1:]) <= _SOUND
        is_timed = video.stated_duration_s and abs(video.origin_s) < _SAME_CLOCK_S
        return _TYPES.get(container.format.name) if has_codecs and is_timed else None
