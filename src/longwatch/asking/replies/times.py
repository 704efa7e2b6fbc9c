"""When, for how long and in what order: arithmetic on verified sightings."""

import math
from dataclasses import replace

from longwatch.asking import english
from longwatch.asking.calibration import log_odds
from longwatch.asking.execute import in_order
from longwatch.asking.finding import Finding, Sighting, covered_s
from longwatch.asking.operators.selection import TOO_CLOSE_S
from longwatch.asking.replies import wording
from longwatch.asking.replies.reply import Context, Reply
from longwatch.common.text import sentence

_VERBS = {"arrival": "comes into view", "departure": "leaves", "passing": "passes"}


def when(context: Context, findings: list[Finding]) -> Reply:
    finding = findings[0]
    subject, sightings = finding.subject, finding.best
    if subject.event in _VERBS:
        who = replace(subject, event=None, place=None)
        name = wording.the(who) if len(sightings) == 1 else wording.a(who)
        text = sentence(f"{name} {_VERBS[subject.event]} at {wording.moments(context, sightings)}")
    else:
        text = wording.seen(context, finding)
    return Reply(text, sightings, True, inputs=inputs_of(context, [finding]))


def duration(context: Context, findings: list[Finding]) -> Reply:
    if len(findings) > 1:
        return _between(context, findings)
    subject, sightings = replace(findings[0].subject, event=None), findings[0].best
    parts = [f"{wording.length(s.length_s)} ({wording.span(context, s.hit)})" for s in sightings]
    if len(sightings) == 1:
        text = f"{wording.the(subject)} is seen for {parts[0]}"
    else:
        total = wording.length(covered_s(sightings))
        text = f"{wording.a(subject)} is seen for {total} in all: {wording.some_of(parts)}"
    return Reply(sentence(text), sightings, True, inputs=inputs_of(context, findings))


def order(context: Context, findings: list[Finding]) -> Reply:
    plan, inputs = context.plan, inputs_of(context, findings)
    if len(findings) < 2:
        return Reply(None, findings[0].best, True)
    first, *rest = ordered = in_order(plan, findings)
    sightings = [sighting for each in ordered for sighting in each.best]
    if plan.pick in ("longest", "shortest"):
        parts = [
            f"{wording.the(f.subject)} for {wording.length(covered_s(f.best))}" for f in ordered
        ]
        text = f"{wording.the(first.subject)} is seen {plan.pick}: {english.listed(parts)}"
        return Reply(sentence(text), sightings, True, inputs=inputs)

    def timed(finding: Finding) -> str:
        who = wording.the(replace(finding.subject, event=None))
        return f"{who}, at {wording.moments(context, finding.best)}"

    joint = "last, after" if plan.pick == "last" else "first, then"
    text = sentence(f"{timed(first)}, comes {joint} {'; '.join(map(timed, rest))}")
    return Reply(text, sightings, True, inputs=inputs, doubt=_unordered(*sightings[:2]))


def inputs_of(context: Context, findings: list[Finding]) -> dict[str, float]:
    """What makes a time or a description likely to be right."""
    weakest = min(findings, key=lambda each: each.probability)
    sightings = [sighting for each in findings for sighting in each.best]
    tracks = [each.track for each in sightings if each.track]
    return {
        "evidence": log_odds(weakest.probability),
        f"by {weakest.ground}": 1.0,
        "rivals": math.log(len(sightings) / len(findings) + weakest.unchecked),
        "followed": len(tracks) / len(sightings),
        "unsteady": not all(map(context.retriever.is_steady, tracks)),
        "still": any(track.still for track in tracks),
    }


def _between(context: Context, findings: list[Finding]) -> Reply:
    """A gap runs from the end of the first, unless the question says which moments it means."""
    earlier, later = in_order(replace(context.plan, pick=None), [findings[0], findings[-1]])
    (one,), (other,) = earlier.best, later.best
    end_s = one.moment_s + other.order[1] - one.order[1]
    start_s = one.hit.end_s if not earlier.subject.event and one.hit.end_s < end_s else one.moment_s
    span = wording.span(context, replace(one.hit, start_s=start_s, end_s=end_s))
    who = f"{wording.the(earlier.subject)} and {wording.the(later.subject)}"
    text = sentence(f"{wording.length(end_s - start_s)} ({span}) pass between {who}")
    inputs = inputs_of(context, findings)
    return Reply(text, [one, other], True, inputs=inputs, doubt=_unordered(one, other))


def _unordered(one: Sighting, other: Sighting) -> str | None:
    if one.timeline != other.timeline:
        return "They are in different videos, so their order is not known."
    is_close = abs(one.order[1] - other.order[1]) < TOO_CLOSE_S
    return "They come at about the same time." if is_close else None
