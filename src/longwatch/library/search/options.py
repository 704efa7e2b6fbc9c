"""Checks on what is searched for, made before any model is loaded or video read."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageOps

from longwatch.common.files import AnyPath
from longwatch.common.text import valid_text
from longwatch.common.times import Interval
from longwatch.errors import OptionError
from longwatch.options import SearchKeywords
from longwatch.sampling import SamplingOptions

MAX_QUERY_CHARS = 1000
MAX_TOP = 1000
MAX_EVENTS = 32
SOURCES = ("picture", "speech", "text", "event")


def checked_search(
    text: str | None, options: SearchKeywords
) -> tuple[str | Image.Image, Interval, int, Sequence[str]]:
    """The query, the part of each video to search, the number of hits, and the sources."""
    image, top, source = options.get("image"), options.get("top", 10), options.get("source")
    if not 1 <= top <= MAX_TOP:
        raise OptionError(f"--top must be from 1 to {MAX_TOP}, not {top}.")
    if source is not None and source.lower() not in SOURCES:
        raise OptionError(f"--source must be one of {', '.join(SOURCES)}, not {source!r}.")
    if image is not None and source and source.lower() != "picture":
        raise OptionError(f"--image searches pictures. Leave out --source {source}.")
    if (text is None) == (image is None):
        raise OptionError("Give either a QUERY or --image.")
    part = SamplingOptions(start=options.get("start"), end=options.get("end"))
    query = checked_text(text or "") if image is None else _picture(image)
    return query, Interval(part.start_s, part.end_s), top, [source.lower()] if source else SOURCES


def checked_text(text: str) -> str:
    if not text.strip():
        raise OptionError("A description is empty. Say what to find, such as: a red van")
    if len(text) > MAX_QUERY_CHARS:
        raise OptionError(f"A description is over {MAX_QUERY_CHARS:,} characters. Shorten it.")
    return valid_text(text)


def checked_events(events: Sequence[str]) -> list[str]:
    if isinstance(events, str) or not 1 <= len(events) <= MAX_EVENTS:
        raise OptionError(f"Give a list of 1 to {MAX_EVENTS} events.")
    return [checked_text(event) for event in events]


def _picture(image: AnyPath | Image.Image) -> Image.Image:
    try:
        if isinstance(image, Image.Image):
            return image.convert("RGB")
        with Image.open(Path(image).expanduser()) as file:
            upright = ImageOps.exif_transpose(file).convert("RGBA")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise OptionError(f"{image} cannot be read as a picture ({error}).") from error
    white = Image.new("RGBA", upright.size, "white")
    return Image.alpha_composite(white, upright).convert("RGB")
