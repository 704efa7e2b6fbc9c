"""One model looking at one video, a view at a time."""

import copy
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from longwatch.classifying.timeline import Window, active_windows, view_times
from longwatch.classifying.views import crops, frame_numbers, normalised, parse_views, resized
from longwatch.errors import ModelError, OptionError
from longwatch.nn import VideoMamba, load_model
from longwatch.nn.devices import choose_device
from longwatch.progress import Progress, silent
from longwatch.sampling import SamplingOptions
from longwatch.scanning.scan import open_video, scan

MAX_CLIP_FRAMES = 1024
_READING = {"start", "end", "stream", "source_fps", "hardware"}

Times = list[list[float]]
"""For each temporal view, the times of its frames."""


class Viewer:
    def __init__(
        self,
        video: str | os.PathLike[str],
        model: str | os.PathLike[str] | VideoMamba,
        *,
        timeline: bool,
        views: str | None = None,
        frames: int | None = None,
        device: str | None = None,
        progress: Progress = silent,
        **options: Any,
    ) -> None:
        self._options, self._progress = SamplingOptions(**options), progress
        if not timeline and (extra := sorted(options.keys() - _READING)):
            raise OptionError(f"{extra[0]} chooses windows, so it needs --timeline.")
        self._temporal, self._spatial = parse_views(views or ("1x1" if timeline else "4x3"))
        if frames is not None and not 1 <= frames <= MAX_CLIP_FRAMES:
            raise OptionError(f"--frames must be from 1 to {MAX_CLIP_FRAMES}, not {frames}.")
        self.video = open_video(video, self._options)

        place = choose_device(device)
        # A copy, so that the caller's model stays on its device and in its mode.
        loaded = copy.deepcopy(model) if isinstance(model, VideoMamba) else load_model(model)
        if loaded.untrained:
            raise ModelError(
                "This model's weights are still random, so its output would mean nothing."
            )
        self.model = loaded.to(place).eval()
        self._length = frames or loaded.architecture.num_frames

    def whole(self) -> Times:
        """Views of the whole video. They go by frame number, so the frames are counted first."""
        times_s = []
        for frame in self.video.frames(self._options.start_s, self._options.end_s, draft=True):
            times_s.append(frame.time_s)
            self._progress("Counting frames", frame.time_s, self.video.stated_duration_s)
        return [
            [times_s[n] for n in view]
            for view in frame_numbers(len(times_s), self._length, self._temporal)
        ]

    def windows(self, window_s: float) -> tuple[list[Window], Times]:
        """The windows in which something happens, and the views of each in turn."""
        found = scan(self.video, self._options, self._progress)
        frames = found.key_frames(self._options.max_frames)
        windows = active_windows(frames, found.start_s, found.end_s, window_s)
        windows = windows or [(found.start_s, min(found.start_s + window_s, found.end_s))]
        offsets = np.arange(1, self._temporal + 1)[:, None] / (self._temporal + 1)
        shares = (np.arange(self._length) + offsets) / self._length
        events_s = np.array([frame.time_s for frame in frames if frame.reason == "event"])
        return windows, [view for each in windows for view in view_times(each, shares, events_s)]

    def clips(self, times: Times) -> Iterator[list[Tensor]]:
        """Each view's resized frames, in one pass that holds only frames still to be used."""
        last_use = {time_s: index for index, view in enumerate(times) for time_s in view}
        wanted_s, held = sorted(last_use), {}
        decoded = zip(wanted_s, self.video.frames_at(wanted_s), strict=True)
        for index, view in enumerate(times):
            while view[-1] not in held:
                time_s, frame = next(decoded)
                held[time_s] = resized(frame, self.model.architecture.image_size)
            yield [held[time_s] for time_s in view]
            held = {time_s: pixels for time_s, pixels in held.items() if last_use[time_s] > index}

    def features(self, times: Times) -> Tensor:
        """[temporal views, crops, width]"""
        rows = []
        for done, frames in enumerate(self.clips(times)):
            self._progress("Watching", done, len(times))
            batches = (normalised(crop, self.model) for crop in crops(frames, self._spatial))
            rows.append(torch.cat([self.model.forward_features(batch) for batch in batches]))
        return torch.stack(rows)
