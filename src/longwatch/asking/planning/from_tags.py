"""The plan for a question that the tagger has marked. No wording is read here, only tags."""

import itertools
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from longwatch.asking.plan import SPEECH_KINDS, Kind, Plan, Subject
from longwatch.asking.planning.amounts import number_in, seconds_in, unit_in
from longwatch.asking.planning.subjects import Span, UnreadError, subjects_of
from longwatch.asking.verify import noun_of

if TYPE_CHECKING:
    from longwatch.asking.planning.tagger import Tagged

_MOMENT_S = 1.0  # "at 0:20" and "at the end" mean about this long
_OF_THE_LAST = ("count", "when", "duration", "direction")  # "When?" needs no subject of its own
_PICKS = ("first", "last", "longest", "shortest")
_DEEPEST = 6  # subjects that a follow-up may carry along from earlier turns


def plan_of(tagged: "Tagged", earlier: Plan | None, duration_s: float | None) -> Plan:
    """`earlier` is the plan of the question before. It raises `UnreadError`."""
    spans, tags = tagged.spans, {tag for tag, _ in tagged.spans}
    plan = Plan(question=tagged.question, **_window(spans, duration_s))
    if tagged.kind in SPEECH_KINDS:
        topics = [Subject(thing=words) for tag, words in spans if tag == "topic"]
        return replace(plan, kind=cast(Kind, tagged.kind), subjects=topics)
    plan = replace(plan, negative=bool(tags & {"no", "no_one"}))
    if "not" in tags or (plan.negative and tagged.kind != "exists"):
        raise UnreadError  # a plan finds what is there, and this asks about the rest
    earlier = earlier and _shortened(earlier)
    if tagged.kind == "order":
        pick = next((tag for tag, _ in spans if tag in _PICKS), None)
        spans = [each for each in spans if each[0] not in _PICKS]
        plan = replace(plan, pick=cast(Any, pick))
    subjects = subjects_of(spans, earlier)
    if tagged.kind == "same":
        return _again(earlier, plan, subjects)
    plan = replace(plan, kind=cast(Kind, tagged.kind), subjects=subjects, **_numbers(spans))
    plan = replace(plan, options=[words for tag, words in spans if tag == "option"])
    plan = replace(
        plan, either="or" in tags, together="together" in tags, distinct="distinct" in tags
    )

    if "again" in tags:
        if plan.kind != "exists":
            raise UnreadError
        meant = subjects_of([("he", "he")], earlier)
        own = [replace(each, again=True) for each in subjects if each.thing] or meant
        if len(moments := [each for each in spans if each[0] in ("at", "start", "end")]) == 2:
            one = Subject(thing=own[0].thing)
            then = (
                Plan(kind="exists", subjects=[one], **_window([m], duration_s)) for m in moments
            )
            twice = [replace(one, among=each, again=True) for each in then]
            return replace(plan, subjects=twice, start_s=None, end_s=None)
        latest = earlier.subjects[0] if earlier and earlier.subjects else None
        if latest and len(own) == 1 and not (own[0].among or own[0].nth or plan.has_part):
            is_meant = noun_of(latest.thing or "") == noun_of(own[0].thing or "")
            own = [replace(own[0], among=earlier)] if is_meant else own
        return replace(plan, subjects=[replace(each, again=True) for each in own])
    if "end" in tags and any(each.event in ("departure", "left", "taken") for each in subjects):
        plan = replace(plan, start_s=None)  # "by the end"
    if plan.together and plan.kind == "exists" and len(subjects) == 2 and not subjects[0].other:
        both = replace(subjects[0], relation="during", other=subjects[1])
        plan = replace(plan, subjects=[both], together=False)
    if "nobody" in tags:
        if plan.kind != "exists":
            raise UnreadError
        place = next((f"in the {each.place}" for each in subjects if each.place), None)
        return replace(plan, subjects=[Subject(thing="person", place=place)], most=0)
    if earlier and earlier.subjects and _is_of_the_last(plan, earlier, tags):
        plan = replace(
            plan, subjects=earlier.subjects, question=f"{earlier.question} {plan.question}"
        )
        if not plan.has_part:
            plan = replace(plan, start_s=earlier.start_s, end_s=earlier.end_s)
    elif earlier and not any(each.among for each in subjects):
        earlier = None
    if earlier:
        plan = replace(plan, since=earlier.since, until=earlier.until, cameras=earlier.cameras)
    if plan.kind == "order":  # in "Which left first, the bus or the van?", both leave
        event = next((each.event for each in subjects if each.event), None)
        named = [replace(each, event=each.event or event) for each in subjects if each.thing]
        return replace(plan, subjects=named or subjects)
    if plan.kind == "count" and len(subjects) > 1:  # in "How many of those were vans?", the vans
        plan = replace(plan, subjects=[each for each in subjects if not each.among] or subjects)
    if plan.kind in ("count", "when", "duration") and not (plan.subjects or "footage" in tags):
        raise UnreadError
    if plan.kind == "who" and not (subjects and subjects[0].thing):
        return replace(plan, subjects=[replace((*subjects, Subject())[0], thing="person")])
    return plan


