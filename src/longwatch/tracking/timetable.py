"""Tracks by time, so that finding those of one moment does not take longer in a longer video."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from longwatch.common.times import Interval
from longwatch.tracking import boxes
from longwatch.tracking.types import Track

_SLOT_S = 10.0
_MOMENTS = 24  # of a track, at which it is compared with others
_SAME_THING = 0.4  # the IoU of a detection with a track


class Timetable:
    def __init__(self, tracks: Iterable[Track] = ()) -> None:
        self._tracks, self._slots = list(tracks), defaultdict[int, list[int]](list)
        for number, track in enumerate(self._tracks):
            for slot in range(int(track.start_s // _SLOT_S), int(track.end_s // _SLOT_S) + 1):
                self._slots[slot].append(number)

    def boxes_at(self, time_s: float, slack_s: float = 0.0) -> dict[int, np.ndarray]:
        """Of the tracks that are in view then, by their numbers."""
        moment = Interval(time_s - slack_s, time_s + slack_s)
        near = {n for edge_s in moment for n in self._slots.get(int(edge_s // _SLOT_S), ())}
        present = (n for n in sorted(near) if self._tracks[n].interval.gap_s(moment) <= 0)
        return {n: self._tracks[n].boxes_at(np.array([time_s]))[0] for n in present}

    def only_one(self, period: Interval) -> Track | None:
        """The track that is in view all through a short period, if no other is in any of it."""
        if len(present := self.boxes_at(sum(period) / 2, np.ptp(period) / 2)) != 1:
            return None
        track = self._tracks[min(present)]
        stays = track.end_s >= period.end_s or not track.exited
        return track if track.start_s <= period.start_s and stays else None

    def numbers_at(self, time_s: float, places: np.ndarray) -> np.ndarray:
        """For each of the boxes `places`, the number of the track that is there then, or −1."""
        present = self.boxes_at(time_s)
        fits = boxes.ious(places[:, None], np.reshape([*present.values()], (-1, 4)))
        fits = np.column_stack([fits, np.full(len(places), _SAME_THING)])
        return np.array([*present, -1])[fits.argmax(axis=1)]

    def track_at(self, time_s: float, place: np.ndarray) -> Track | None:
        (number,) = self.numbers_at(time_s, place[None])
        return self._tracks[number] if number >= 0 else None

    def share_of(self, track: Track, widened: float = 1.0) -> float:
        """How much of a track's box these tracks' boxes cover, on average over its time."""
        own, theirs = self._beside(track)
        theirs = boxes.around(boxes.centre(theirs), boxes.size(theirs) * (widened, 1))
        shares = boxes.overlaps(own, theirs).sum(axis=0) / (boxes.size(own).prod(axis=1) + 1e-9)
        return float(shares.clip(max=1).mean())

    def repeats(self, track: Track) -> bool:
        """Whether it is in the place of a longer track for most of its time."""
        own, theirs = self._beside(track, longer_than_s=track.end_s - track.start_s)
        return bool((boxes.ious(own, theirs) > _SAME_THING).any(axis=0).sum() > _MOMENTS / 2)

    def _beside(self, track: Track, longer_than_s: float = -1.0) -> tuple[np.ndarray, np.ndarray]:
        """Its boxes [moments, 4], and the others' [N, moments, 4], which are empty out of view."""
        times_s, theirs = np.linspace(track.start_s, track.end_s, _MOMENTS), []
        slots = {int(time_s // _SLOT_S) for time_s in times_s.tolist()}
        for number in {n for slot in slots for n in self._slots.get(slot, ())}:
            other = self._tracks[number]
            is_present = (other.start_s <= times_s) & (times_s <= other.end_s)
            if other.end_s - other.start_s > longer_than_s and is_present.any():
                theirs.append(other.boxes_at(times_s) * is_present[:, None])
        return track.boxes_at(times_s), np.reshape(theirs, (-1, _MOMENTS, 4))
