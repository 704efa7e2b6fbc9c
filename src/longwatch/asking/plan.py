"""What a question asks for, as data: a kind of answer, over a tree of subjects."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal, get_args

from pydantic import TypeAdapter, ValidationError

from longwatch.common.results import as_json
from longwatch.common.times import Interval
from longwatch.errors import OptionError
from longwatch.video.recordings import RecordingFilter

Kind = Literal[
    "exists", "count", "when", "duration", "order", "direction", "choice", "colour", "who",
    "account", "describe", "open", "said", "mentions", "identity", "request",
]  # fmt: skip
KINDS: tuple[Kind, ...] = get_args(Kind)  # the tagger's weights depend on their order
SPEECH_KINDS = ("said", "mentions")
Direction = Literal["left", "right", "up", "down", "towards", "away"]
Event = Literal["arrival", "departure", "passing", "stop", "rest", "left", "taken"]
Stay = Literal["longest", "shortest"]

VERBS: dict[Event | None, str] = {"arrival": "coming", "departure": "leaving", "passing": "passing"}
VERBS |= {"stop": "stopping", "rest": "at rest", "left": "putting down", "taken": "taking"}
MOST_SUBJECTS = 24  # in the whole tree


@dataclass(frozen=True, kw_only=True)
class Becomes:
    """A thing comes to be `after`, such as `lying on the floor`, having been one of `before`.

    With `or_is`, a thing that is so from the start fits too.
    """

    before: list[str]
    after: str
    or_is: bool = False


@dataclass(frozen=True, kw_only=True)
class Subject:
    """The sightings of which all these claims hold.

    Attributes:
        thing: how it looks, in the singular and without an article, such as `woman in a red coat`.
            For speech it is the topic. None is anything at all.
        name: who the user takes it for, such as `my mother`. No picture confirms that.
        among: it is one of the sightings that answer this plan, as in a follow-up.
        action: what it does or how it is, such as `getting into a taxi`. With an `event` or
            `becomes`, which are checked in its place, it is only what a reply calls them.
        event: it comes, goes, passes, stops or rests; or it has `left` or `taken` the `object`.
        direction: which way it goes.
        place: where it is or goes, such as `to the door`.
        taught: the name of an event that a classifier has found. Those are then its sightings.
        zone: the name of a zone that it stands in. Its sightings are then its stays there.
        longer_than_s, shorter_than_s: bounds on how long it lasts.
        again: it is the one that was seen at another time, by its clothes and shape.
        relation, other: it is `before`, `after` or `during` the first sighting of another subject.
        nth: which of several, from 1 for the first or from -1 for the last.
        by_event: `nth` goes by when they do it, as in "Which car left first?".
        stay: it is the one that lasts `longest` or `shortest`.
    """

    thing: str | None = None
    name: str | None = None
    among: "Plan | None" = None
    action: str | None = None
    event: Event | None = None
    object: str | None = None
    becomes: Becomes | None = None
    direction: Direction | None = None
    place: str | None = None
    zone: str | None = None
    taught: str | None = None
    longer_than_s: float | None = None
    shorter_than_s: float | None = None
    again: bool = False
    relation: Literal["before", "after", "during"] | None = None
    other: "Subject | None" = None
    nth: int | None = None
    by_event: bool = False
    stay: Stay | None = None

    def descendants(self) -> Iterator["Subject"]:
        yield self
        for each in [*filter(None, [self.other]), *(self.among.subjects if self.among else ())]:
            yield from each.descendants()


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A question as data. docs/asking.md says what each `kind` asks.

    Attributes:
        question: the question in words that stand alone, for the model to read.
        start_s, end_s: the part of the video that it asks about. Negative times count from the end.
        since, until, cameras: the same by clock time, and which cameras it asks about.
        pick: which of the subjects an `order` asks for.
        either: one of the subjects will do, where otherwise it takes them all.
        least, most: the number that it asks to have confirmed.
        together: only things that are in view at the same time count.
        distinct: a thing that comes back counts once.
        negative: it denies that its subjects are there, as in "So nobody fell?".
        options: the answers that it offers.
        lettered: it is a multiple-choice question, which is answered by an option's letter.
        certainty: how likely the planner finds the most doubtful part of its reading.
    """

    kind: Kind = "open"
    subjects: list[Subject] = field(default_factory=list)
    question: str = ""
    start_s: float | None = None
    end_s: float | None = None
    since: datetime | None = None
    until: datetime | None = None
    cameras: list[str] = field(default_factory=list)
    pick: Literal["first", "last"] | Stay | None = None
    either: bool = False
    least: int | None = None
    most: int | None = None
    together: bool = False
    distinct: bool = False
    negative: bool = False
    options: list[str] = field(default_factory=list)
    lettered: bool = False
    certainty: float = 1.0

    @property
    def has_part(self) -> bool:
        return self.start_s is not None or self.end_s is not None

    @property
    def has_window(self) -> bool:
        return self.has_part or self.filter.has_period

    @property
    def filter(self) -> RecordingFilter:
        return RecordingFilter(self.since, self.until, self.cameras)

    @property
    def is_of_speech(self) -> bool:
        return self.kind in SPEECH_KINDS

    @property
    def is_of_instant(self) -> bool:
        """It asks about one moment, such as "at 0:20" or "at the end"."""
        start_s = self.start_s or 0
        end_s = self.end_s or (0 if start_s < 0 else math.inf)
        return 0 <= end_s - start_s < 2

    def with_each_subject(self, changed: Callable[[Subject], Subject]) -> "Plan":
        """Those that a subject is related to are changed too."""

        def whole(subject: Subject) -> Subject:
            return changed(replace(subject, other=subject.other and whole(subject.other)))

        return replace(self, subjects=[*map(whole, self.subjects)])

    def window(self, video_end_s: float) -> Interval:
        start_s, end_s = self.start_s or 0.0, math.inf if self.end_s is None else self.end_s
        return Interval(*(max(video_end_s + t, 0) if t < 0 else t for t in (start_s, end_s)))

    def check(self) -> None:
        """Refuse a plan that a user or a model wrote, if it cannot be run."""
        subjects = [each for root in self.subjects for each in root.descendants()]
        try:
            plan_adapter().validate_python(as_json(self))
        except ValidationError as error:
            raise invalid_plan(error) from error
        if len(subjects) > MOST_SUBJECTS or len(self.options) > MOST_SUBJECTS:
            raise OptionError(f"A plan has at most {MOST_SUBJECTS} subjects, and as many options.")
        if not (self.question.strip() or (subjects and self.kind in _COMPUTED)):
            raise OptionError(f"This plan of kind {self.kind} needs its `question` in words.")
        if not all(math.isfinite(each or 0) for each in (self.start_s, self.end_s)):
            raise OptionError("A plan's `start_s` and `end_s` must be finite.")
        for each in subjects:
            if each.nth == 0:
                raise OptionError("`nth` counts from 1 for the first, or from -1 for the last.")
            if bool(each.relation) != bool(each.other):
                raise OptionError("A subject needs both `relation` and `other`, or neither.")
            if each.object and each.event not in ("left", "taken"):
                raise OptionError("`object` is for the events `left` and `taken`. Use `action`.")
            if each.becomes and not each.becomes.before:
                raise OptionError("`becomes` needs at least one state in `before`.")


@functools.cache
def plan_adapter() -> TypeAdapter[Plan]:
    return TypeAdapter(Plan)


def invalid_plan(error: ValidationError) -> OptionError:
    problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:3])
    return OptionError(f"The plan is not valid. {'; '.join(problems)}")


_COMPUTED = ("exists", "count", "when", "duration", "order", "direction", "who", *SPEECH_KINDS)
