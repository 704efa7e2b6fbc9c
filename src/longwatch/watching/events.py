"""From a sampler's picks to whole events, each as soon as it is over."""

from dataclasses import dataclass, field

from longwatch.common.times import Interval
from longwatch.sampling import AdaptiveSampler, Box, Pick, Picture
from longwatch.sampling.activity import Activity
from longwatch.sampling.regions import union

_MOTION_LAG_S = 0.3  # a sampler's `moving` takes this long to fade after a thing has stopped
_LONGEST_S = 30.0  # a road never rests, so it is reported in parts


@dataclass
class LiveEvent:
    interval: Interval = field(default_factory=Interval)
    box: Box | None = None
    picks: list[Pick] = field(default_factory=list)
    ongoing: bool = False  # the next event goes on from this one
    continued: bool = False  # this one goes on from the last


class EventDetector:
    def __init__(self, sampler: AdaptiveSampler) -> None:
        self._sampler, self._activity, self._event = sampler, Activity(_MOTION_LAG_S), LiveEvent()

    @property
    def is_moving(self) -> bool:
        return self._sampler.moving

    def push(self, time_s: float, picture: Picture) -> LiveEvent | None:
        sampler, activity = self._sampler, self._activity
        self._take(sampler.push(time_s, picture))
        if sampler.moving:
            activity.note(time_s, time_s)
            self._event.box = union(self._event.box, sampler.where)
        if activity.has_ended(time_s):
            self._take(sampler.flush())
            return self._close()
        if sampler.moving and activity.interval and time_s - activity.interval[0] >= _LONGEST_S:
            self._event.ongoing = True
            event = self._close()
            activity.note(time_s, time_s)
            return event
        return None

    def finish(self, end_s: float) -> LiveEvent | None:
        self._take(self._sampler.finish(end_s))
        return self._close()

    def _take(self, picks: list[Pick]) -> None:
        """A pick may be an event by itself, as the first frame is, or slow change that adds up."""
        for pick in picks:
            if so_far := self._activity.interval:
                self._activity.note(pick.time_s, so_far.end_s)
            elif pick.story is None:
                continue  # it only confirms that things are back as they were
            else:
                self._activity.note(pick.time_s, pick.time_s)
                self._event.box = pick.box
            self._event.picks.append(pick)

    def _close(self) -> LiveEvent | None:
        """Change that earned no frame was only a flicker, and is not reported."""
        event, self._event = self._event, LiveEvent(continued=self._event.ongoing)
        if (interval := self._activity.close()) is None:
            return None
        event.interval = interval
        return event if event.picks or event.continued or event.ongoing else None
