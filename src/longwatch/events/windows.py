"""Windows over the parts of a long video where something happens, and their labels merged."""

from collections.abc import Iterator, Sequence

import numpy as np

from longwatch.common.times import Interval
from longwatch.sampling import KeyFrame

_RESTING = {"plateau", "black", "end"}
_LEAD = 0.25  # of a window, so that it shows the moment before an event too


def active_windows(
    frames: Sequence[KeyFrame], start_s: float, end_s: float, window_s: float
) -> list[Interval]:
    """Windows that never overlap, and between them hold every key frame of action."""
    windows: list[Interval] = []
    free_s = start_s
    for frame in frames:
        if frame.reason in _RESTING or frame.time_s < free_s:
            continue
        lead_s = 0 if frame.reason == "cut" else _LEAD * window_s
        first_s = min(frame.time_s - lead_s, end_s - window_s)
        if windows and first_s - free_s < _LEAD * window_s and frame.time_s < free_s + window_s:
            first_s = free_s  # action that goes on leaves no slivers between its windows
        first_s = max(first_s, free_s)
        free_s = min(first_s + window_s, end_s)
        windows.append(Interval(first_s, free_s))
    return windows


def view_times(window: Interval, shares: np.ndarray, events_s: np.ndarray) -> list[list[float]]:
    """Times at `shares` [views, frames] of a window. An event replaces the nearest time."""
    first_s, last_s = window
    times_s = first_s + shares * (last_s - first_s)
    for event_s in events_s[(first_s <= events_s) & (events_s < last_s)]:
        times_s[np.arange(len(times_s)), np.abs(times_s - event_s).argmin(axis=1)] = event_s
    return times_s.tolist()


def merge(
    windows: Sequence[Interval], probabilities: np.ndarray
) -> Iterator[tuple[Interval, int, float]]:
    """Touching windows with one best class become one: (times, class, mean probability)."""
    best, first = probabilities.argmax(axis=1).tolist(), 0
    for stop, window in enumerate(windows, 1):
        if stop == len(windows) or best[stop] != best[first] or window.gap_s(windows[stop]):
            mean = float(probabilities[first:stop, best[first]].mean())
            yield Interval(windows[first].start_s, window.end_s), best[first], mean
            first = stop
