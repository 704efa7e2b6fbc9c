"""From a sampler's picks to whole events, each as soon as it is over."""

from dataclasses import dataclass, field

from longwatch.sampling import AdaptiveSampler, Box, Pick, Picture
from longwatch.sampling.regions import union

# Motion takes a third of a second to fade, and the demuxer holds a frame or two. With this wait on
# top, an event is still told within a second of its end.
_QUIET_S = 0.3
_LONGEST_S = 30.0  # a road never rests, so it is reported in parts


@dataclass
class Event:
    start_s: float
    end_s: float
    box: Box | None = None
    picks: list[Pick] = field(default_factory=list)
    ongoing: bool = False
    continued: bool = False


class Events:
    def __init__(self, sampler: AdaptiveSampler) -> None:
        self._sampler = sampler
        self._open: Event | None = None

    def push(self, time_s: float, picture: Picture) -> Event | None:
        sampler = self._sampler
        self._take(sampler.push(time_s, picture))
        if sampler.moving:
            self._open = self._open or Event(time_s, time_s)
            self._open.end_s, self._open.box = time_s, union(self._open.box, sampler.where)
        if (event := self._open) is None:
            return None
        if time_s - event.end_s >= _QUIET_S:
            self._take(sampler.flush())
            return self._close()
        if sampler.moving and time_s - event.start_s >= _LONGEST_S:
            event.ongoing, self._open = True, Event(time_s, time_s, continued=True)
            return event
        return None

    def finish(self, end_s: float) -> Event | None:
        self._take(self._sampler.finish(end_s))
        return self._close()

    def _take(self, picks: list[Pick]) -> None:
        """A pick may stand alone, as the first frame does, or slow change that has added up."""
        for pick in picks:
            if self._open is None and pick.story is None:
                continue  # it only confirms that things are back as they were
            event = self._open = self._open or Event(pick.time_s, pick.time_s, pick.box)
            event.start_s = min(event.start_s, pick.time_s)
            event.picks.append(pick)

    def _close(self) -> Event | None:
        """Change that earned no frame was only a flicker."""
        event, self._open = self._open, None
        return event if event and (event.picks or event.continued) else None
