"""Multiple-choice questions whose options code can choose between."""

import math

from longwatch.asking.finding import Sighting
from longwatch.asking.planning import spans
from longwatch.asking.replies.counts import count_of
from longwatch.asking.replies.reply import Inquiry, Reply
from longwatch.asking.replies.times import covered_s
from longwatch.library import GOOD


def by_letter(inquiry: Inquiry) -> Reply:
    """The options vouch for each other, so search alone decides. If it cannot, the model does."""
    plan = inquiry.plan
    if plan.pick in ("first", "last"):
        return _by_order(inquiry)
    if plan.pick in ("present", "absent"):
        return _by_presence(inquiry)
    if not (inquiry.findings and (finding := inquiry.findings[0]).sure):
        return Reply(None)
    if plan.kind == "count" and not (count := count_of(inquiry, finding)).doubt:
        numbers = [spans.number_in(option.lower()) for option in plan.options]
        if numbers.count(count.number) == 1:
            return _chosen(inquiry, numbers.index(count.number), count.sightings)
    lengths_s = [sum(spans.times_in(option.lower())[-1:]) for option in plan.options]
    if plan.kind == "duration" and all(lengths_s) and (seen_s := covered_s(finding.sure)):
        errors = [abs(math.log(each / seen_s)) for each in lengths_s]
        return _chosen(inquiry, errors.index(min(errors)), finding.sure)
    return Reply(None)


def _by_order(inquiry: Inquiry) -> Reply:
    hits = inquiry.retriever.first_showings(inquiry.plan.options)
    if len({hit.video for hit in hits}) != 1 or len({hit.start_s for hit in hits}) < len(hits):
        return Reply(None)
    chosen = (min if inquiry.plan.pick == "first" else max)(hits, key=lambda hit: hit.start_s)
    return _chosen(inquiry, hits.index(chosen), [Sighting(hit) for hit in hits])


def _by_presence(inquiry: Inquiry) -> Reply:
    """The best match is present, if it is a good one. The worst is absent, if it is not."""
    hits = [inquiry.retriever.best(option) for option in inquiry.plan.options]
    scores, present = [hit.score if hit else 0.0 for hit in hits], inquiry.plan.pick == "present"
    number = scores.index(max(scores) if present else min(scores))
    if (scores[number] >= GOOD) != present:
        return Reply(None)
    return _chosen(inquiry, number, [Sighting(h) for h in hits if h and h.score >= GOOD])


def _chosen(inquiry: Inquiry, number: int, sightings: list[Sighting]) -> Reply:
    return Reply(f"{chr(ord('A') + number)}. {inquiry.plan.options[number]}", sightings, True)
