"""Reads the views (short clips) that a model needs of a video, and runs the model on each."""

import copy
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from longwatch.classifying.keyframes import features_of, key_frames_of, padded
from longwatch.classifying.views import crops, frame_numbers, normalised, parse_views, resized
from longwatch.common.files import AnyPath
from longwatch.common.progress import Progress, silent
from longwatch.common.times import Interval
from longwatch.errors import ModelError, OptionError
from longwatch.events.windows import active_windows, view_times
from longwatch.nn import VideoModel, load_model
from longwatch.nn.devices import choose_device
from longwatch.options import (
    ClassifyKeywords,
    EmbedKeywords,
    SamplingKeywords,
    only,
    refuse_unknown,
)
from longwatch.sampling import KeyFrame, SamplingOptions
from longwatch.scanning import Scan, cached_scan, open_video

MAX_CLIP_FRAMES = 1024

Times = list[list[float]]
"""For each temporal view, the times of its frames."""


def inference_model(model: AnyPath | VideoModel, device: str | None) -> VideoModel:
    """A copy, so that the caller's model stays on its device and in its mode."""
    place = choose_device(device)
    loaded = copy.deepcopy(model) if isinstance(model, VideoModel) else load_model(model)
    if loaded.untrained:
        raise ModelError("This model's weights are still random, so its output would mean nothing.")
    return loaded.to(place).eval()


class ViewReader:
    """For a model that reads key frames, a stretch has only one temporal view: its key frames."""

    def __init__(
        self,
        video: AnyPath,
        model: VideoModel,
        options: ClassifyKeywords,
        progress: Progress = silent,
        timeline: bool = False,
    ) -> None:
        refuse_unknown(ClassifyKeywords, options)
        self.sampling = SamplingOptions(**only(SamplingKeywords, options))
        self._progress = progress
        views, frames = options.get("views"), options.get("frames")
        if not timeline and (
            extra := sorted(options.keys() - EmbedKeywords.__annotations__.keys())
        ):
            raise OptionError(f"{extra[0]} chooses windows, so it needs --timeline.")
        self._temporal, self._spatial = parse_views(views or ("1x1" if timeline else "4x3"))
        if frames is not None and not 1 <= frames <= MAX_CLIP_FRAMES:
            raise OptionError(f"--frames must be from 1 to {MAX_CLIP_FRAMES}, not {frames}.")
        self.video = open_video(video, self.sampling)
        self.model, self._preprocessing = model, model.preprocessing
        self._key_frames: dict[float, KeyFrame] = {}
        self._length = frames or model.architecture.num_frames

    def whole_video(self) -> Times:
        """Views of the whole video. They go by frame number, so the frames are counted first."""
        if self._preprocessing.key_frames:
            found = self._scan()
            if (count := len(key_frames_of(found, MAX_CLIP_FRAMES))) > 2 * self._length:
                self.video.warn(
                    f"The model was trained on shorter clips, so it sees {self._length} of the "
                    f"{count} key frames. --timeline labels each part."
                )
            return [self._view_of(found)]
        times_s = []
        for frame in self.video.frames(self.sampling.start_s, self.sampling.end_s, draft=True):
            times_s.append(frame.time_s)
            self._progress("Counting frames", frame.time_s, self.video.stated_duration_s)
        views = frame_numbers(len(times_s), self._length, self._temporal)
        return [[times_s[number] for number in view] for view in views]

    def windows(self, window_s: float) -> tuple[list[Interval], Times]:
        """The windows in which something happens, and the views of each in turn."""
        found = self._scan()
        frames = found.key_frames(self.sampling.max_frames)
        windows = active_windows(frames, found.start_s, found.end_s, window_s)
        windows = windows or [Interval(found.start_s, min(found.start_s + window_s, found.end_s))]
        if self._preprocessing.key_frames:
            return windows, [self._view_of(found.part(*window)) for window in windows]
        offsets = np.arange(1, self._temporal + 1)[:, None] / (self._temporal + 1)
        shares = (np.arange(self._length) + offsets) / self._length
        events_s = np.array([frame.time_s for frame in frames if frame.reason == "event"])
        return windows, [view for each in windows for view in view_times(each, shares, events_s)]

    def clips(self, times: Times) -> Iterator[list[Tensor]]:
        """Each view's resized frames, in one pass that holds only frames still to be used."""
        last_use = {time_s: index for index, view in enumerate(times) for time_s in view}
        wanted_s, held, side = sorted(last_use), {}, self.model.architecture.image_size
        decoded = zip(wanted_s, self.video.frames_at(wanted_s), strict=True)
        for index, view in enumerate(times):
            while view[-1] not in held:
                time_s, frame = next(decoded)
                held[time_s] = resized(frame, side, self._preprocessing.antialias)
            yield [held[time_s] for time_s in view]
            held = {time_s: pixels for time_s, pixels in held.items() if last_use[time_s] > index}

    def features(self, times: Times) -> Tensor:
        """The model's features for each view: [temporal views, crops, width]."""
        rows, like = list[Tensor](), self.model.cls_token
        for view, inputs in zip(times, self._inputs(times), strict=True):
            self._progress("Watching", len(rows), len(times))
            since_s = torch.tensor([[time_s - view[0] for time_s in view]], device=like.device)
            seen = [self.model.forward_features(each[None].to(like), since_s) for each in inputs]
            rows.append(torch.cat(seen))
        return torch.stack(rows)

    def _inputs(self, times: Times) -> Iterator[list[Tensor]]:
        """For each temporal view, its crops as the model takes them."""
        if not (settings := self._preprocessing).encoder:
            for frames in self.clips(times):
                yield [normalised(crop, settings) for crop in crops(frames, self._spatial)]
            return
        times_s = sorted({time_s for view in times for time_s in view})
        chosen, device = [self._key_frames[t] for t in times_s], str(self.model.cls_token.device)
        self._progress("Embedding", 0, None)
        features = torch.from_numpy(features_of(self.video, chosen, settings.encoder, device))
        for view in times:
            yield [features[np.searchsorted(times_s, view)].transpose(0, 1)]

    def _scan(self) -> Scan:
        found = cached_scan(self.video, self.sampling, self._progress)
        self.video.warn(*found.warnings)
        return found

    def _view_of(self, found: Scan) -> list[float]:
        frames = key_frames_of(found, self._length)
        self._key_frames |= {frame.time_s: frame for frame in frames}
        return [frames[index].time_s for index in padded(len(frames), self._length)]
