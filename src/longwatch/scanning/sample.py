"""`sample` and `sample_frames`."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from longwatch.errors import OptionError
from longwatch.progress import Progress, silent
from longwatch.sampling import KeyFrame, Picture, SamplingOptions
from longwatch.sampling.budget import key_frames
from longwatch.scanning.export import Export
from longwatch.scanning.scan import check_count, open_video, scan
from longwatch.scanning.sheet import Sheet


@dataclass(frozen=True)
class Sampling:
    """The key frames of `start_s` to `end_s`: a stretch of `duration_s`, as decoded."""

    frames: list[KeyFrame]
    duration_s: float
    start_s: float
    end_s: float
    frames_read: int
    warnings: list[str]


def sample(
    video: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    sheet: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Sampling:
    """Find the frames of a video where something happens.

    Args:
        out: a folder for the frames as JPEGs, with a `manifest.json`.
        sheet: a JPEG or PNG file for a contact sheet.
        options: the fields of `SamplingOptions`, such as `max_frames`, `start` and `method`.
    """
    settings = SamplingOptions(**options)
    source = open_video(video, settings)
    export = None if out is None else Export(Path(out))  # a bad folder fails before the scan
    contacts = None if sheet is None else Sheet(sheet)
    found = scan(source, settings, progress)
    result = Sampling(
        frames=found.key_frames(settings.max_frames),
        duration_s=round(found.end_s - found.start_s, 6),
        start_s=found.start_s,
        end_s=found.end_s,
        frames_read=found.frames_read,
        warnings=found.warnings,
    )
    if contacts is not None:
        contacts.write(source, result.frames, progress)
    if export is not None:
        result = replace(result, frames=export.write(source, result.frames, result, progress))
    return result


def sample_frames(frames: Iterable[tuple[float, Picture]], **options: Any) -> Sampling:
    """`sample` for the caller's own (time in seconds, picture or feature vector) pairs."""
    settings = SamplingOptions(**options)
    sampler, picks, count = settings.sampler(), [], 0
    start_s = last_s = step_s = 0.0
    for time_s, picture in frames:
        if time_s >= settings.end_s:
            break
        if time_s >= settings.start_s:
            picks += sampler.push(time_s, picture)
            check_count(len(picks))
            start_s, step_s = (start_s, time_s - last_s) if count else (time_s, 0.0)
            last_s, count = time_s, count + 1
    if not count:
        raise OptionError("There are no frames to sample.")
    end_s = min(last_s + step_s, settings.end_s)
    picks += sampler.finish(end_s)
    kept = key_frames(picks, end_s, settings.max_frames)
    return Sampling(kept, round(end_s - start_s, 6), start_s, end_s, count, [])
