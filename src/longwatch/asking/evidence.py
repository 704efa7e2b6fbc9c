"""Where an answer's evidence comes from: the interface that one video and a library share."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from longwatch.asking.notes import Line
from longwatch.asking.plan import QuestionPlan
from longwatch.files import Paths
from longwatch.library import GOOD, Event, Hit, Library
from longwatch.llm import Footage, Model
from longwatch.sampling import KeyFrame

_HITS_A_SUBJECT = 8
# A question is worded less like a caption than a search is, so it is held to less than `GOOD`.
_WORTH_SHOWING = 0.35


@dataclass(frozen=True)
class Candidates:
    """What the index has for a question: `hits` to show, most wanted first, and `events`.

    `choice` is the option that is present, or absent, if the question asks for that.
    """

    hits: list[Hit] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    choice: Event | None = None


@dataclass(frozen=True)
class Selection:
    """What a model is shown. `wanted` are the frames that are there because of the question."""

    frames: list[KeyFrame]
    footage: Footage
    wanted: list[KeyFrame]
    warnings: list[str]

    def serves(self, other: "Selection", exactly: bool) -> bool:
        """Whether a model that has seen this need not be shown `other`."""
        if exactly:
            return list(self.footage.pictures) == list(other.footage.pictures)
        own = {(frame.video, frame.time_s) for frame in self.frames}
        return all((frame.video, frame.time_s) in own for frame in other.wanted or other.frames)


class EvidenceSource(ABC):
    duration_s: float

    @abstractmethod
    def retrieve(self, plan: QuestionPlan, model: Model, budget: int) -> Candidates: ...

    @abstractmethod
    def select(self, found: Candidates, model: Model, budget: int) -> Selection: ...

    @abstractmethod
    def speech(self, shown: Selection, found: Candidates) -> list[Line]: ...

    def label(self, video: Path) -> str:
        """What to call a video, if there are several."""
        return ""

    def warnings(self) -> list[str]:
        """What has been found wrong so far."""
        return []

    def citation(self, shown: Selection, found: Candidates) -> str:
        """What to add to an answer, so that it says where it comes from."""
        return ""


def hits_for(library: Library, subjects: Sequence[str], videos: Paths = ()) -> list[Hit]:
    """Every subject's best hit, then every one's second best, and so on."""
    found = [library.search(each, top=_HITS_A_SUBJECT, videos=videos).hits for each in subjects]
    found = [_without_near_misses(hits) for hits in found]
    rounds = (filter(None, each) for each in itertools.zip_longest(*found))
    hits = [hit for each in rounds for hit in sorted(each, key=lambda hit: -hit.score)]
    return [hit for hit in hits if hit.score >= _WORTH_SHOWING] or hits[:2]


def choice_among(library: Library, plan: QuestionPlan, videos: Paths = ()) -> Event | None:
    """The best match is present, if it is a good one. The worst is absent, if it is not."""
    if plan.pick not in ("present", "absent") or not plan.subjects:
        return None
    events = []
    for text in plan.subjects:
        for hit in library.search(text, top=1, videos=videos).hits:
            found = hit if hit.score >= GOOD else None
            events.append(Event(text, found.start_s if found else None, hit.score, found))
    present = plan.pick == "present"
    choice = (max if present else min)(events, key=lambda event: event.score, default=None)
    return choice if choice and bool(choice.evidence) == present else None


def _without_near_misses(hits: list[Hit]) -> list[Hit]:
    """Once a video matches well, another that nearly does would only be cited by mistake."""
    sure = {hit.video for hit in hits if hit.score >= GOOD}
    return [hit for hit in hits if hit.video in sure] or hits


def speech_allowance(model: Model) -> int:
    """In characters: about a third as many tokens as the device's usual pictures take."""
    return model.default_pictures * model.tokens_per_picture * 3 // 2
