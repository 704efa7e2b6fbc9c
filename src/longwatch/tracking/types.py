"""What tracking returns."""

import functools
import itertools
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Literal

import numpy as np

from longwatch.common.results import NOT_IN_JSON, ONLY_IF_SET
from longwatch.common.times import Interval
from longwatch.sampling import Box
from longwatch.tracking import boxes

_TOLERANCE = 0.08  # of a box's size: how far a thinned path may be from the true one
_MOST_VIEWS = 3
_NET_TRAVEL = 0.35  # of the widest sweep of its path; with less, it ends about where it began


@dataclass(frozen=True)
class Motion:
    """What a scan of `extent` saw happen to the picture. `pans` are when the camera moved."""

    extent: Interval
    changes: list[Interval]
    cuts_s: list[float]
    pans: list[Interval]

    def fixed_shots(self) -> list[Interval]:
        edges_s = sorted([*self.extent, *self.cuts_s, *itertools.chain(*self.pans)])
        shots = itertools.starmap(Interval, itertools.pairwise(edges_s))
        return [shot for shot in shots if all(pan.gap_s(shot) >= 0 for pan in self.pans)]


@dataclass(frozen=True, kw_only=True)
class Change:
    """A thing that was `left` or `taken` at `box`, `by` the track with that id."""

    type: Literal["left", "taken"]
    video: Path | None = None
    time_s: float
    time: datetime | None = None
    box: Box
    label: str | None = None
    by: int | None = None


@dataclass(frozen=True)
class Stay:
    """A track is in the zone with this `name`."""

    name: str
    start_s: float
    end_s: float


@dataclass(frozen=True, kw_only=True)
class Track:
    """One thing, from when it comes into view until it leaves.

    Places are fractions of the upright frame.

    Attributes:
        id: its number, counted from 1 in the order of the list that it came in.
        start_s, end_s: seconds into `video`. If it goes on in the camera's previous or next file,
            they lie before that video's start or after its end.
        start, end, camera: set if the recording's clock time is known.
        label: a plain noun, or None if that is not sure or was not asked for.
        direction: `left`, `right`, `up` or `down`; or None if it ends about where it began.
        best_s, box: its clearest view.
        path: the time, x and y of its centre, at as few points as describe it.
        exited: it was seen to go. Otherwise it was still there at the end, or at a cut.
        still: it never moved, as a parked car does not.
        zones: its stays in its camera's zones, if that has any.
        crossings: the time and direction of each crossing of the line, if one was given.
        score: how well it fits the description or is like the other track, from 0 to 1.
        clip: the file that it was cut out to.
    """

    id: int = 0
    video: Path | None = None
    start_s: float
    end_s: float
    start: datetime | None = None
    end: datetime | None = None
    camera: str | None = field(default=None, metadata=ONLY_IF_SET)
    label: str | None = None
    direction: str | None
    best_s: float
    box: Box
    path: list[tuple[float, float, float]]
    exited: bool
    still: bool = False
    zones: list[Stay] | None = field(default=None, metadata=ONLY_IF_SET)
    crossings: list[tuple[float, str]] | None = field(default=None, metadata=ONLY_IF_SET)
    score: float | None = field(default=None, metadata=ONLY_IF_SET)
    clip: Path | None = field(default=None, metadata=ONLY_IF_SET)
    sizes: list[tuple[float, float]] = field(repr=False, metadata=NOT_IN_JSON)  # along `path`
    views_s: list[float] = field(repr=False, metadata=NOT_IN_JSON)  # good views, the best first
    colours: list[float] = field(default_factory=list, repr=False, metadata=NOT_IN_JSON)
    changes: list[Change] = field(default_factory=list, repr=False, metadata=NOT_IN_JSON)

    @classmethod
    def of(cls, rows: np.ndarray, end_s: float, exited: bool) -> "Track":
        """From rows of time, x0, y0, x1, y1, and how clear a view that was, from 0 to 1."""
        merits = rows[:, 5] * np.sqrt(boxes.size(rows[:, 1:5]).prod(axis=1))
        parts = np.array_split(np.arange(len(rows)), min(_MOST_VIEWS, len(rows)))
        # The middle of each part is preferred, so that the views differ.
        views = [int(p[(merits[p] * (3 + np.hanning(len(p) + 2)[1:-1])).argmax()]) for p in parts]
        views.sort(key=lambda row: -merits[row])
        kept = rows[sorted({*_thinned(rows), *views})]
        middles, sides = boxes.centre(kept[:, 1:5]), boxes.size(kept[:, 1:5])
        return cls(
            start_s=float(rows[0, 0]),
            end_s=round(float(end_s), 6),
            direction=_direction(middles, sides),
            best_s=float(rows[views[0], 0]),
            box=tuple(rows[views[0], 1:5].clip(0, 1).round(4).tolist()),
            path=[*zip(kept[:, 0].tolist(), *middles.clip(0, 1).round(4).T.tolist(), strict=True)],
            exited=exited,
            sizes=[*map(tuple, sides.round(4).tolist())],
            views_s=rows[views, 0].tolist(),
        )

    @property
    def interval(self) -> Interval:
        return Interval(self.start_s, self.end_s)

    @property
    def travel(self) -> float:
        """How far its centre ranges, in its own sizes."""
        sweep = np.ptp(np.array(self.path)[:, 1:], axis=0) / np.median(self.sizes, axis=0)
        return float(sweep.max())

    def box_at(self, time_s: float) -> Box:
        """Where it was at a time between `start_s` and `end_s`."""
        x0, y0, x1, y1 = self.boxes_at(np.array([time_s]))[0].tolist()
        return x0, y0, x1, y1

    def boxes_at(self, times_s: np.ndarray) -> np.ndarray:
        own_s, *columns = self._table.T
        places = np.column_stack([np.interp(times_s, own_s, each) for each in columns])
        return boxes.around(places[:, :2], places[:, 2:]).clip(0, 1)

    def rows(self) -> np.ndarray:
        """As `of` takes them."""
        times_s = self._table[:, 0]
        clear = np.where(np.isin(times_s, self.views_s), 1, 0.5)
        return np.column_stack([times_s, self.boxes_at(times_s), clear])

    def shifted(self, by_s: float) -> "Track":
        """With its times on another video's clock."""

        def moved(time_s: float) -> float:
            return round(time_s + by_s, 6)

        return replace(
            self,
            start_s=moved(self.start_s),
            end_s=moved(self.end_s),
            best_s=moved(self.best_s),
            path=[(moved(time_s), x, y) for time_s, x, y in self.path],
            views_s=[*map(moved, self.views_s)],
        )

    def within(self, view: Box) -> "Track":
        """With its places as fractions of `view`."""
        sides = boxes.size(np.array(view))
        return self._mapped(1 / sides, -np.array(view[:2]) / sides)

    def out_of(self, view: Box) -> "Track":
        """The reverse of `within`."""
        return self._mapped(boxes.size(np.array(view)), np.array(view[:2]))

    def _mapped(self, scale: np.ndarray, shift: np.ndarray) -> "Track":
        times_s, table = self._table[:, 0].tolist(), self._table[:, 1:] * np.tile(scale, 2)
        middles = (table[:, :2] + shift).round(4).T.tolist()
        box = (self.box * np.tile(scale, 2) + np.tile(shift, 2)).round(4).tolist()
        path, sizes = [*zip(times_s, *middles, strict=True)], table[:, 2:].round(4).tolist()
        return replace(self, box=tuple(box), path=path, sizes=[*map(tuple, sizes)])

    def since(self, start_s: float) -> "Track | None":
        """What is left of it from that time on."""
        if self.start_s >= start_s or self.end_s <= start_s:
            return self if self.start_s >= start_s else None
        rows = self.rows()
        rows = np.vstack([[start_s, *self.box_at(start_s), 0.5], rows[rows[:, 0] > start_s]])
        rest = Track.of(rows, self.end_s, self.exited)
        names = ("start_s", "direction", "best_s", "box", "path", "sizes", "views_s")
        changes = [each for each in self.changes if each.time_s >= start_s]
        return replace(self, **{name: getattr(rest, name) for name in names}, changes=changes)

    @functools.cached_property
    def _table(self) -> np.ndarray:
        return np.column_stack([self.path, self.sizes])


