"""A camera's last minutes, across its files, so that a visit can be compared from end to end."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from longwatch.common.times import Interval
from longwatch.tracking.linking import joined, links
from longwatch.tracking.parameters import Parameters
from longwatch.tracking.types import Track
from longwatch.video import Frame, Video

_KEPT_S = 180.0
_SLACK_S = 0.5


@dataclass(frozen=True)
class History:
    """Times are seconds into the last file, and so negative for the others.

    Attributes:
        files: each, after the time of its own second 0.
        shots: when the camera was fixed. One goes on across a join.
        visits: the tracks, joined across files. Those of the last file come last, in their order.
    """

    files: Sequence[tuple[float, Video]] = ()
    shots: Sequence[Interval] = ()
    visits: Sequence[Track] = ()
    end_s: float = 0.0

    @property
    def extent(self) -> Interval:
        return Interval(self.files[0][0], self.end_s)

    def followed_by(
        self, video: Video, tracks: Sequence[Track], shots: Sequence[Interval], end_s: float
    ) -> "History":
        files = [(start_s - self.end_s, each) for start_s, each in self.files]
        files = [each for each in files if each[0] >= -_KEPT_S and each[1].path.exists()]
        if not files or files[-1][1] is not self.files[-1][1]:
            return History([(0.0, video)], shots, tracks, end_s)
        first_s, shots = files[0][0], [*shots]
        if self.shots and shots and (self.shots[-1].end_s, shots[0].start_s) == (self.end_s, 0):
            shots[0] = Interval(max(self.shots[-1].start_s - self.end_s, first_s), shots[0].end_s)
        earlier = [
            *filter(None, (each.shifted(-self.end_s).since(first_s) for each in self.visits))
        ]
        following, visits = links(earlier, tracks, Parameters(), slack_s=_SLACK_S), [*tracks]
        for old, new in following.items():
            visits[new] = joined([earlier[old], tracks[new]], tracks[new])
        ended = [each for number, each in enumerate(earlier) if number not in following]
        return History([*files, (0.0, video)], shots, [*ended, *visits], end_s)

    def frames_at(self, times_s: Iterable[float]) -> Iterator[Frame]:
        starts_s = [start_s for start_s, _ in self.files]
        for number, own in itertools.groupby(
            times_s, lambda t: max(bisect.bisect(starts_s, t) - 1, 0)
        ):
            start_s, video = self.files[number]
            yield from video.frames_at(max(time_s - start_s, 0) for time_s in own)
