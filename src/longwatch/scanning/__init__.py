"""The `sample` use case: run a sampler over a video, and save what it keeps."""

from longwatch.scanning.sample import Sampling, sample, sample_frames
from longwatch.scanning.scan import Scan, cached_scan, open_video

__all__ = ["Sampling", "Scan", "cached_scan", "open_video", "sample", "sample_frames"]
