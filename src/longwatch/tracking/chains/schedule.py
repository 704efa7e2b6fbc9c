"""When to look: at the start of each shot, and then only round a change."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from longwatch.common.times import Interval

STEP_S = 0.8  # between looks, while something changes. Flow holds a walker for about this long.
_FLOW_STEP_S = 0.1


@dataclass(frozen=True)
class Schedule:
    """For one shot. `frames_s` holds `looks_s`, and the frames for flow between and round them."""

    shot: Interval
    looks_s: list[float]
    frames_s: list[float]

    def last_shared_look_s(self, other: "Schedule | None") -> float:
        """Up to which the two are the same. With none, it is −∞."""
        if other is None:
            return -math.inf
        differing_s = ({*self.frames_s} ^ {*other.frames_s}) | ({*self.looks_s} ^ {*other.looks_s})
        until_s = min(differing_s, default=math.inf)
        return max((each for each in self.looks_s if each < until_s), default=-math.inf)


def schedules(
    extent: Interval, cuts_s: Sequence[float], changes: Sequence[Interval], step_s: float = STEP_S
) -> Iterator[Schedule]:
    """Looks lie on a grid. Each change gets one before it, one after it, and those between."""
    spans = np.reshape(changes, (-1, 2))
    for start_s, end_s in itertools.pairwise([extent.start_s, *cuts_s, extent.end_s]):
        if end_s <= start_s:
            continue
        first_s, last_s = start_s + min(step_s, end_s - start_s) / 2, end_s - 1e-3
        count = max(math.ceil((last_s - first_s) / step_s), 1)
        # Step n lies before look n, and step `count` after the last look.
        is_busy = np.zeros(count + 1, bool)
        inside = spans[(spans[:, 1] > start_s) & (spans[:, 0] < end_s)]
        for first, last in np.ceil((inside - first_s) / step_s).clip(0, count).astype(int):
            is_busy[first : last + 1] = True
        edges_s = [start_s, *(first_s + step_s * np.arange(count)).tolist(), last_s]
        looks = {0, *np.flatnonzero(is_busy[:-1] | is_busy[1:]).tolist()}
        looks_s, between = [edges_s[n + 1] for n in sorted(looks)], list[float]()
        for step in np.flatnonzero(is_busy):
            from_s, to_s = edges_s[step : step + 2]
            between += np.linspace(from_s, to_s, round((to_s - from_s) / _FLOW_STEP_S) + 1).tolist()
        yield Schedule(Interval(start_s, end_s), looks_s, sorted({*looks_s, *between}))
