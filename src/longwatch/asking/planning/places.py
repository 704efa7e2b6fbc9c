"""A place that has a zone's name is that zone."""

import re
from collections.abc import Collection
from dataclasses import replace

from longwatch.asking.plan import Plan, Subject

_WITHIN = "(in|into|inside|within|at|on|onto|to|up to|by|near|around|round|through|across|over)"
_THE = "(the|my|our)"


def with_zones(plan: Plan, names: Collection[str]) -> Plan:
    if not names or plan.is_of_speech:
        return plan
    return plan.with_each_subject(lambda each: _placed(each, names))


def _placed(subject: Subject, names: Collection[str]) -> Subject:
    """In an action the name stays, so that a picture checks the rest of it."""
    for name in sorted(names, key=len, reverse=True) if not subject.zone else ():
        spelt = "[-_ ]?".join(map(re.escape, re.split("[-_ ]", name)))
        # Nothing else may qualify it: the door is not "the back door", or "away from the door".
        if re.fullmatch(rf"(?i)({_WITHIN} )?({_THE} )?{spelt}", subject.place or ""):
            return replace(subject, place=None, zone=name)
        if re.search(rf"(?i) {_WITHIN} ({_THE} )?{spelt}$", subject.action or "") and subject.thing:
            return replace(subject, zone=name)
    return subject
