"""Hits as playable files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from longwatch.errors import OptionError, VideoError
from longwatch.files import free_name
from longwatch.library.results import Entry, Hit
from longwatch.progress import Progress
from longwatch.sampling import SamplingOptions
from longwatch.scanning import open_video
from longwatch.times import format_time
from longwatch.video.clips import cut_clip

_MARGIN_S = 1.0
_LONGEST_S = 120.0  # a hit on a still picture may last for hours


def cut_clips(
    hits: Sequence[Hit], entries: Sequence[Entry], folder: Path, progress: Progress
) -> tuple[list[Hit], list[str]]:
    """The hits with their clips, and warnings. No file in the folder is ever overwritten."""
    sampling, warnings = {entry.video: entry.sampling for entry in entries}, []
    cut: list[Hit] = []
    for hit in hits:
        progress("Cutting clips", len(cut), len(hits))
        start_s = max(hit.start_s - _MARGIN_S, hit.time_s - _LONGEST_S / 2, 0)
        end_s = min(hit.end_s + _MARGIN_S, start_s + _LONGEST_S)
        stem = f"{hit.video.stem[:60]}_{format_time(start_s)}".replace(":", "-")
        path = free_name(folder, stem, ".mp4")
        try:
            options = SamplingOptions(**sampling.get(hit.video, {}))
            cut_clip(open_video(hit.video, options), start_s, end_s, path)
        except (VideoError, OptionError) as error:
            warnings.append(f"No clip was cut: {error}")
            cut.append(hit)
            continue
        if start_s > hit.start_s or end_s < hit.end_s:
            warnings.append(f"{path.name} holds only the best {_LONGEST_S:.0f} s of its hit.")
        cut.append(replace(hit, clip=path))
    return cut, warnings
