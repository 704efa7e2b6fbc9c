"""Edits of real clips, each with a twin that differs in one thing. The edit is the label.

A frame may be anything here: the tower's tokens in training, and a picture in the benchmark.
"""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

Frame = TypeVar("Frame")

_STEP_S = (0.3, 1.2)  # between the key frames of one event
_SHORT_PAUSE_S, _LONGER = (2.0, 30.0), (2.5, 6.0)  # the long pause is this many times the short


@dataclass(frozen=True)
class Edit(Generic[Frame]):
    """The key frames of a video that was never written. A pause is only a gap between two."""

    frames: Sequence[Frame]
    times_s: Sequence[float]
    end_s: float

    def uniform(self, count: int) -> "Edit[Frame]":
        """What evenly spaced frames would show: a pause many times over, and little else."""
        times_s = [self.end_s * (number + 0.5) / count for number in range(count)]
        frames = [self.frames[bisect.bisect(self.times_s, time_s) - 1] for time_s in times_s]
        return Edit(frames, times_s, self.end_s)


Twins = tuple[Edit[Frame], Edit[Frame]]


def reordered(events: Sequence[Sequence[Frame]], rng: np.random.Generator) -> Twins[Frame]:
    """The events in the order given, and from last to first, so that every pair is swapped."""
    steps_s = rng.uniform(*_STEP_S, sum(map(len, events)))
    pauses_s = rng.exponential(rng.choice([0.5, 5.0, 40.0]), len(events))
    return _joined(events, steps_s, pauses_s), _joined(events[::-1], steps_s, pauses_s)


def reversal(frames: Sequence[Frame], times_s: Sequence[float]) -> Twins[Frame]:
    """One clip, and the same played backwards. Both have the same times, which so tell nothing."""
    since_s = [time_s - times_s[0] for time_s in times_s]
    return Edit(frames, since_s, since_s[-1] + 1), Edit(frames[::-1], since_s, since_s[-1] + 1)


def stretched(events: Sequence[Sequence[Frame]], rng: np.random.Generator) -> Twins[Frame]:
    """Three events. The first pause is the longer, and in the twin the second is."""
    steps_s = rng.uniform(*_STEP_S, sum(map(len, events)))
    short_s = np.exp(rng.uniform(*np.log(_SHORT_PAUSE_S)))
    long_s = short_s * rng.uniform(*_LONGER)
    return (
        _joined(events, steps_s, np.array([long_s, short_s, 0])),
        _joined(events, steps_s, np.array([short_s, long_s, 0])),
    )


def inserted(
    events: Sequence[Sequence[Frame]], brief: Frame, other: Frame, rng: np.random.Generator
) -> Twins[Frame]:
    """One `brief` frame somewhere among the events. The twin has an `other` in its place."""
    place = int(rng.integers(len(events) + 1))
    steps_s = rng.uniform(*_STEP_S, sum(map(len, events)) + 1)
    pauses_s = np.insert(rng.exponential(10.0, len(events)), place, 0)
    video, twin = (
        _joined([*events[:place], [frame], *events[place:]], steps_s, pauses_s)
        for frame in (brief, other)
    )
    return video, twin


def _joined(
    events: Sequence[Sequence[Frame]], steps_s: np.ndarray, pauses_s: np.ndarray
) -> Edit[Frame]:
    """Each frame stands for its step, and each event's last frame for a pause as well."""
    spans_s = steps_s.copy()
    spans_s[np.cumsum([len(event) for event in events]) - 1] += pauses_s
    *times_s, end_s = np.concatenate([[0], spans_s.cumsum()]).round(3).tolist()
    return Edit([frame for event in events for frame in event], times_s, end_s)
