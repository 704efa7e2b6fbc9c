"""The scans of a video's beginnings, each of which ends in a lull."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from longwatch.common.times import Interval
from longwatch.scanning.scan import Scan
from longwatch.tracking.parameters import Parameters
from longwatch.tracking.types import Motion

_LEAST_SAVED_S = 5.0  # of change after a beginning, or it is hardly cheaper than the whole
_MOST_S = 400.0  # of change in it. The detector remembers these looks, should the whole be needed.


def beginnings(scan: Scan, least_s: float = 0.0, last_end_s: float = 0.0) -> Iterator[Scan]:
    """They reach `least_s`, and each holds at least twice as much change as the last.

    The first is compared with the beginning that ends at `last_end_s`.
    """
    assert scan.motion is not None and scan.tracks is not None
    busy, lull_s = list[Interval](), Parameters().longest_gap_s
    reached_s = scan.motion.extent.end_s
    unscanned = [Interval(reached_s, scan.end_s)] if reached_s < scan.end_s else []
    for each in sorted([*scan.motion.changes, *(t.interval for t in scan.tracks), *unscanned]):
        if busy and each.start_s - busy[-1].end_s <= lull_s:
            busy[-1] = Interval(busy[-1].start_s, max(busy[-1].end_s, each.end_s))
        else:
            busy.append(each)
    totals_s = [*itertools.accumulate(end_s - start_s for start_s, end_s in busy)]
    last_s = sum(end_s - start_s for start_s, end_s in busy if end_s < last_end_s)
    for following, total_s in zip(busy[1:], totals_s, strict=False):
        if total_s > _MOST_S or totals_s[-1] - total_s < _LEAST_SAVED_S:
            return
        if (end_s := following.start_s - lull_s / 2) >= least_s and total_s > 2 * last_s:
            last_s = total_s
            yield _until(scan, scan.motion, end_s)


def _until(scan: Scan, motion: Motion, end_s: float) -> Scan:
    changes, pans = ([e for e in own if e.start_s < end_s] for own in (motion.changes, motion.pans))
    cuts_s = [time_s for time_s in motion.cuts_s if time_s < end_s]
    return replace(
        scan.part(scan.start_s, end_s),
        tracks=[each for each in scan.tracks or () if each.start_s < end_s],
        motion=Motion(Interval(scan.start_s, end_s), changes, cuts_s, pans),
    )