def _thinned(rows: np.ndarray) -> list[int]:
    """The rows from which the others can be interpolated in time, as Douglas and Peucker do."""
    slack = _TOLERANCE * np.tile(boxes.size(rows[:, 1:5]), 2) + 0.008
    kept, pending = {0, len(rows) - 1}, [(0, len(rows) - 1)]
    while pending:
        first, last = pending.pop()
        if last - first > 1:
            part = rows[first : last + 1]
            along = (part[:, :1] - part[0, 0]) / (part[-1, 0] - part[0, 0] + 1e-9)
            line = part[0, 1:5] + along * (part[-1, 1:5] - part[0, 1:5])
            errors = (np.abs(part[:, 1:5] - line) / slack[first : last + 1]).max(axis=1)[1:-1]
            if errors.max() > 1:
                kept.add(worst := first + 1 + int(errors.argmax()))
                pending += [(first, worst), (worst, last)]
    return sorted(kept)


def _direction(middles: np.ndarray, sides: np.ndarray) -> str | None:
    # A thing that is half out of the picture has gone further than its box's centre has.
    net = middles[-1] - middles[0]
    gone = np.abs(net) + np.minimum(np.abs(sides[-1] - sides[0]) / 2, np.abs(net))
    least = max(_NET_TRAVEL * np.ptp(middles, axis=0).max(), 0.02)
    is_far = np.abs(net) >= np.maximum(0.5 * np.median(sides, axis=0), least)
    if not is_far.any():
        return None
    axis = int((gone * is_far).argmax())
    return (("left", "right"), ("up", "down"))[axis][int(net[axis] > 0)]
