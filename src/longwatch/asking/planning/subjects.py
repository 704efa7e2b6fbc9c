"""From the spans that the tagger has marked to the subjects of a plan."""

import itertools
from dataclasses import replace
from typing import Any, get_args

from longwatch.asking import english
from longwatch.asking.plan import Becomes, Direction, Plan, Subject
from longwatch.asking.planning.amounts import number_in, seconds_in
from longwatch.asking.verify import description_of
from longwatch.tracking.descriptions import KIND_OF

Span = tuple[str, str]
"""A tag, and its words. recipes/planner/README.md says what each tag means."""

FALL = Becomes(before=["standing", "sitting", "lying on a bed"], after="lying on the floor")
RELATIONS = ("before", "after", "during")

_BECOMES = {
    "falls": FALL,
    "sits": Becomes(before=["standing", "lying"], after="sitting", or_is=True),
    "lies": Becomes(before=["standing", "sitting"], after="lying", or_is=True),
    "rises": Becomes(before=["sitting", "lying"], after="standing"),
    "opens": Becomes(before=["closed"], after="open"),
    "closes": Becomes(before=["open"], after="closed"),
}
_EVENTS = {"in": "arrival", "out": "departure", "by": "passing"}
_ACTS = {"stops": "stop", "parked": "rest", "puts": "left", "takes": "taken"}
_SLOTS = {
    "who": ("thing", "anyone", "no_one", "known", "he", "it"),
    "does": ("does", "stays", *_BECOMES, *_ACTS),
    "event": tuple(_EVENTS),
    "way": get_args(Direction),
    "which": ("first", "last", "nth", "longest", "shortest"),
    "where": ("where",),
    "longer": ("longer",),
    "shorter": ("shorter",),
    "object": ("object",),
}
_SLOT_OF = {tag: slot for slot, tags in _SLOTS.items() for tag in tags}

_Group = dict[str, Span]


class UnreadError(Exception):
    """Some marked words could not be read, and a plan without them would be another question."""


def subjects_of(spans: list[Span], earlier: Plan | None) -> list[Subject]:
    """`earlier` is what the conversation was last about, and so what a pronoun stands for."""
    at = next((n for n, (tag, _) in enumerate(spans) if tag in RELATIONS), len(spans))
    mains, others = _groups(spans[:at]), _groups(spans[at + 1 :])
    if not mains and len(others) > 1:  # "After the bus left, did anyone come?"
        mains, others = others[1:], others[:1]
    subjects: list[Subject] = []
    for group in mains:
        subjects.append(_subject(group, earlier, subjects[-1] if subjects else None))
    if at == len(spans):
        return [each for each in subjects if each != Subject()]
    subject, *rest = subjects or [Subject()]
    if others and [tag for tag, _ in others[0].values()] != ["it"]:
        other = _subject(others[0], earlier, subject)
    elif earlier and earlier.subjects:  # "And before that?"
        other = earlier.subjects[0]
    elif subjects and spans[at][0] == "during":  # "…during the recording"
        return subjects
    else:
        raise UnreadError
    return [replace(subject, relation=spans[at][0], other=other), *rest]  # type: ignore[arg-type]


def _groups(spans: list[Span]) -> list[_Group]:
    """A slot that is filled already begins the next subject."""
    groups: list[_Group] = [{}]
    for (previous, _), (tag, words) in itertools.pairwise([("", ""), *spans]):
        slot = _SLOT_OF.get(tag)
        if slot and tag in ("where", "does") and [*groups[-1]][-1:] == [slot] and previous != "or":
            tag, words = groups[-1][slot][0], f"{groups[-1][slot][1]} {words}"
        elif slot in groups[-1]:
            groups.append({})
        if slot:
            groups[-1][slot] = (tag, words)
    if len(groups) > 1 and "who" not in groups[0] and "who" in groups[1] and "which" in groups[1]:
        groups[0]["who"] = groups[1]["who"]  # "the first and second car"
    return [*filter(None, groups)]


