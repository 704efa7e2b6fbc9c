"""Multiple-choice questions whose options code can choose between. The rest go to the model."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

from longwatch.asking.execute import execute
from longwatch.asking.finding import Sighting, covered_s
from longwatch.asking.planning.amounts import number_in, seconds_in
from longwatch.asking.replies import wording
from longwatch.asking.replies.counts import count_of
from longwatch.asking.replies.reply import Context, Reply
from longwatch.library import GOOD, Hit

_HITS_A_TEXT = 8
# A question is worded less like a caption than a search is, so it is held to less than `GOOD`.
_WORTH_SHOWING = 0.35


def by_letter(context: Context) -> Reply:
    plan, sure = context.plan, context.verifier.calibration.sure
    if plan.pick in ("first", "last") and not any(
        each.thing or each.action for each in plan.subjects
    ):
        return _by_order(context)
    if plan.kind not in ("count", "duration") or len(plan.subjects) != 1:
        return Reply(None)
    if (finding := execute(plan, context.retriever, context.verifier)[0]).probability < sure:
        return Reply(None)
    options = [option.lower() for option in plan.options]
    if plan.kind == "count":
        count, numbers = count_of(context, finding), [*map(number_in, options)]
        fitting = [
            n for n, each in enumerate(numbers) if each and count.least <= each <= count.most
        ]
        is_settled = len(fitting) == 1 and not count.doubt
        return _chosen(context, fitting[0], count.sightings) if is_settled else Reply(None)
    lengths_s = [seconds_in(option) or 0 for option in options]
    if all(lengths_s) and (seen_s := covered_s(finding.likely)):
        errors = [abs(math.log(each / seen_s)) for each in lengths_s]
        return _chosen(context, errors.index(min(errors)), finding.likely)
    return Reply(None)


def matching_moments(context: Context) -> list[Hit]:
    """Every subject's and option's best hit, then every one's second best, and so on."""
    plan, search = context.plan, context.retriever.search
    texts = [*(wording.phrase(replace(s, direction=None)) for s in plan.subjects), *plan.options]
    found = [_without_near_misses(search(text)[:_HITS_A_TEXT]) for text in texts]
    rounds = (filter(None, each) for each in itertools.zip_longest(*found))
    hits = [hit for each in rounds for hit in sorted(each, key=lambda hit: -hit.score)]
    return [hit for hit in hits if hit.score >= _WORTH_SHOWING] or hits[:2]


def _without_near_misses(hits: Sequence[Hit]) -> list[Hit]:
    """Once a video matches well, another that nearly does would only be cited by mistake."""
    sure = {hit.video for hit in hits if hit.score >= GOOD}
    return [hit for hit in hits if hit.video in sure] or list(hits)


def _by_order(context: Context) -> Reply:
    """The options vouch for each other, so search alone decides."""
    hits = context.retriever.first_showings(context.plan.options)
    if len({hit.video for hit in hits}) != 1 or len({hit.start_s for hit in hits}) < len(hits):
        return Reply(None)
    chosen = (min if context.plan.pick == "first" else max)(hits, key=lambda hit: hit.start_s)
    return _chosen(context, hits.index(chosen), [*map(context.retriever.sighting, hits)])


def _chosen(context: Context, number: int, sightings: list[Sighting]) -> Reply:
    return Reply(f"{chr(ord('A') + number)}. {context.plan.options[number]}", sightings, True)
