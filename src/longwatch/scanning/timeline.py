"""`timeline`: a video's story as data, for drawing."""

import math
import os
from dataclasses import dataclass
from typing import Any

from longwatch.cache import Cache
from longwatch.progress import Progress, silent
from longwatch.sampling import KeyFrame, SamplingOptions
from longwatch.scanning.scan import cached_scan, open_video

_TOKENS_PER_FRAME = 64  # the default model's, before its own savings
_OF_THE_FILE = ("start", "end", "stream", "source_fps", "hardware")


@dataclass(frozen=True)
class Timeline:
    """Attributes:
    change: for each `step_s` from `start_s`, the largest share of the picture that changed.
    bursts: the start and end of each stretch of change. Between them are plateaus.
    visual_tokens: what the frames cost the default model, at most.
    """

    start_s: float
    end_s: float
    step_s: float
    change: list[float]
    bursts: list[tuple[float, float]]
    frames: list[KeyFrame]
    visual_tokens: int
    frames_at_1_fps: int
    tokens_at_1_fps: int
    warnings: list[str]


def timeline(
    video: str | os.PathLike[str], *, progress: Progress = silent, **options: Any
) -> Timeline:
    """The key frames of `sample`, with the change that they were chosen from."""
    settings, cache = SamplingOptions(**options), Cache()
    source = open_video(video, settings)
    found = measured = cached_scan(source, settings, cache, progress)
    if settings.method_name != "adaptive":  # its frames are then seen against what they missed
        reading = {name: getattr(settings, name) for name in _OF_THE_FILE}
        measured = cached_scan(source, SamplingOptions(**reading), cache, progress)
    frames, start_s = found.key_frames(settings.max_frames), found.start_s
    at_1_fps = math.ceil(found.end_s - start_s)
    return Timeline(
        start_s=start_s,
        end_s=found.end_s,
        step_s=measured.curve.step_s,
        change=measured.curve.peaks,
        bursts=[
            (round(start_s + first_s, 3), round(min(start_s + last_s, found.end_s), 3))
            for first_s, last_s in measured.curve.bursts()
        ],
        frames=frames,
        visual_tokens=_TOKENS_PER_FRAME * len(frames),
        frames_at_1_fps=at_1_fps,
        tokens_at_1_fps=_TOKENS_PER_FRAME * at_1_fps,
        warnings=found.warnings,
    )
