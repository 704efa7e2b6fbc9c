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
    """Attributes:
    evidence: every frame that the model saw. From a library, each also has its `video`.
    at_1_fps: what a fixed rate would cost.
    hits: the moments that were found for the question, if it was searched for.
    events: for a question of time or order, where its subjects were found, earliest first.
    """

    answer: str
    evidence: list[KeyFrame]
    visual_tokens: int
    at_1_fps: Cost
    seconds: Seconds
    duration_s: float
    model: str
    warnings: list[str]
    hits: list[Hit] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
