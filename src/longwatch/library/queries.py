"""Checks on what is searched for, made before any model is loaded or video read."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from longwatch.errors import OptionError
from longwatch.sampling import SamplingOptions

MAX_QUERY_CHARS = 1000
MAX_TOP = 1000
MAX_EVENTS = 32

Name = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """The keywords of `search`.

    Attributes:
        image: a picture or its file, to search by in place of text.
        videos: search only these: paths, folders, file names or patterns such as `cam2_*`.
        start, end: search only this part of each video.
        source: search only `picture` or only `speech`.
        clips: a folder to cut the good hits out to.
    """

    image: Name | Image.Image | None = None
    top: int = 10
    videos: Name | Sequence[Name] = field(default_factory=list)
    start: float | str | None = None
    end: float | str | None = None
    source: str | None = None
    clips: Name | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.top <= MAX_TOP:
            raise OptionError(f"--top must be from 1 to {MAX_TOP}, not {self.top}.")
        if self.source is not None and self.source.lower() not in ("picture", "speech"):
            raise OptionError(f"--source must be picture or speech, not {self.source!r}.")
        if self.image is not None and (self.source or "").lower() == "speech":
            raise OptionError("--image searches pictures. Leave out --source speech.")
        self.times_s()

    def times_s(self) -> tuple[float, float]:
        part = SamplingOptions(start=self.start, end=self.end)
        return part.start_s, part.end_s

    def query(self, text: str | None) -> str | Image.Image:
        if (text is None) == (self.image is None):
            raise OptionError("Give either a QUERY or --image.")
        return checked_text(text or "") if self.image is None else _picture(self.image)


def listed(names: Name | Sequence[Name]) -> list[Name]:
    return [names] if isinstance(names, str | os.PathLike) else list(names)


def refuse_with_library(options: dict[str, Any], but: Iterable[str] = ()) -> None:
    """Options for reading a video have nothing to act on once it is indexed."""
    for name in sorted(options.keys() - set(but)):
        raise OptionError(
            f"--{name.replace('_', '-')} is for reading a video. With --library, give it to "
            "`longwatch index` instead."
        )


def checked_text(text: str) -> str:
    if not text.strip():
        raise OptionError("A description is empty. Say what to find, such as: a red van")
    if len(text) > MAX_QUERY_CHARS:
        raise OptionError(f"A description is over {MAX_QUERY_CHARS:,} characters. Shorten it.")
    return text


def checked_events(events: Sequence[str]) -> list[str]:
    if isinstance(events, str) or not 1 <= len(events) <= MAX_EVENTS:
        raise OptionError(f"Give a list of 1 to {MAX_EVENTS} events.")
    return [checked_text(event) for event in events]


def _picture(image: Name | Image.Image) -> Image.Image:
    try:
        if isinstance(image, Image.Image):
            return image.convert("RGB")
        with Image.open(Path(image).expanduser()) as file:
            upright = ImageOps.exif_transpose(file).convert("RGBA")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise OptionError(f"{image} cannot be read as a picture ({error}).") from error
    white = Image.new("RGBA", upright.size, "white")
    return Image.alpha_composite(white, upright).convert("RGB")
