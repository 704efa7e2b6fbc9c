"""A live clip, or a file's beginning, that is read again as it grows. Only what is new costs."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from longwatch.common.progress import silent
from longwatch.sampling import SamplingOptions
from longwatch.scanning.passes import Pass
from longwatch.scanning.scan import Scan, scan_frames
from longwatch.tracking import Track
from longwatch.tracking.descriptions import TRUSTED
from longwatch.tracking.labels import EmbeddedTrack, Labeller
from longwatch.tracking.linking import kind_of
from longwatch.tracking.timetable import Timetable
from longwatch.video import Video

if TYPE_CHECKING:
    from longwatch.models.detector import Detector


class GrowingClip:
    """What has been read of it from `start_s` on.

    Args:
        is_hurried: whether only the tracks' labels are wanted, and those as soon as can be.
        finds_changes: whether what is left or taken is wanted.
    """

    def __init__(self, start_s: float, is_hurried: bool, finds_changes: bool) -> None:
        from longwatch.tracking.chains.looks import EarlierLooks  # OpenCV takes a while to import

        self.looks = EarlierLooks()
        self.is_hurried, self.finds_changes = is_hurried, finds_changes
        self._start_s, self._reached_s = start_s, 0.0
        self._pass: Pass | None = None
        self._confirmed: list[EmbeddedTrack] = []

    def scan(self, video: Video, options: SamplingOptions) -> Scan:
        """A copy of the pass takes the last frame, and is finished."""
        self._pass, last = self._pass or Pass(options, follows=True), None
        for frame in video.frames(self._reached_s, draft=True):
            if last is not None:
                self._pass.push(last.time_s, last)
            last, self._reached_s = frame, frame.time_s
        assert last is not None
        start_s = min(self._start_s, last.time_s)
        return scan_frames([(last.time_s, last.end_s, last)], start_s, copy.deepcopy(self._pass))

    def labelled(
        self, video: Video, tracks: list[Track], detector: "Detector", labeller: Labeller
    ) -> Iterator[EmbeddedTrack]:
        """As `Labeller.labelled`, but it takes the detector's word for a car.

        A thing is embedded until its label is confirmed, and not again for each better view.
        """
        current, vectors, doubtful = Timetable(tracks), {}, []
        for each in self._confirmed:
            (number,) = current.numbers_at(each.track.best_s, np.array([each.track.box]))
            vectors[number] = each.vector
        for number, track in enumerate(tracks):
            if track.still or track.label in TRUSTED:
                yield EmbeddedTrack(track, labeller.zeros)
            elif track.label and (vector := vectors.get(number)) is not None:
                label = labeller.nouns.label({track.label: 1.0}, vector)
                yield EmbeddedTrack(replace(track, label=label), vector)
            elif track.label or track.exited:  # what is unknown can wait until it ends
                doubtful.append(track)
        kinds = {(each.best_s, each.box): kind_of(each.label) for each in doubtful}
        for each in labeller.labelled(video, doubtful, detector, silent):
            if (
                each.track.label
                and kind_of(each.track.label) == kinds[each.track.best_s, each.track.box]
            ):
                self._confirmed.append(each)
            yield each
