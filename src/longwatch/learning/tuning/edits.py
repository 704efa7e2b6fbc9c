"""Edits of real clips, each with a twin that has the other answers. The edit is the label.

A frame may be anything here: the tower's tokens in training, and a picture in the benchmark.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

Frame = TypeVar("Frame")

_STEP_S = (0.3, 1.2)  # between the key frames of a brief event
_SHORT_PAUSE_S, _LONGER = (2.0, 30.0), (2.5, 6.0)  # the long pause is this many times the short
_USUAL_EVENT_S, _SPREAD = (3.0, 100.0), 3.5  # an event is up to this many times longer or shorter
_USUAL_REST = (0.5, 8.0)  # in usual events
_REST_SHOWN = 0.9  # a sampler that is short of frames leaves some out


@dataclass(frozen=True)
class Edit(Generic[Frame]):
    """The key frames of a video that was never written. A pause is only a gap between two."""

    frames: Sequence[Frame]
    times_s: Sequence[float]
    end_s: float


Twins = tuple[Edit[Frame], Edit[Frame]]
_Shown = tuple[Sequence[Frame], np.ndarray]  # frames, and the seconds that each stands for


@dataclass(frozen=True)
class Story(Generic[Frame]):
    """In the twin, every two events have swapped both their order and their lengths.

    Attributes:
        lengths_s: of each event, in the first video.
        starts_s: when each event's first frame is, in each video.
    """

    videos: Twins[Frame]
    lengths_s: list[float]
    starts_s: list[list[float]]


def story(
    events: Sequence[Sequence[Frame]], rest: Frame | None, frames: int, rng: np.random.Generator
) -> Story[Frame]:
    """The events in a row, in `frames` frames. An event's first frame is sure to be among them.

    Args:
        rest: what shows between events, if anything does. Its frames are not counted.
    """
    count, usual_s = len(events), _log_uniform(_USUAL_EVENT_S, rng)
    ratios = _SPREAD ** rng.uniform(-1, 1, count)
    rests_s = usual_s * _log_uniform(_USUAL_REST, rng) * rng.uniform(0.3, 1.7, count + 1)
    rests_s *= rest is not None
    # A sampler gives more frames to a long event, and to one that moves more.
    by_length, liveliness = rng.choice([0, 0.7, 1, 1]), rng.lognormal(0, 0.4, count)
    videos, starts_s = [], []
    for step in (1, -1):
        weights = liveliness * ratios ** (step * by_length)
        counts = 1 + rng.multinomial(max(frames - count, 0), weights / weights.sum())
        shown, starts, now_s = list[tuple[Frame, float]](), [0.0] * count, 0.0
        for place, rest_s in enumerate(rests_s):
            if rest is not None and (not shown or rng.random() < _REST_SHOWN):
                shown.append((rest, now_s))
            now_s += rest_s
            if place < count:
                own, number = events[::step][place], range(count)[::step][place]
                length_s, taken = usual_s * ratios[number] ** step, counts[number]
                slots = np.sort(rng.choice(4 * taken, taken, replace=False)) / (4 * taken)
                slots[0] *= bool(shown) and rng.random() < 0.4  # mostly it catches the start
                chosen = [own[n % len(own)] for n in rng.permutation(taken)]
                shown += zip(chosen, now_s + length_s * slots, strict=True)
                starts[number], now_s = now_s + length_s * slots[0], now_s + length_s
        videos.append(Edit([f for f, _ in shown], [round(float(t), 3) for _, t in shown], now_s))
        starts_s.append(starts)
    return Story((videos[0], videos[1]), (usual_s * ratios).tolist(), starts_s)


def reversal(frames: Sequence[Frame], times_s: Sequence[float]) -> Twins[Frame]:
    """One clip, and the same played backwards. Both have the same times, which so tell nothing."""
    since_s = [time_s - times_s[0] for time_s in times_s]
    return Edit(frames, since_s, since_s[-1] + 1), Edit(frames[::-1], since_s, since_s[-1] + 1)


def stretched(events: Sequence[Sequence[Frame]], rng: np.random.Generator) -> Twins[Frame]:
    """Three events. The first pause is the longer, and in the twin the second is."""
    steps_s = [rng.uniform(*_STEP_S, len(event)) for event in events]
    short_s = _log_uniform(_SHORT_PAUSE_S, rng)
    long_s = short_s * rng.uniform(*_LONGER)

    def edit(*pauses_s: float) -> Edit[Frame]:
        spans_s = (np.append(s[:-1], s[-1] + p) for s, p in zip(steps_s, pauses_s, strict=True))
        return _joined([*zip(events, spans_s, strict=True)])

    return edit(long_s, short_s, 0), edit(short_s, long_s, 0)


def cut_out(steps: Sequence[Sequence[Frame]], gone: int, rng: np.random.Generator) -> Twins[Frame]:
    """Steps in a row. The twin lacks one, and the others' frames repeat to make up the count."""
    whole = [frame for step in steps for frame in step]
    kept = [frame for step in [*steps[:gone], *steps[gone + 1 :]] for frame in step]
    filled = [kept[n * len(kept) // len(whole)] for n in range(len(whole))]
    spans_s = rng.uniform(*_STEP_S, len(whole)) * rng.choice([1, 3, 10])
    return _joined([(whole, spans_s)]), _joined([(filled, spans_s)])


def _log_uniform(bounds: tuple[float, float], rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(bounds[0]), np.log(bounds[1]))))


def _joined(parts: Sequence[_Shown[Frame]]) -> Edit[Frame]:
    *times_s, end_s = np.concatenate([[0], *(s for _, s in parts)]).cumsum().round(3).tolist()
    return Edit([frame for frames, _ in parts for frame in frames], times_s, end_s)
