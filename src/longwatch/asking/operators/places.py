"""Where a track stands, and for how long."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from longwatch.asking.finding import EVEN, Finding, Sighting
from longwatch.asking.plan import Subject
from longwatch.asking.retrieve import Retriever
from longwatch.common.times import Interval
from longwatch.library import Hit

_NEAR_S = 2.0  # the moment of a change is known no better
_EDGE_S = 0.5  # what is in view this near to the footage's start or end may have lasted longer


def in_zone(finding: Finding, name: str, retriever: Retriever) -> Finding:
    """A track counts once, from when it first came in, unless the times of its stays are wanted."""
    most = None if _wants_each_stay(retriever) else 1
    stays = ([*_stays(s, name, retriever)][:most] or [s.at_most(0)] for s in finding.sightings)
    return finding.of(itertools.chain(*stays), "path")


def there_and_then(finding: Finding, name: str) -> Finding:
    """For what happens at one moment, such as a fall: its track stood in the zone then."""

    def fit(sighting: Sighting) -> float:
        if sighting.track is None:
            return EVEN
        moment = Interval(sighting.moment_s, sighting.moment_s)
        stays = (each for each in sighting.track.zones or () if each.name.lower() == name.lower())
        return float(any(moment.gap_s(Interval(s.start_s, s.end_s)) <= _NEAR_S for s in stays))

    return replace(finding, sightings=[each.at_most(fit(each)) for each in finding.sightings])


def boxed_in(finding: Finding, name: str, retriever: Retriever) -> Finding:
    """For what has a box and no track."""

    def fit(hit: Hit) -> float:
        zone = retriever.zone(hit.video, name)
        return 0.0 if zone is None else float(zone.holds(hit.box)) if hit.box else EVEN

    return replace(finding, sightings=[each.at_most(fit(each.hit)) for each in finding.sightings])


def lasting(finding: Finding, subject: Subject, retriever: Retriever) -> Finding:
    def fit(sighting: Sighting) -> float:
        length_s, track = sighting.length_s, sighting.track
        if finding.ground == "action":  # a picture does not tell how long that went on
            is_too_short = track and track.end_s - track.start_s <= (subject.longer_than_s or 0)
            return 0.0 if track and track.exited and is_too_short else EVEN
        if subject.shorter_than_s is not None and length_s >= subject.shorter_than_s:
            return 0.0
        is_whole = track and track.exited and abs(sighting.hit.start_s) > _EDGE_S
        if length_s <= (subject.longer_than_s or -1):
            return 0.0 if is_whole else EVEN
        return 1.0 if track and (is_whole or subject.shorter_than_s is None) else EVEN

    def best(sighting: Sighting) -> Sighting:
        is_of_stay = subject.zone and sighting.track and not (subject.becomes or subject.action)
        is_of_stay = is_of_stay and not _wants_each_stay(retriever)
        stays = [*_stays(sighting, subject.zone or "", retriever)] if is_of_stay else []
        return max((s.at_most(fit(s)) for s in stays or [sighting]), key=lambda s: s.probability)

    return finding.of(map(best, finding.sightings), "path")


def _wants_each_stay(retriever: Retriever) -> bool:
    return retriever.plan.kind in ("when", "duration")


def _stays(sighting: Sighting, name: str, retriever: Retriever) -> Iterator[Sighting]:
    """What was not followed may have been anywhere in its frame."""
    hit, track = sighting.hit, sighting.track
    if track is None:
        yield from [sighting.at_most(EVEN)] if retriever.zone(hit.video, name) else []
        return
    for stay in (each for each in track.zones or () if each.name.lower() == name.lower()):
        middle_s = (stay.start_s + stay.end_s) / 2
        own = replace(hit, time_s=middle_s, start_s=stay.start_s, end_s=stay.end_s)
        if retriever.is_inside(hit.video, own.interval):
            own = replace(own, box=track.box_at(middle_s))
            yield replace(sighting, hit=own, moment_s=stay.start_s)
