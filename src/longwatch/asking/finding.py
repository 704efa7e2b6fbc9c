"""Sightings, each with the probability that it fits a subject, and the bounds that they give."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from longwatch.asking.plan import Subject
from longwatch.asking.views import View
from longwatch.library import Hit
from longwatch.tracking import Track

EVEN = 0.5
"""The probability of what there is no evidence for or against."""

Ground = Literal["label", "thing", "path", "action", "change", "event"]


@dataclass(frozen=True)
class Sighting:
    """One showing of a subject. For an action, `hit` is only the part of `track` that shows it.

    Attributes:
        moment_s: when it arrives, leaves or does the thing, whichever the subject is about.
        origin_s: the Unix time at which its video starts, or infinity if that is not known.
    """

    hit: Hit
    track: Track | None = None
    probability: float = 1.0
    moment_s: float = 0.0
    origin_s: float = math.inf

    @property
    def view(self) -> View:
        return View(self.hit.video, self.hit.time_s, self.hit.box, self.track)

    @property
    def length_s(self) -> float:
        return self.hit.end_s - self.hit.start_s

    @property
    def timeline(self) -> Path:
        """All videos that have a clock time share one."""
        return self.hit.video if math.isinf(self.origin_s) else Path()

    @property
    def order(self) -> tuple[Path, float]:
        return self.timeline, self.on_timeline(self.moment_s)

    def on_timeline(self, time_s: float) -> float:
        return time_s + (0 if math.isinf(self.origin_s) else self.origin_s)

    def overlaps(self, other: "Sighting") -> bool:
        starts = (each.on_timeline(each.hit.start_s) for each in (self, other))
        ends = (each.on_timeline(each.hit.end_s) for each in (self, other))
        return self.timeline == other.timeline and max(starts) < min(ends)

    def at_most(self, probability: float) -> Self:
        """Claims are checked in turn, and a sighting is as likely as the least likely of them."""
        return replace(self, probability=min(self.probability, probability))


@dataclass(frozen=True)
class Finding:
    """What was found of a subject.

    Attributes:
        subject: as much of the subject as was looked for. If there is no dog, nobody asks whether
            it barked.
        sightings: all that were checked, however unlikely.
        ground: what the last claim was checked by.
        unchecked: how many more might fit, but were beyond a limit.
        of_thing: the probability that there is such a thing at all, whatever it does.
        chosen: the particular ones that it is about, such as "the second", before their claims.
    """

    subject: Subject
    sightings: list[Sighting] = field(default_factory=list)
    ground: Ground = "thing"
    unchecked: int = 0
    of_thing: float = 1.0
    chosen: "Finding | None" = None

    @property
    def probability(self) -> float:
        """That there is one at all."""
        return max((each.probability for each in self.sightings), default=0.0)

    @property
    def likely(self) -> list[Sighting]:
        return self.above(EVEN)

    @property
    def best(self) -> list[Sighting]:
        """The likely ones or, if there are none, the one that comes nearest."""
        return self.likely or likeliest_first(self.sightings)[:1]

    @property
    def certainty(self) -> float:
        """That the likely ones, and only they, fit."""
        each = (max(s.probability, 1 - s.probability) for s in self.sightings)
        return EVEN if self.unchecked else min(each, default=1.0)

    def surest(self, sure: float) -> Self:
        """Only the sure ones or, if there are none, the likeliest. The rest count as unchecked."""
        kept = self.above(sure) or likeliest_first(self.sightings)[:1]
        others = max(len(self.likely) - len(kept), 0)
        return replace(self, sightings=kept, unchecked=self.unchecked + others)

    def above(self, probability: float) -> list[Sighting]:
        """In time order."""
        own = (each for each in self.sightings if each.probability > probability)
        return sorted(own, key=lambda each: each.order)

    def of(self, sightings: Iterable[Sighting], ground: Ground, unchecked: int = 0) -> Self:
        """After one more claim. A path adds nothing to what a picture has left in doubt."""
        ground = self.ground if ground == "path" and self.ground in ("action", "change") else ground
        unchecked += self.unchecked
        return replace(self, sightings=[*sightings], ground=ground, unchecked=unchecked)


def likeliest_first(sightings: Iterable[Sighting]) -> list[Sighting]:
    return sorted(sightings, key=lambda each: -each.probability)


def covered_s(sightings: Iterable[Sighting]) -> float:
    """The time for which at least one of them is in view."""
    total_s, reached = 0.0, dict[Path, float]()
    for hit in sorted((each.hit for each in sightings), key=lambda hit: hit.start_s):
        start_s = max(hit.start_s, reached.get(hit.video, 0.0))
        total_s += max(hit.end_s - start_s, 0)
        reached[hit.video] = max(hit.end_s, start_s)
    return total_s


def most_at_once(sightings: list[Sighting]) -> list[Sighting]:
    """The largest group that is in view together."""
    most: list[Sighting] = []
    in_view: list[Sighting] = []
    for each in sorted(sightings, key=lambda each: (each.hit.video, each.hit.start_s)):
        in_view = [*(other for other in in_view if other.overlaps(each)), each]
        most = max(most, in_view, key=len)
    return most
