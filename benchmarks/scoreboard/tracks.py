"""`track`, beside the same detector with ByteTrack."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

import longwatch
from benchmarks.footage import DATA
from benchmarks.measure import table
from benchmarks.scoreboard.boxes import MODEL_LABELLED, PUBLIC, Path, idf1, read_boxes
from benchmarks.scoreboard.memory import remembering_encoders
from benchmarks.scoreboard.scenes import SPLIT
from longwatch.models import DETECTOR, load
from longwatch.models.detector import Detector

_LOOKS_A_SECOND, _PIXELS = 4, 640 * 480
_VEHICLES = {"car", "truck", "bus", "van", "motorcycle"}


def _labels_of(video: str) -> set[str]:
    """What a scene's boxes are of. A track that is called something else is not counted."""
    return _VEHICLES if "motorway" in video else {"person"}


def paths_of(video: str, tracks: Sequence[longwatch.Track]) -> list[Path]:
    labels = (None, *_labels_of(video))
    return [each.rows()[:, :5] for each in tracks if each.label in labels and not each.still]


def by_longwatch(video: str) -> list[Path]:
    return paths_of(video, longwatch.track(DATA / video).tracks)


def by_bytetrack(video: str, exact: bool = True) -> list[Path]:
    """With its default settings. Its boxes are interpolated between looks, as ours are."""
    from supervision import Detections
    from trackers import ByteTrackTracker

    detector, tracker = (
        load(Detector, DETECTOR, exact=exact),
        ByteTrackTracker(frame_rate=_LOOKS_A_SECOND),
    )
    rows, looks = defaultdict(list), 0
    for frame in longwatch.Video(DATA / video).frames():
        if frame.time_s < looks / _LOOKS_A_SECOND - 1e-3:
            continue
        image, looks = frame.image(), looks + 1
        size = np.round(np.array(image.size) * (_PIXELS / np.prod(image.size)) ** 0.5).astype(int)
        found = detector.detect(image.resize(tuple(size)))
        found = [each for each in found if each.label in _labels_of(video)]
        corners = np.reshape([each.box for each in found], (-1, 4)) * np.tile(size, 2)
        tracked = tracker.update(Detections(corners, confidence=np.array([d.score for d in found])))
        for box, id in zip(tracked.xyxy / np.tile(size, 2), tracked.tracker_id, strict=True):
            if id >= 0:
                rows[id].append([frame.time_s, *box])
    return [np.array(own) for own in rows.values()]


def score(split: str, only: str) -> None:
    videos = [v for v in (*PUBLIC, *MODEL_LABELLED) if SPLIT[v] == split and re.search(only, v)]
    systems = {"longwatch": by_longwatch, "ByteTrack": by_bytetrack}

    def rows() -> Iterator[list[object]]:
        scores = defaultdict(list)
        for video in videos:
            truth, cells = read_boxes(video), []
            for name, system in systems.items():
                with remembering_encoders() as looks:
                    value, count = idf1(truth, system(video))
                scores[name].append(value)
                cells += [f"{value:.2f}", count, len(looks)]
            labels = "public" if video in PUBLIC else "model"
            yield [video.rpartition("/")[2], labels, len(truth.identities), *cells]
        means = (cell for own in scores.values() for cell in (f"{np.mean(own):.2f}", "", ""))
        yield ["mean", "", "", *means]

    columns = (column for name in systems for column in (f"{name}: IDF1", "tracks", "looks"))
    table(["scene", "labels", "things", *columns], rows())