def _subject(group: _Group, earlier: Plan | None, previous: Subject | None) -> Subject:
    """One that names nobody is the `previous` one of the same question, doing something else."""
    if "who" in group:
        subject = _who(*group["who"], earlier, is_chosen_anew="which" in group)
    elif previous:
        subject = Subject(thing=previous.thing, name=previous.name, among=previous.among)
    else:
        subject = Subject()
    claims: dict[str, Any] = {}
    for slot, (tag, words) in group.items():
        if slot in ("longer", "shorter"):
            if (length_s := seconds_in(words)) is None:
                raise UnreadError
            claims[f"{slot}_than_s"] = length_s
        elif tag == "stays" and group.keys() & {"longer", "shorter"}:
            pass  # the bound says all that it does
        elif slot == "does":
            is_done_to_it = english.is_participle(words) and not _may_be_alive(subject.thing, False)
            claims["action"] = words if is_done_to_it else english.continuous(words)
            claims |= {"becomes": _BECOMES.get(tag), "event": _ACTS.get(tag)}
        elif slot == "event" and "does" not in group:
            claims["event"] = _EVENTS[tag]
        elif slot == "way":
            claims["direction"] = tag
        elif slot == "which" and tag in ("longest", "shortest"):
            claims["stay"] = tag
        elif slot == "which":
            if not (nth := {"first": 1, "last": -1}.get(tag) or number_in(words)):
                raise UnreadError
            claims |= {"nth": nth, "by_event": [*group][-1] == slot and len(group) > 1}
        elif slot in ("where", "object") and words not in ("something", "anything"):
            claims["place" if slot == "where" else slot] = words
    return _of_the_right_thing(replace(subject, **claims), *group.get("does", ("", "")))


def _who(tag: str, words: str, earlier: Plan | None, is_chosen_anew: bool) -> Subject:
    if tag == "thing":
        return Subject(thing=english.singular(words))
    latest = earlier.subjects[0] if earlier and earlier.subjects else None
    is_meant = latest and (_may_be_alive(latest.thing) or words.startswith("the"))  # they, them
    if tag in ("anyone", "no_one", "known") or (tag == "he" and not is_meant):
        return Subject(thing="person", name=words if tag == "known" else None)
    if not (earlier and latest):
        return Subject()
    if tag == "it" and latest.object:
        return Subject(thing=english.singular(latest.object))
    if is_chosen_anew and (latest.nth or latest.stay):  # "the first car", then "the last one"
        return Subject(thing=latest.thing)
    if earlier.kind == "order":
        return Subject(thing="person" if tag == "he" else None, among=earlier)
    thing = latest.thing or ("person" if tag == "he" else None)
    return Subject(thing=thing, name=latest.name, among=earlier)


def _of_the_right_thing(subject: Subject, tag: str, words: str) -> Subject:
    """It is the door that opens, and whoever was there who left the parcel that "was left"."""
    if tag in ("opens", "closes") and subject.object:
        changed = Subject(thing=subject.object, action=subject.action, becomes=subject.becomes)
        actor = Subject(thing=subject.thing or "person", name=subject.name, among=subject.among)
        return replace(actor, nth=subject.nth, relation="during", other=changed)
    is_passive = english.is_participle(words) and not _may_be_alive(subject.thing, False)
    if tag in ("puts", "takes") and is_passive and not subject.object:
        action = "leaving" if tag == "puts" else "taking"
        return replace(subject, thing=None, among=None, action=action, object=subject.thing)
    if subject.object and tag not in ("puts", "takes"):
        action = " ".join(filter(None, [subject.action or "with", subject.object]))
        return replace(subject, action=action, object=None, event=None, becomes=None)
    if tag in ("falls", "sits", "lies", "rises") and not subject.thing:
        return replace(subject, thing="person")
    if tag in ("falls", "sits", "lies", "rises") and not _may_be_alive(subject.thing):
        return replace(subject, becomes=None)  # a ladder that falls has no posture
    return subject


def _may_be_alive(thing: str | None, if_unknown: bool = True) -> bool:
    noun = description_of(thing).noun
    return KIND_OF.get(noun, noun) in ("person", "animal") if noun else if_unknown
