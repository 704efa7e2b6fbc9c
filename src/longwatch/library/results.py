"""What a library returns. These are the JSON of its commands."""

from dataclasses import dataclass, field
from pathlib import Path

from longwatch.sampling import Box

GOOD = 0.5
"""Scores run from 0 to 1. From this one on, a match stands out from chance."""


@dataclass(frozen=True)
class Entry:
    """A video in a library, with how many key frames and lines of speech it has there."""

    video: Path
    duration_s: float
    frames: int
    lines: int
    warnings: list[str]


@dataclass(frozen=True)
class Failure:
    video: Path
    error: str


@dataclass(frozen=True)
class Move:
    video: Path
    was: Path


@dataclass(frozen=True)
class Indexing:
    """`moved` videos were known by their content, and `removed` ones are gone from the disk."""

    indexed: list[Path] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)
    failed: list[Failure] = field(default_factory=list)
    moved: list[Move] = field(default_factory=list)
    removed: list[Path] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Hit:
    """A stretch that matches, and does so best at `time_s`.

    Attributes:
        source: `picture` or `speech`, whichever matches better.
        text: what is said there, if that matches.
        box: the part of the picture that matches, if not the whole.
        clip: the file that it was cut out to.
    """

    video: Path
    time_s: float
    start_s: float
    end_s: float
    score: float
    source: str
    text: str | None = None
    box: Box | None = None
    clip: Path | None = None


@dataclass(frozen=True)
class Hits:
    """Best first. Unless `matched`, they are only the nearest misses."""

    hits: list[Hit]
    matched: bool
    warnings: list[str]


@dataclass(frozen=True)
class Event:
    """A described event. It begins at `time_s`, which is None if it was not found."""

    text: str
    time_s: float | None
    score: float
    evidence: Hit | None


@dataclass(frozen=True)
class Order:
    """Earliest first, and those that were not found last."""

    events: list[Event]
    warnings: list[str]
