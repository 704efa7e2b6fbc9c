"""Running a plan's subjects: each claim narrows the sightings that the one before has left."""

from dataclasses import replace

from longwatch.asking.finding import EVEN, Finding, covered_s
from longwatch.asking.operators import actions, changes, paths, places, selection
from longwatch.asking.operators.things import things
from longwatch.asking.plan import VERBS, Plan, Subject
from longwatch.asking.retrieve import Retriever
from longwatch.asking.verify import Claim, Verifier, noun_of
from longwatch.errors import LibraryError

_AT_A_SPOT = ("stop", "rest", "left", "taken")


def execute(plan: Plan, retriever: Retriever, verifier: Verifier) -> list[Finding]:
    return [find(subject, retriever, verifier) for subject in plan.subjects]


def find(subject: Subject, retriever: Retriever, verifier: Verifier) -> Finding:
    """Cheap claims go first, and no action is looked for in a thing that is surely absent."""
    finding = (
        _events(subject, retriever) if subject.taught else _things(subject, retriever, verifier)
    )
    chosen = finding if finding.subject.nth or finding.subject.among else None
    finding = replace(
        finding, of_thing=finding.probability if subject.thing else EVEN, chosen=chosen
    )
    if subject.thing and finding.probability < 1 - verifier.calibration.sure:
        return finding
    is_at_a_spot = subject.becomes or subject.taught or subject.event in _AT_A_SPOT
    if subject.zone and not is_at_a_spot:
        finding = places.in_zone(finding, subject.zone, retriever)
    if subject.event in ("arrival", "departure", "passing", "stop", "rest"):
        finding = paths.moving(finding, subject.event, retriever)
    if subject.direction:
        finding = paths.heading(finding, subject.direction, subject.event)

    noun = subject.thing and noun_of(subject.thing)
    if subject.becomes:
        finding = changes.becoming(finding, subject.becomes, retriever, verifier)
    elif subject.event in ("left", "taken"):
        finding = changes.moving_a_thing(finding, subject, retriever, verifier)
    if subject.zone and subject.taught:
        finding = places.boxed_in(finding, subject.zone, retriever)
    elif subject.zone and is_at_a_spot:
        finding = places.there_and_then(finding, subject.zone)
    is_change = subject.becomes and not subject.becomes.or_is
    if is_change or subject.event not in (None, "passing", "rest"):
        finding = selection.happening_then(finding, retriever)
    is_anything_there = subject.place and not (subject.thing or subject.among)
    if (subject.action or is_anything_there) and not (subject.becomes or subject.event):
        doing = " ".join(filter(None, [subject.action or "something", subject.place]))
        finding = actions.doing(finding, Claim(subject.thing, doing), retriever, verifier)
    elif subject.place and finding.above(1 - verifier.calibration.sure):
        verb = subject.action or VERBS.get(subject.event)
        claim = Claim(noun or "thing", " ".join(filter(None, [verb, subject.place])), True)
        finding = actions.placed(finding, claim, retriever, verifier)

    if subject.longer_than_s is not None or subject.shorter_than_s is not None:
        finding = places.lasting(finding, subject, retriever)
    if subject.relation and subject.other:
        other = find(subject.other, retriever, verifier)
        if other.probability < 1 - verifier.calibration.sure:
            return other
        finding = selection.related(finding, subject.relation, other)
    finding = replace(finding, subject=subject)
    if subject.nth and _is_nth_of_event(subject):
        finding = selection.nth(finding, subject.nth)
    return selection.staying(finding, subject.stay) if subject.stay else finding


def in_order(plan: Plan, findings: list[Finding]) -> list[Finding]:
    """The subjects of an `order`, each of which was seen. The one that it asks for comes first."""
    if plan.pick in ("longest", "shortest"):
        return sorted(findings, key=lambda f: covered_s(f.best), reverse=plan.pick == "longest")
    # Each one's first sighting, or its last, on a timeline that has them all if any does.
    shared = set.intersection(*({s.timeline for s in each.best} for each in findings))
    is_last, ends = plan.pick == "last", []
    for each in findings:
        own = [s for s in each.best if not shared or s.timeline == min(shared)]
        ends.append(replace(each, sightings=own[-1:] if is_last else own[:1]))
    return sorted(ends, key=lambda each: each.sightings[0].order, reverse=is_last)


def _events(subject: Subject, retriever: Retriever) -> Finding:
    name = subject.taught or ""
    seen = [retriever.sighting(hit, hit.score) for hit in retriever.events(name)]
    bare = Subject(thing=subject.thing, taught=name)
    return Finding(bare, seen, "event", retriever.recalls(name).count(0))


def _things(subject: Subject, retriever: Retriever, verifier: Verifier) -> Finding:
    plan, is_nth = retriever.plan, subject.nth and not _is_nth_of_event(subject)
    among = subject.among
    if is_nth and plan.is_of_instant:  # in "Is the first one there at 0:30?", first is of them all
        first = Subject(thing=subject.thing, among=among, nth=subject.nth)
        among, is_nth = replace(plan, subjects=[first], start_s=None, end_s=None), False
    if among and (earlier := _answering(among, retriever, verifier)):
        # Each is wanted whole again, and not only for the part that the earlier plan was about.
        seen = [retriever.sighting(s.track, s.probability) for s in earlier.likely if s.track]
        seen = [each for each in seen if retriever.is_inside(each.hit.video, each.hit.interval)]
        finding = Finding(
            Subject(thing=subject.thing, among=among), seen, "path", earlier.unchecked
        )
    else:
        every = plan.kind in ("count", "order", "duration") or bool(
            plan.least or subject.nth or subject.stay
        )
        finding = things(subject.thing, retriever, verifier, every)
    return selection.nth(finding, subject.nth) if subject.nth and is_nth else finding


def _answering(plan: Plan, retriever: Retriever, verifier: Verifier) -> Finding | None:
    """None if no track answers it. After "Did he fall?", "he" is still there if he did not."""
    try:
        findings = execute(plan, retriever.of(plan), verifier)
    except LibraryError:  # it was about a period that was not recorded
        return None
    if plan.kind == "order" and findings and all(each.best for each in findings):
        findings = in_order(plan, findings)
    if findings and any(each.track for each in findings[0].likely):
        return findings[0]
    return findings[0].chosen if findings else None


def _is_nth_of_event(subject: Subject) -> bool:
    """ "The second person" is second to come, but "the last to leave" is not last to come."""
    is_last_to_go = subject.event == "departure" and (subject.nth or 0) < 0
    is_of_no_thing = subject.thing is None or subject.taught is not None
    return subject.by_event or is_last_to_go or is_of_no_thing or bool(subject.relation)
