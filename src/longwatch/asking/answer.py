"""What `ask` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from longwatch.asking.finding import Finding
from longwatch.asking.plan import Plan
from longwatch.asking.replies import wording
from longwatch.asking.replies.reply import Basis
from longwatch.library import Event, Hit
from longwatch.sampling import KeyFrame
from longwatch.tracking import Track


@dataclass(frozen=True)
class Seconds:
    """Where an answer's time went. Work shared by a conversation counts for its first answer.

    `scan` includes planning, searching and all else that is not the model looking or writing.
    """

    scan: float = 0.0
    vision: float = 0.0
    prefill: float = 0.0
    decode: float = 0.0


@dataclass(frozen=True)
class Cost:
    frames: int
    visual_tokens: int


@dataclass(frozen=True)
class Answer:
    """
    Attributes:
        evidence: the frames that the answer rests on; `box` is the part that does.
        hits: the stretches that it rests on or, if nothing was found, that came nearest.
        events: for a question of time, where each subject first shows; earliest first.
        found: whether the thing that was asked after was seen. None if there is no such thing, or
            if that is not sure.
        sure: False if the answer is "Not sure".
        confidence: the probability that the answer, or its best guess, is right. It is None for
            what no fit weighs: a quotation, an account, and a long or a large model's own words.
        understood: the plan in one plain line.
        basis: what it was computed from; or `model`, if those are the model's own words.
    """

    answer: str
    evidence: list[KeyFrame]
    visual_tokens: int
    at_1_fps: Cost  # what a fixed rate would have cost
    seconds: Seconds
    duration_s: float
    model: str
    warnings: list[str]
    hits: list[Hit] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    found: bool | None = None
    sure: bool = True
    basis: Basis = "model"
    plan: Plan = field(default_factory=Plan)
    tracks: list[Track] = field(default_factory=list)
    confidence: float | None = None
    understood: str = ""


def events_of(plan: Plan, findings: Sequence[Finding]) -> list[Event]:
    if plan.kind not in ("when", "duration", "order"):
        return []
    events = []
    for finding in findings:
        first = next(iter(finding.likely), None)
        found = (first.moment_s, first.hit.score, first.hit) if first else (None, 0.0, None)
        events.append(Event(wording.a(replace(finding.subject, event=None)), *found))
    return sorted(events, key=lambda event: (event.time_s is None, event.time_s))
