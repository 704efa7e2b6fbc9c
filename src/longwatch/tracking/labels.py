"""Saying what each track is. An embedding model checks the detector, and names the unknown."""

import functools
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageOps

from longwatch.common.progress import Progress
from longwatch.sampling import Box
from longwatch.sampling.regions import crop_to
from longwatch.tracking import boxes
from longwatch.tracking.colours import WIDTH
from longwatch.tracking.history import History
from longwatch.tracking.likeness import described
from longwatch.tracking.linking import kind_of
from longwatch.tracking.nouns import Nouns
from longwatch.tracking.types import Track
from longwatch.video import Video
from longwatch.video.jpeg import thumbnail_jpeg

if TYPE_CHECKING:
    from longwatch.models.detector import Detector
    from longwatch.models.embedder import Embedder


# What is too small for the detector in a whole frame gets one look through a window round it.
_WINDOW, _WINDOW_PIXELS = 2.2, 320  # in the thing's longer sides; and as the detector gets it
_LEAST_FIT, _GOOD_FIT = 0.25, 0.6  # the IoU of a detection with the track's box
_THUMBNAIL_SIDE, _STILL_THUMBNAIL_SIDE = 200, 96  # a parked car is stored for every file
_FAR = 2.0  # in its own sizes: whatever has come this far is no scenery, whatever it looks like
_REMEMBERED_STILLS = 256
_SAME_PLACE, _SAME_COLOURS = 0.8, 0.95
_PORTABLE = ("bag", "other", "cycle")


@dataclass(frozen=True, eq=False)
class EmbeddedTrack:
    track: Track
    vector: np.ndarray  # of the crop of its best view
    thumbnail: bytes = b""  # that crop as a small JPEG
    views: np.ndarray | None = None  # its good views, as `likeness.described` gives each

    @property
    def described(self) -> np.ndarray:
        """Where no views were kept, its best one has to do."""
        if self.views is not None:
            return self.views
        return np.concatenate([self.vector, self.track.colours or np.zeros(WIDTH)])[None]


class Labeller:
    def __init__(self, embedder: Callable[[], "Embedder"]) -> None:
        self._embedder = embedder
        self._vectors: dict[object, np.ndarray] = {}  # an alert looks at a visit again and again
        self._stills: deque[EmbeddedTrack] = deque(maxlen=_REMEMBERED_STILLS)

    @functools.cached_property
    def nouns(self) -> Nouns:
        return Nouns(self._embedder())

    @functools.cached_property
    def zeros(self) -> np.ndarray:
        return np.zeros(self.nouns.width, np.float16)

    def labelled(
        self, video: Video, tracks: list[Track], detector: "Detector | None", progress: Progress
    ) -> list[EmbeddedTrack]:
        """Without those that are scenery. A vector that no label needed is left as zeros."""
        kept = list[EmbeddedTrack]()
        tracks = sorted(tracks, key=lambda each: each.best_s)
        for track, (image, box) in zip(tracks, best_views(video, tracks, progress), strict=True):
            side = _STILL_THUMBNAIL_SIDE if track.still else _THUMBNAIL_SIDE
            jpeg = thumbnail_jpeg(crop_to(image, box), side)
            if track.still or track.label == "person":  # the embedding overrules neither
                kept.append(EmbeddedTrack(track, self.zeros, jpeg))
                continue
            vector, label = self._embed(image, box), None
            if detector is not None:
                votes = {track.label: 1.0} if track.label else _votes(detector, image, box)
                label = self.nouns.label(votes, vector)
            if label or not detector or track.travel >= _FAR or not self.nouns.is_scenery(vector):
                kept.append(EmbeddedTrack(replace(track, label=label), vector, jpeg))
        return sorted(kept, key=lambda each: each.track.interval)

    def with_views(
        self, video: Video, labelled: Sequence[EmbeddedTrack], progress: Progress
    ) -> list[EmbeddedTrack]:
        """With every vector. How a thing's views differ is what tells two things apart from one."""
        done, views = [*labelled], defaultdict[int, dict[int, np.ndarray]](dict)
        wanted = sorted((t, n, k) for n, e in enumerate(done) for k, t in enumerate(_lacking_s(e)))
        frames = video.frames_at(time_s for time_s, *_ in wanted)
        for count, ((time_s, n, rank), frame) in enumerate(zip(wanted, frames, strict=False)):
            progress("Embedding tracks", count, len(wanted))
            image, track, vector = frame.image(), done[n].track, done[n].vector
            box = track.box_at(time_s) if rank else track.box
            if track.still:
                done[n] = replace(done[n], vector=self._of_still(track, image))
            elif not rank or boxes.size(np.array(box)).all():
                vector = self._embed(image, box) if rank or not vector.any() else vector
                done[n] = done[n] if rank else replace(done[n], vector=vector)
                views[n][rank] = described(vector, image, box)
        for n, own in views.items():
            done[n] = replace(done[n], views=np.array([own[rank] for rank in sorted(own)]))
        return done

    def named(self, video: History, track: Track) -> Track:
        """With its changes labelled, and without those that are a door, a shadow or a person."""
        changes, shown = [], video.extent
        for change in track.changes:
            time_s = track.end_s + 1 if change.type == "left" else track.start_s - 1
            (frame,) = video.frames_at([min(max(time_s, shown.start_s), shown.end_s - 1e-3)])
            label = self.nouns.label({}, vector := self._embed(frame.image(), change.box))
            label = change.label or label
            if kind_of(label) in (None, *_PORTABLE) and (
                label or not self.nouns.is_scenery(vector)
            ):
                changes.append(replace(change, label=label))
        return replace(track, changes=changes)

    def scored(self, embedded: Sequence[EmbeddedTrack], text: str) -> list[Track]:
        """The tracks, each with how well `text` describes it."""
        vectors = np.array([each.vector for each in embedded])
        scores = self.nouns.fit(text, vectors, [each.track.label for each in embedded])
        return [replace(e.track, score=score) for e, score in zip(embedded, scores, strict=True)]

    def _of_still(self, track: Track, image: Image.Image) -> np.ndarray:
        """What stood in the same place in an earlier file is not embedded again."""
        for known in reversed(self._stills):
            is_there = boxes.iou(np.array(known.track.box), np.array(track.box)) > _SAME_PLACE
            if is_there and np.dot(known.track.colours, track.colours) > _SAME_COLOURS:
                return known.vector
        self._stills.append(EmbeddedTrack(track, self._embed(image, track.box)))
        return self._stills[-1].vector

    def _embed(self, image: Image.Image, box: Box) -> np.ndarray:
        crop = alone(image, box)
        if (vector := self._vectors.get(key := (crop.size, hash(crop.tobytes())))) is None:
            vector = self._embedder().pictures([crop])[0].astype(np.float16)
            self._vectors = dict([*self._vectors.items(), (key, vector)][-_REMEMBERED_STILLS:])
        return vector


