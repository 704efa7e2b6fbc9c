"""What `ask` returns."""

from dataclasses import dataclass, field

from longwatch.library import Event, Hit
from longwatch.sampling import KeyFrame


@dataclass(frozen=True)
class Seconds:
    """Where an answer's time went. Work shared by a conversation counts for its first answer.

    `scan` includes searching for the question.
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
    answer: str
    evidence: list[KeyFrame]  # every frame that the model saw
    visual_tokens: int
    at_1_fps: Cost  # what a fixed rate would have cost
    seconds: Seconds
    duration_s: float
    model: str
    warnings: list[str]
    hits: list[Hit] = field(default_factory=list)  # what a search found, if there was one
    events: list[Event] = field(default_factory=list)  # for a question of time; earliest first
