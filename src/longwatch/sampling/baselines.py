"""The samplers to compare against: a fixed rate, and the published cosine rule."""

import math
from array import array

import numpy as np

from longwatch.sampling.types import Pick, Picture, Sampler, signal_of

_ROUNDING_S = 1e-3  # containers round their stamps to a millisecond


class UniformSampler(Sampler):
    """The frame on screen every 1/`fps` seconds or, with `count`, that many over the whole video.

    A header's duration may be wrong, so `count` picks only at `finish`.
    """

    def __init__(self, *, fps: float = 1.0, count: int | None = None) -> None:
        self._fps, self._count = fps, count
        self._times_s = array("d")
        self._ticks = 0

    def _push(self, time_s: float, picture: Picture) -> list[Pick]:
        picks = self._due(time_s) if self._times_s and not self._count else []
        if self._count or not self._times_s:
            self._times_s.append(time_s)
        return picks

    def finish(self, end_s: float) -> list[Pick]:
        if not self._times_s:
            return []
        if not self._count:
            return self._due(max(end_s, self._last_s + 2 * _ROUNDING_S))
        times_s = np.asarray(self._times_s)
        count = min(self._count, len(times_s))
        ticks_s = np.linspace(times_s[0], end_s, count, endpoint=False)
        shown = np.searchsorted(times_s, ticks_s + _ROUNDING_S, side="right") - 1
        # Where one long frame spans several ticks, the later ticks take the frames after it.
        order = np.arange(count)
        shown = np.minimum(np.maximum.accumulate(shown - order), len(times_s) - count) + order
        return [Pick(float(time_s), "interval") for time_s in times_s[shown]]

    def _due(self, until_s: float) -> list[Pick]:
        """The latest frame, if a tick fell while it was on screen."""
        ticks = math.ceil((until_s - _ROUNDING_S - self._times_s[0]) * self._fps)
        due, self._ticks = ticks > self._ticks, max(ticks, self._ticks)
        return [Pick(self._last_s, "interval")] if due else []


class CosineSampler(Sampler):
    """Keeps a frame when 1 − cos against the last kept one reaches `threshold`.

    At least `min_gap` frames must have passed; after `max_gap`, one is kept regardless.
    """

    def __init__(self, *, threshold: float = 0.08, min_gap: int = 2, max_gap: int = 30) -> None:
        self._threshold, self._min_gap, self._max_gap = threshold, min_gap, max_gap
        self._kept: np.ndarray | None = None
        self._gap = 0

    def _push(self, time_s: float, picture: Picture) -> list[Pick]:
        features = signal_of(picture).ravel()
        features /= np.linalg.norm(features) or 1.0
        self._gap += 1
        if self._kept is None:
            reason = "start"
        elif self._gap >= self._min_gap and _energy(features, self._kept) >= self._threshold:
            reason = "change"
        elif self._gap >= self._max_gap:
            reason = "interval"
        else:
            return []
        self._kept, self._gap = features, 0
        return [Pick(time_s, reason)]

    def finish(self, end_s: float) -> list[Pick]:
        return []


def _energy(a: np.ndarray, b: np.ndarray) -> float:
    """1 − cos for unit vectors, in a form that gives 0 for two black frames."""
    return float(np.square(a - b).sum()) / 2
