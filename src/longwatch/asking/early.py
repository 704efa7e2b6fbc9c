"""Stopping early. A yes needs one sure sighting, and a question about 2:00 no look at 6:00."""

from collections.abc import Callable
from dataclasses import replace

from longwatch.asking import replies
from longwatch.asking.evidence import Evidence
from longwatch.asking.execute import execute
from longwatch.asking.finding import Finding
from longwatch.asking.operators.things import goes_by_tracks
from longwatch.asking.plan import Plan, Subject
from longwatch.asking.replies.reply import Context, Reply
from longwatch.common.times import format_time
from longwatch.library import Library


def from_a_beginning(
    plan: Plan, source: Evidence, context_of: Callable[[Library], Context]
) -> tuple[Context, list[Finding], Reply] | None:
    """An answer that the rest of the video could not change, if a beginning of it gives one."""
    if not may_end_early(plan):
        return None
    for library in source.beginnings(plan.end_s or plan.start_s or 0.0):
        context = context_of(library)
        retriever, context.retriever.trusts_tracks = context.retriever, True
        if not all(each.exited for each in retriever.tracks()):
            continue  # it has only come to rest, and may yet do anything
        if not all(each.likely for each in execute(retriever.plan, retriever, context.verifier)):
            continue
        findings, reply = replies.from_pictures(context)
        if not (reply.sure and reply.found):
            return None
        if plan.end_s is None:
            end = format_time(retriever.extent(*retriever.entries).end_s)
            reply = replace(reply, text=f"{reply.text} What follows {end} was not searched.")
        return context, findings, reply
    return None


def may_end_early(plan: Plan) -> bool:
    is_from_the_end = min(plan.start_s or 0, plan.end_s or 0) < 0 or plan.end_s == 0
    if is_from_the_end or plan.filter.has_period or plan.lettered or plan.distinct:
        return False
    is_plain_yes = plan.kind == "exists" and (plan.least, plan.most) == (None, None)
    has_an_end = plan.kind in ("exists", "count") and plan.end_s is not None
    return (is_plain_yes or has_an_end) and bool(plan.subjects) and all(map(_is_own, plan.subjects))


def _is_own(subject: Subject) -> bool:
    """Whether a track fits it by its own label and path, whatever the other tracks are."""
    is_relative = subject.nth or subject.stay or subject.among or subject.again or subject.name
    is_of_path = not subject.taught and subject.event not in ("left", "taken")
    return bool(subject.thing) and goes_by_tracks(subject) and is_of_path and not is_relative
