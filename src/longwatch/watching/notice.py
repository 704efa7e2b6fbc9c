"""What `watch` reports."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from longwatch.sampling import Box, KeyFrame


@dataclass(frozen=True)
class Notice:
    """`start` and `end` are clock times; `start_s` and `end_s` count from the first frame.

    Attributes:
        type: `event`; `lost`, when the stream drops; `gap`, for what was missed; or `warning`.
        box: all that changed in an event, unless that was the whole scene.
        ongoing: the event has not ended, and the next one goes on from it.
        clip: the file that it was saved to.
    """

    type: str
    start: datetime
    end: datetime
    start_s: float
    end_s: float
    box: Box | None = None
    frames: list[KeyFrame] = field(default_factory=list)
    ongoing: bool = False
    clip: Path | None = None
    message: str | None = None
