"""`transcript`."""

import html
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

from longwatch.common.files import AnyPath, absolute, writable_file, write_text
from longwatch.common.progress import Progress, silent
from longwatch.common.results import ONLY_IF_SET
from longwatch.common.times import format_time
from longwatch.errors import OptionError
from longwatch.library.source import open_source
from longwatch.options import SlidesKeywords, refuse_unknown
from longwatch.text.speech import Cue, Sidecars
from longwatch.video.container import check_file


@dataclass(frozen=True)
class Transcript:
    lines: list[Cue]
    warnings: list[str]
    path: Path | None = field(default=None, metadata=ONLY_IF_SET)


def transcript(
    video: AnyPath,
    *,
    out: AnyPath | None = None,
    progress: Progress = silent,
    **options: Unpack[SlidesKeywords],
) -> Transcript:
    """What is said: a video's subtitles if it has any, and otherwise what Whisper hears.

    Args:
        out: a file to write: `.srt`, `.vtt` or `.txt`.
    """
    refuse_unknown(SlidesKeywords, options)
    check_file(video := absolute(video))
    path = None if out is None else writable_file(out, "--out", tuple(_WRITERS))
    if path and path.exists() and any(map(path.samefile, Sidecars().of(video))):
        raise OptionError(f"{path} holds this video's own subtitles. Give --out another name.")
    source = open_source(video, transcribing(options), progress)
    source.need("speech", transcribe=True)
    streams, warnings = source.library.subtitles(video), source.warnings()
    if not streams:
        unwritten = f", so {path} was not written" if path else ""
        return Transcript([], [f"No speech was found{unwritten}.", *warnings])
    if len(streams) > 1:
        warnings.append(f"There are {len(streams)} sets of subtitles, and this is the first.")
    if path is not None:
        write_text(path, _WRITERS[path.suffix.lower()](streams[0]))
    return Transcript(streams[0], warnings, path)


def transcribing(options: Mapping[str, object]) -> dict[str, object]:
    """For a command that transcribes unasked, Whisper's options need no --transcribe."""
    is_named = any(options.get(n) is not None for n in ("speech_model", "language", "audio_stream"))
    return {**options, "transcribe": is_named or options.get("transcribe")}


def _srt(lines: Sequence[Cue]) -> str:
    """SRT has no escapes, so a character that would open a tag becomes one that looks like it."""
    texts = (each.text.translate(str.maketrans("<>{}", "‹›｛｝")) for each in lines)
    rows = enumerate(zip(lines, texts, strict=True), 1)
    return "".join(f"{n}\n{_times(line, ',')}\n{text}\n\n" for n, (line, text) in rows)


def _vtt(lines: Sequence[Cue]) -> str:
    cues = (f"{_times(each, '.')}\n{html.escape(each.text, quote=False)}\n\n" for each in lines)
    return "WEBVTT\n\n" + "".join(cues)


def _text(lines: Sequence[Cue]) -> str:
    return "".join(f"{format_time(each.start_s, 0)}  {each.text}\n" for each in lines)


def _times(line: Cue, point: str) -> str:
    ends_ms = (round(1000 * time_s) for time_s in (line.start_s, line.end_s))
    return " --> ".join(
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{point}{ms % 1000:03}"
        for ms in ends_ms
    )


_WRITERS: dict[str, Callable[[Sequence[Cue]], str]] = {".srt": _srt, ".vtt": _vtt, ".txt": _text}
