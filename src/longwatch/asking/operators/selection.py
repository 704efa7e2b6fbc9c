"""Choosing among sightings by their times: the nth, the longest, or those before another."""

from dataclasses import replace

from longwatch.asking.finding import EVEN, Finding, Sighting
from longwatch.asking.plan import Stay
from longwatch.asking.retrieve import Retriever

TOO_CLOSE_S = 0.25  # two moments this near have no certain order
_MOST_MARKS = 256


def nth(finding: Finding, number: int) -> Finding:
    """It is only as sure as it is that no other, which might fit or went unchecked, comes first."""
    likely, subject = finding.likely, replace(finding.subject, nth=number)
    if not likely:
        return finding
    if abs(number) > len(likely):
        doubt = [each.at_most(1 - finding.certainty) for each in likely[-1:]]
        return replace(finding, subject=subject, sightings=doubt)
    chosen = likely[number - 1 if number > 0 else number]
    ahead = [s for s in finding.sightings if (s.order < chosen.order) == (number > 0)]
    certainty = max(replace(finding, sightings=ahead).certainty, EVEN + 1e-6)
    return replace(finding, subject=subject, sightings=[chosen.at_most(certainty)])


def staying(finding: Finding, stay: Stay) -> Finding:
    if not (likely := finding.likely):
        return finding
    chosen = (max if stay == "longest" else min)(likely, key=lambda each: each.length_s)
    certainty = max(finding.certainty, EVEN + 1e-6)
    subject = replace(finding.subject, stay=stay)
    return replace(finding, subject=subject, sightings=[chosen.at_most(certainty)])


def happening_then(finding: Finding, retriever: Retriever) -> Finding:
    """Someone who is there in the last minute has not come in it. An instant is exempt."""
    if retriever.plan.is_of_instant:
        return finding

    def is_then(sighting: Sighting) -> bool:
        start_s, end_s = retriever.asked(sighting.hit.video)
        return start_s <= sighting.moment_s <= end_s

    return replace(finding, sightings=[each.at_most(is_then(each)) for each in finding.sightings])


def related(finding: Finding, relation: str, other: Finding) -> Finding:
    if not other.best:
        return other
    mark, marks = other.best[0], other.best[:_MOST_MARKS]

    def fit(sighting: Sighting) -> float:
        is_itself = (sighting.hit.video, sighting.hit.interval) == (
            mark.hit.video,
            mark.hit.interval,
        )
        if is_itself and relation != "during":
            return 0
        if sighting.timeline != mark.timeline:
            return EVEN  # nothing says which of two videos came first
        if relation == "during":
            return float(any(map(sighting.overlaps, marks)))
        later_s = sighting.order[1] - mark.order[1]
        return EVEN if abs(later_s) < TOO_CLOSE_S else float((later_s > 0) == (relation == "after"))

    seen = (each.at_most(min(fit(each), mark.probability)) for each in finding.sightings)
    ground = other.ground if other.ground in ("action", "change") else "path"
    return finding.of(seen, ground, other.unchecked + len(other.best[_MOST_MARKS:]))