def _is_of_the_last(plan: Plan, earlier: Plan, tags: set[str]) -> bool:
    """Whether it asks about the last subject with all its claims, as "When was that?" does."""
    is_bare = not plan.subjects or (
        "it" in tags and plan.subjects == [Subject(thing=plan.subjects[0].thing, among=earlier)]
    )
    is_of_a_thing_moved = bool(plan.subjects) and earlier.subjects[0].event in ("left", "taken")
    return is_bare and "footage" not in tags and (plan.kind in _OF_THE_LAST or is_of_a_thing_moved)


def _again(earlier: Plan | None, plan: Plan, subjects: list[Subject]) -> Plan:
    """ "And buses?" repeats the last question, with what it names in place of what that did."""
    if not (earlier and earlier.subjects):
        return replace(plan, kind="exists" if subjects else "open", subjects=subjects)
    old, new = earlier.subjects[0], (*subjects, Subject())[0]
    named = {name: value for name, value in vars(new).items() if value and name != "among"}
    anew = {"name": None, "among": None, "nth": None} if new.thing not in (None, old.thing) else {}
    part = {"start_s": plan.start_s, "end_s": plan.end_s} if plan.has_part else {}
    subject = replace(old, **anew | named)  # type: ignore[arg-type]
    question = "" if earlier.kind == "exists" else f"{earlier.question} {plan.question}"
    return replace(earlier, subjects=[subject], question=question, negative=False, **part)  # type: ignore[arg-type]


def _shortened(plan: Plan) -> Plan:
    """A long conversation about one person stays about the turn that first found them."""
    if sum(len([*each.descendants()]) for each in plan.subjects) <= _DEEPEST:
        return plan
    return plan.subjects[0].among or replace(plan, subjects=[Subject(thing=plan.subjects[0].thing)])


def _window(spans: list[Span], duration_s: float | None) -> dict[str, Any]:
    ends: dict[str, Any] = {}
    for (tag, words), (_, following) in itertools.pairwise([*spans, ("", "")]):
        if tag in ("at", "from", "until", "final"):
            # In "between 2 and 3 minutes", the first number has the unit of the second.
            if (time_s := seconds_in(words, (tag == "from" and unit_in(following)) or "s")) is None:
                raise UnreadError
            near = {"start_s": max(time_s - _MOMENT_S / 2, 0), "end_s": time_s + _MOMENT_S / 2}
            edge = {"end_s" if tag == "until" else "start_s": -time_s if tag == "final" else time_s}
            ends |= near if tag == "at" else edge
        elif tag in ("start", "end"):
            ends |= {"end_s": _MOMENT_S} if tag == "start" else {"start_s": -_MOMENT_S}
        elif tag in ("early", "late"):
            if duration_s is None:
                raise UnreadError  # several videos have no one middle
            ends["end_s" if tag == "early" else "start_s"] = duration_s / 2
    if {"start", "end"} <= {tag for tag, _ in spans}:
        raise UnreadError  # it compares the two
    return ends


def _numbers(spans: list[Span]) -> dict[str, Any]:
    bounds: dict[str, Any] = {}
    for tag, words in spans:
        if tag == "several":
            bounds["least"] = 2
        elif tag in ("least", "most", "over", "under", "exactly"):
            if (number := number_in(words)) is None:
                raise UnreadError
            bounds |= {} if tag in ("most", "under") else {"least": number + (tag == "over")}
            bounds |= {} if tag in ("least", "over") else {"most": number - (tag == "under")}
    return bounds
