"""A place that has a zone's name is that zone."""

import re
from collections.abc import Collection
from dataclasses import replace

from longwatch.asking.plan import Plan, Subject


def with_zones(plan: Plan, names: Collection[str]) -> Plan:
    if not names or plan.is_of_speech:
        return plan
    return replace(plan, subjects=[_placed(each, names) for each in plan.subjects])


def _placed(subject: Subject, names: Collection[str]) -> Subject:
    """In an action the name stays, so that a picture checks the rest of it."""
    subject = replace(subject, other=subject.other and _placed(subject.other, names))
    for name in sorted(names, key=len, reverse=True) if not subject.zone else ():
        spelt = "[-_ ]?".join(map(re.escape, re.split("[-_ ]", name)))
        # It must end the phrase: the door is not the "door mat".
        ending = re.compile(rf"(?<!\w){spelt}$", re.I)
        if ending.search(subject.place or ""):
            return replace(subject, place=None, zone=name)
        if ending.search(subject.action or "") and subject.thing:
            return replace(subject, zone=name)
    return subject
