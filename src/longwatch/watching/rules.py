"""An alert's rule is a plan, which is run again and again on the latest footage."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from longwatch.asking.execute import execute
from longwatch.asking.finding import Sighting, most_at_once
from longwatch.asking.operators.things import goes_by_tracks
from longwatch.asking.plan import Plan, Subject
from longwatch.asking.planning import by_tagger
from longwatch.asking.planning.places import with_zones
from longwatch.asking.planning.taught import with_taught
from longwatch.asking.replies import wording
from longwatch.asking.retrieve import Retriever
from longwatch.asking.verify import Verifier
from longwatch.errors import OptionError
from longwatch.events.names import named_by

_LONGEST = 400
_AT_ONCE_S = 0.3
_EXAMPLE = 'Say what would be seen, such as "someone at the door" or "a parcel is taken".'


@dataclass(frozen=True)
class Rule:
    text: str
    plan: Plan

    @classmethod
    def of(cls, given: str | Plan, zones: Collection[str], taught: Collection[str] = ()) -> "Rule":
        warnings = list[str]()
        if isinstance(given, Plan):
            (plan := given).check()
        elif given.strip() and len(given) <= _LONGEST:
            plan = by_tagger(" ".join(given.split()), False, None, None, warnings)
        else:
            raise OptionError(f"An alert takes 1 to {_LONGEST} characters. {_EXAMPLE}")
        text = given if isinstance(given, str) else given.question or wording.understood(given)
        if isinstance(given, str) and (name := named_by(given, taught)):
            plan, warnings = Plan(kind="exists", subjects=[Subject(taught=name)]), []
        plan = with_taught(with_zones(plan, zones), taught)
        if cause := _refusal(plan, zones, warnings):
            raise OptionError(f"The alert {text!r} cannot be checked: {cause} {_EXAMPLE}")
        return cls(text, replace(plan, kind="exists"))

    @property
    def understood(self) -> str:
        places = [each.place for each in self.plan.subjects if each.place]
        note = f" No zone is named in {places[0]!r}, so a model looks for it." if places else ""
        told = wording.understood(self.plan).removeprefix("exists: ")
        return f"The alert {self.text!r} is for {told}.{note}"

    @property
    def needs_pictures(self) -> bool:
        """Otherwise tracks are enough, and no language model is loaded."""
        return not all(goes_by_tracks(each) for each in self.plan.subjects)

    @property
    def needs_changes(self) -> bool:
        subjects = (each for root in self.plan.subjects for each in root.descendants())
        return self.needs_pictures or any(each.event in ("left", "taken") for each in subjects)

    @property
    def least_s(self) -> float:
        """A stay may be longer than the footage that is looked at, so whoever calls times it."""
        return max(each.longer_than_s or 0 for each in self.plan.subjects)

    def sightings(self, retriever: Retriever, verifier: Verifier) -> list[Sighting]:
        subjects = [replace(each, longer_than_s=None) for each in self.plan.subjects]
        findings = execute(replace(self.plan, subjects=subjects), retriever, verifier)
        earliest = min(retriever.entries.values(), key=lambda each: each.recording.origin_s)
        begun_s = retriever.whole(earliest.video).order[1] + _AT_ONCE_S
        likely = [
            each
            for finding in findings
            for each in finding.likely
            # What is there from the start, and then moves off, has not come.
            if finding.subject.event != "arrival" or each.order[1] > begun_s
        ]
        if (least := self.plan.least or 1) > 1:
            group = most_at_once(likely)
            return sorted(group, key=lambda each: each.hit.start_s)[least - 1 : least]
        return likely


def _refusal(plan: Plan, zones: Collection[str], warnings: list[str]) -> str | None:
    subjects = [each for root in plan.subjects for each in root.descendants()]
    if plan.kind not in ("exists", "when", "who") or not subjects:
        return (
            warnings[0]
            if warnings and "could not be" in warnings[0]
            else "it names nothing to see."
        )
    if warnings or plan.has_window:
        return "it names a time, and an alert holds at all times."
    if len(plan.subjects) > 1 and not plan.either:
        return "it names several things. Give each its own --alert."
    if plan.negative or plan.most is not None or any(each.shorter_than_s for each in subjects):
        return "it waits for something not to happen."
    if name := next((each.name for each in subjects if each.name), None):
        return f"a picture cannot tell whether someone is {name!r}."
    if any(
        s.nth or s.stay or s.among or s.again or s.relation in ("before", "after") for s in subjects
    ):
        return "it refers to earlier footage."
    if unknown := {each.zone for each in subjects if each.zone} - set(zones):
        return f"there is no zone {min(unknown)!r}."
    return None
