"""A thing or an action that has the name of a taught event is that event."""

from collections.abc import Collection
from dataclasses import replace

from longwatch.asking.plan import Plan, Subject
from longwatch.asking.verify import noun_of
from longwatch.events.names import as_words, named_by


def with_taught(plan: Plan, names: Collection[str]) -> Plan:
    if not names or plan.is_of_speech:
        return plan
    return plan.with_each_subject(lambda each: _known(each, names))


def _known(subject: Subject, names: Collection[str]) -> Subject:
    """An event does not know who is in it, so it answers no question about a particular one."""
    thing, action = subject.thing or "", subject.action or ""
    name = subject.taught or named_by(f"{thing} {action}", names)
    is_anybody = not thing or (noun_of(thing) == "person" and " " not in thing)
    if not name and is_anybody and not (subject.among or subject.name):
        name = named_by(action, names, spare=1)  # "falling over"
    if not name and (subject.event in ("arrival", "passing") or not action):
        name = named_by(thing, names)  # "When does the fight start?"
    if not name:
        return subject
    plain = replace(subject, action=None, event=None, becomes=None, object=None, direction=None)
    return replace(plain, thing=f"{as_words(name).lower() or name} event", taught=name)
