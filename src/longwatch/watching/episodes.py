"""Each event once, though the footage that shows it is looked at many times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from longwatch.asking.finding import Sighting
from longwatch.asking.operators.paths import side_at
from longwatch.common.times import Interval
from longwatch.tracking import boxes

_LONGEST_GAP_S = 3.0  # a thing may be missed or hidden for this long
_AT_THE_END_S = 1.0  # one that was seen this near to the end of the footage is still there
_MOST_MISSES = 3  # stretches of footage in which a thing at rest may be hidden, or dazzled
_SAME_PLACE = 0.3  # an IoU
_MOMENTS = 8  # at which two boxes are compared


@dataclass
class Episode:
    """One thing that a rule holds of. Its times are Unix times."""

    interval: Interval
    latest: Sighting
    origin_s: float  # of the latest sighting's video
    goes_on: bool = False
    is_told: bool = False
    missed_in: set[int] = field(default_factory=set)  # the starts of the stretches that lack it


class Episodes:
    """Those of one rule on one camera."""

    def __init__(self, least_s: float) -> None:
        self._least_s, self._open = least_s, list[Episode]()

    @property
    def due_s(self) -> float | None:
        """When one that still goes on will have lasted long enough, even if nothing moves."""
        waiting = (each for each in self._open if each.goes_on and not each.is_told)
        return min((each.interval.start_s + self._least_s for each in waiting), default=None)

    def new(self, found: Sequence[tuple[Sighting, float]], shown: Interval) -> Iterator[Episode]:
        """Take in the sightings in `shown`, each with its video's origin. Yield what is new."""
        seen: dict[int, list[Interval]] = {}
        for sighting, origin_s in sorted(found, key=lambda each: each[0].hit.start_s + each[1]):
            own = Interval(origin_s + sighting.hit.start_s, origin_s + sighting.hit.end_s)
            # Two that are in view together are two.
            free = [e for e in self._open if all(own.gap_s(o) >= 0 for o in seen.get(id(e), ()))]
            near = [each for each in free if _continues(each, sighting, own, origin_s, shown)]
            if near:
                episode = max(near, key=lambda each: _overlap(each, sighting, own, origin_s))
                ends_s = [*episode.interval, *own]
                episode.interval = Interval(min(ends_s), max(ends_s))
                episode.latest, episode.origin_s = sighting, origin_s
            else:
                self._open.append(episode := Episode(own, sighting, origin_s))
            seen.setdefault(id(episode), []).append(own)
        for each in self._open:
            if id(each) in seen:
                each.goes_on, each.missed_in = (
                    each.interval.end_s >= shown.end_s - _AT_THE_END_S,
                    set(),
                )
            else:
                each.missed_in.add(round(shown.start_s))
                each.goes_on &= len(each.missed_in) <= _MOST_MISSES
            if id(each) in seen and not each.is_told and np.ptp(each.interval) >= self._least_s:
                each.is_told = True
                yield each
        recent_s = shown.start_s - _LONGEST_GAP_S
        self._open = [e for e in self._open if e.goes_on or e.interval.end_s >= recent_s]


def _continues(
    episode: Episode, sighting: Sighting, own: Interval, origin_s: float, shown: Interval
) -> bool:
    gap_s, earlier, track = episode.interval.gap_s(own), episode.latest.track, sighting.track
    if gap_s > _LONGEST_GAP_S:  # what stood there still does, if nothing has moved since
        was_there = own.start_s <= shown.start_s + _LONGEST_GAP_S or (track and track.still)
        is_in_place = _overlap(episode, sighting, own, origin_s) >= _SAME_PLACE
        return bool(episode.goes_on and was_there and is_in_place)
    has_left = earlier and earlier.exited and episode.origin_s + earlier.end_s <= own.start_s
    if earlier and has_left and side_at(earlier, earlier.end_s):
        return False
    return _overlap(episode, sighting, own, origin_s, widened=2.0) > 0


def _overlap(
    episode: Episode, sighting: Sighting, own: Interval, origin_s: float, widened: float = 1.0
) -> float:
    """Of their boxes, while both were seen, or else across the gap.

    One moment would not do: a later round may have given two tracks each other's ends.
    """
    if not (episode.latest.track and sighting.track):
        return _SAME_PLACE
    earlier, then_s = episode.latest.track, episode.origin_s
    shared = own.within(Interval(then_s + earlier.start_s, then_s + earlier.end_s))
    times_s = np.linspace(*shared, _MOMENTS)
    pair = np.array(
        [earlier.boxes_at(times_s - then_s), sighting.track.boxes_at(times_s - origin_s)]
    )
    return float(boxes.ious(*boxes.around(boxes.centre(pair), widened * boxes.size(pair))).mean())
