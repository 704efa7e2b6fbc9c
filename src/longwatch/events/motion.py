"""Features of the motion around a key frame, which an encoder of still pictures cannot see."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from longwatch.events import flow
from longwatch.sampling import KeyFrame
from longwatch.video import Video

# Trained models depend on all of these, so none may change.
_STEP_S, _STEPS = 0.1, 8
_LAGS = (1, 2, 4, 8)  # fast motion has changed nearly as much after one step as after eight
_CHANGED = 12  # grey levels
CHANNELS = 2 * len(_LAGS) + 1 + flow.CHANNELS


def motion_features(video: Video, frames: Sequence[KeyFrame]) -> np.ndarray:
    """[N, CHANNELS], from 0.8 s around each frame. It looks only within the frames' spans."""
    start_s = frames[0].time_s
    length_s = max(frames[-1].time_s + frames[-1].span_s - start_s - 1e-3, 0)
    latest = max(int(length_s / _STEP_S), _STEPS)
    middles = [round((frame.time_s - start_s) / _STEP_S) for frame in frames]
    lasts = [min(max(middle + _STEPS // 2, _STEPS), latest) for middle in middles]
    steps = sorted({last - back for last in lasts for back in range(_STEPS + 1)})
    shown = video.frames_at(start_s + min(step * _STEP_S, length_s) for step in steps)
    recent, found = deque[np.ndarray](maxlen=_STEPS + 1), dict.fromkeys(lasts, np.empty(0))
    for step, frame in zip(steps, shown, strict=True):
        recent.append(frame.thumbnail()[0])
        if step in found:
            found[step] = statistics(np.stack(recent))
    return np.array([found[last] for last in lasts], np.float32)


def statistics(greys: np.ndarray) -> np.ndarray:
    """[CHANNELS], from nine pictures [T, H, W] that are a tenth of a second apart."""
    return np.concatenate([_amounts(greys), flow.statistics(greys)])


def _amounts(greys: np.ndarray) -> np.ndarray:
    """For each lag, the share of pixels that change and the mean change; then the overall share."""
    measures = []
    for lag in _LAGS:
        difference = np.abs(greys[lag:] - greys[:-lag])
        measures += [np.mean(difference > _CHANGED) + 1e-3, difference.mean() + 0.05]
    return np.log([*measures, np.mean(np.ptp(greys, axis=0) > _CHANGED) + 1e-3])
