"""What a conversation is about: one video, or a library. Each finds what a question needs."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from longwatch.asking.gist import Gist
from longwatch.asking.notes import Line
from longwatch.library import GOOD, Event, Hit, Library
from longwatch.library.queries import Name
from longwatch.llm import Footage, Model
from longwatch.sampling import KeyFrame

_HITS_A_SUBJECT = 8
# A question is worded less like a caption than a search is, so it is held to less than `GOOD`.
_WORTH_SHOWING = 0.35


@dataclass(frozen=True)
class Leads:
    """What the index has for a question: `hits` to show, most wanted first, and `events`.

    `choice` is the option that is present, or absent, if the question asks for that.
    """

    hits: list[Hit] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    choice: Event | None = None


@dataclass(frozen=True)
class View:
    """What a model is shown. `wanted` are the frames that are there because of the question."""

    frames: list[KeyFrame]
    footage: Footage
    wanted: list[KeyFrame]
    warnings: list[str]

    def shows(self, frames: Sequence[KeyFrame]) -> bool:
        return set(map(_identity, frames)) <= set(map(_identity, self.frames))


class Material(ABC):
    duration_s: float

    @abstractmethod
    def leads(self, gist: Gist, model: Model, budget: int) -> Leads: ...

    @abstractmethod
    def view(self, leads: Leads, model: Model, budget: int) -> View: ...

    @abstractmethod
    def speech(self, view: View, leads: Leads) -> list[Line]: ...

    def label(self, video: Path) -> str:
        """What to call a video, if there are several."""
        return ""

    def warnings(self) -> list[str]:
        """What has been found wrong so far."""
        return []

    def citation(self, view: View, leads: Leads) -> str:
        """What to add to an answer, so that it says where it comes from."""
        return ""


def hits_for(library: Library, subjects: Sequence[str], videos: Sequence[Name] = ()) -> list[Hit]:
    """Every subject's best hit, then every one's second best, and so on."""
    found = [library.search(each, top=_HITS_A_SUBJECT, videos=videos).hits for each in subjects]
    found = [_without_strays(hits) for hits in found]
    rounds = [
        sorted(filter(None, r), key=lambda hit: -hit.score) for r in itertools.zip_longest(*found)
    ]
    hits = [hit for each in rounds for hit in each]
    return [hit for hit in hits if hit.score >= _WORTH_SHOWING] or hits[:2]


def choice_among(library: Library, gist: Gist, videos: Sequence[Name] = ()) -> Event | None:
    """The best match if that is a good one; or, of what is absent, the worst if that is not."""
    if gist.pick not in ("present", "absent") or not gist.subjects:
        return None
    events = []
    for text in gist.subjects:
        for hit in library.search(text, top=1, videos=videos).hits:
            found = hit if hit.score >= GOOD else None
            events.append(Event(text, found.start_s if found else None, hit.score, found))
    present = gist.pick == "present"
    choice = (max if present else min)(events, key=lambda event: event.score, default=None)
    return choice if choice and bool(choice.evidence) == present else None


def _without_strays(hits: list[Hit]) -> list[Hit]:
    """Once a video matches well, another that nearly does would only be cited by mistake."""
    sure = {hit.video for hit in hits if hit.score >= GOOD}
    return [hit for hit in hits if hit.video in sure] or hits


def speech_allowance(model: Model) -> int:
    """In characters: about a third as many tokens as the device's usual pictures take."""
    return model.default_pictures * model.tokens_per_picture * 3 // 2


def _identity(frame: KeyFrame) -> tuple[object, float]:
    return getattr(frame, "video", None), frame.time_s
