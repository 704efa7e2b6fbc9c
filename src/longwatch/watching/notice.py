"""What `watch` reports."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from longwatch.common.results import ONLY_IF_SET
from longwatch.sampling import Box, KeyFrame
from longwatch.tracking import Track


@dataclass(frozen=True)
class Notice:
    """`start` and `end` are clock times; `start_s` and `end_s` count from the first frame."""

    type: str  # `event`, `track`, `alert`, `rule`, `lost`, `gap` or `warning`
    start: datetime
    end: datetime
    start_s: float
    end_s: float
    box: Box | None = None  # all that changed in an event, unless that was the whole scene
    frames: list[KeyFrame] = field(default_factory=list)
    ongoing: bool = False  # the event has not ended, and the next one goes on from it
    clip: Path | None = None  # the file that the event was saved to
    message: str | None = None
    track: Track | None = field(default=None, metadata=ONLY_IF_SET)
    camera: str | None = field(default=None, metadata=ONLY_IF_SET)
    rule: str | None = field(default=None, metadata=ONLY_IF_SET)
    sure: bool | None = field(default=None, metadata=ONLY_IF_SET)
    picture: Path | None = field(default=None, metadata=ONLY_IF_SET)

    @classmethod
    def now(cls, type: str, message: str) -> "Notice":
        """For what belongs to no moment of the footage."""
        return cls(type, now := datetime.now().astimezone(), now, 0.0, 0.0, message=message)