def _lacking_s(embedded: EmbeddedTrack) -> list[float]:
    """The times of its views that are still to be described, the best first."""
    track = embedded.track
    if embedded.views is not None or (track.still and embedded.vector.any()):
        return []
    return [track.best_s, *(track.views_s[1:] if track.label and not track.still else ())]


def best_views(
    video: Video, tracks: Sequence[Track], progress: Progress
) -> Iterator[tuple[Image.Image, Box]]:
    """The whole frame and the box of each track's best view. They must be in order of those."""
    frames = video.frames_at(track.best_s for track in tracks)
    for done, (track, frame) in enumerate(zip(tracks, frames, strict=True)):
        progress("Looking at tracks", done, len(tracks))
        yield frame.image(), track.box


def alone(image: Image.Image, box: Box) -> Image.Image:
    """The box on a grey square. A square crop would bring in the colours of its neighbours."""
    low, high = np.reshape(box, (2, 2)) * image.size
    margin = 0.1 * (high - low) + 2
    crop = image.crop((*np.maximum(low - margin, 0), *np.minimum(high + margin, image.size)))
    return ImageOps.pad(crop, (max(crop.size),) * 2, color="grey")


def _votes(detector: "Detector", image: Image.Image, place: Box) -> dict[str, float]:
    """A detection is believed only where something moved, so a mannequin beside it has no say."""
    frame_size = np.array(image.size)
    box = np.array(place) * np.tile(frame_size, 2)
    sides = np.minimum(max(_WINDOW * boxes.size(box).max(), 32), frame_size)
    corner = np.clip(boxes.centre(box) - sides / 2, 0, frame_size - sides)
    width, height = np.maximum(sides * _WINDOW_PIXELS / sides.prod() ** 0.5, 32).astype(int)
    edges = np.minimum([*corner, *corner + sides], np.tile(frame_size, 2))
    window = image.resize((width, height), Image.Resampling.BICUBIC, tuple(edges.tolist()))
    votes: dict[str, float] = defaultdict(float)
    for each in detector.detect(window):
        if (fit := boxes.iou(each.box * np.tile(sides, 2) + np.tile(corner, 2), box)) >= _LEAST_FIT:
            votes[each.label] = max(votes[each.label], each.score * min(fit / _GOOD_FIT, 1))
    return votes
