"""Run a sampler over a video, and save what it keeps."""

from longwatch.scanning.sample import Sampling, sample, sample_frames
from longwatch.scanning.scan import Scan, cached_scan, open_video
from longwatch.scanning.timeline import Timeline, timeline

__all__ = [
    "Sampling", "Scan", "Timeline", "cached_scan", "open_video", "sample", "sample_frames",
    "timeline",
]  # fmt: skip
