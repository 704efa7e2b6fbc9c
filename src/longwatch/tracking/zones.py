"""Named polygons in a camera's picture, and when a track stands in one."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from longwatch.errors import OptionError
from longwatch.sampling import Box
from longwatch.tracking.types import Stay, Track

Points = str | Sequence[Sequence[float]]

_MOST_CORNERS, _LONGEST_NAME = 200, 60
_STEP_S, _MOST_STEPS = 0.05, 200  # between two points of a path
_LEAST_STAY_S, _LEAST_ABSENCE_S = 0.2, 1.0  # a box trembles, and someone may stand on the edge
_INSET = 1e-3  # whoever is cut off by the picture's edge stands just inside it


@dataclass(frozen=True)
class Zone:
    """`points` are its corners, as fractions of the picture. With no `camera`, it is for any."""

    name: str
    points: list[tuple[float, float]]
    camera: str | None = None

    @classmethod
    def of(cls, name: str, points: Points, camera: str | None = None) -> Self:
        name = " ".join(name.split())
        if not (re.fullmatch(r"[^=,]*[^\W\d_][^=,]*", name) and len(name) <= _LONGEST_NAME):
            raise OptionError(
                f"{name!r} cannot name a zone. Use up to {_LONGEST_NAME} characters, with a letter "
                "among them and no = or comma."
            )
        numbers = (
            re.split(r"[\s,;()\[\]]+", f" {points} ")[1:-1] if isinstance(points, str) else points
        )
        try:
            corners = np.array(numbers, float).reshape(-1, 2)
            is_inside = ((corners >= 0) & (corners <= 1)).all()
            is_flat = len(corners) < 3 or np.linalg.matrix_rank(corners - corners[0]) < 2
            if is_inside and not is_flat and len(corners) <= _MOST_CORNERS:
                return cls(name, [*map(tuple, corners.round(4).tolist())], camera)
        except (TypeError, ValueError, np.linalg.LinAlgError):
            pass
        raise OptionError(
            f"{points!r} is not a zone. Give 3 to {_MOST_CORNERS} corners, in fractions of the "
            'picture from its top left: "0,0.5 0.5,0.5 0.5,1 0,1" is the bottom left quarter.'
        )

    def stays(self, track: Track) -> list[Stay]:
        """A thing is where it stands: at the middle of its box's lower edge."""
        knots_s = np.unique([track.start_s, *(point[0] for point in track.path), track.end_s])
        steps = (
            np.linspace(a, b, min(round((b - a) / _STEP_S), _MOST_STEPS) + 2)[:-1]
            for a, b in itertools.pairwise(knots_s.clip(track.start_s, track.end_s))
        )
        times_s = np.concatenate([*steps, [track.end_s]])
        x0, _, x1, y1 = track.boxes_at(times_s).clip(_INSET, 1 - _INSET).T
        edges = np.flatnonzero(np.diff(self._holds((x0 + x1) / 2, y1), prepend=0, append=0))
        found: list[Stay] = []
        for start_s, end_s in times_s[edges.reshape(-1, 2) - (0, 1)].round(3).tolist():
            if found and start_s - found[-1].end_s < _LEAST_ABSENCE_S:
                start_s = found.pop().start_s
            found.append(Stay(self.name, start_s, end_s))
        least_s = min(_LEAST_STAY_S, (track.end_s - track.start_s) / 2)
        return [each for each in found if each.end_s - each.start_s >= least_s]

    def holds(self, box: Box) -> bool:
        x0, _, x1, y1 = np.clip([box], _INSET, 1 - _INSET).T
        return bool(self._holds((x0 + x1) / 2, y1)[0])

    def _holds(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """By the number of edges that lie to the right of each point."""
        inside = np.zeros(len(x), bool)
        for (ax, ay), (bx, by) in itertools.pairwise([*self.points, self.points[0]]):
            if ay != by:
                inside ^= ((ay > y) != (by > y)) & (x < ax + (y - ay) * (bx - ax) / (by - ay))
        return inside


def with_stays(track: Track, zones: Iterable[Zone]) -> Track:
    if not (zones := [*zones]):
        return track
    stays = (stay for zone in zones for stay in zone.stays(track))
    return replace(track, zones=sorted(stays, key=lambda each: each.start_s))


def given_zones(given: str | Zone | Sequence[str | Zone] | None) -> tuple[list[Zone], list[str]]:
    """Of `--zone`: those that it draws, as `NAME=X,Y …` or bare corners, and those it names."""
    drawn, named = list[Zone](), list[str]()
    for each in [given] if isinstance(given, str | Zone) else given or ():
        if isinstance(each, Zone):
            drawn.append(Zone.of(each.name, each.points, each.camera))
        elif "=" in each:
            drawn.append(Zone.of(*each.split("=", 1)))
        elif re.search(r"[^\W\d_]", each):
            named.append(" ".join(each.split()))
        else:
            drawn.append(Zone.of(f"zone {len(drawn) + 1}" if drawn else "zone", each))
    return drawn, named
