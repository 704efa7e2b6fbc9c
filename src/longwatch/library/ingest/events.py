"""A video's `events` part: what the user's classifiers find along its tracks."""

from collections.abc import Sequence
from pathlib import Path

from longwatch.common.progress import Progress
from longwatch.events.moments import moments_of
from longwatch.events.spotter import Spotted, Spotter
from longwatch.library.storage.records import Classifier
from longwatch.scanning import Scan
from longwatch.tracking import Track
from longwatch.video import Video


def read_events(
    video: Video,
    scan: Scan,
    tracks: Sequence[Track],
    classifiers: Sequence[Classifier],
    device: str | None,
    progress: Progress,
) -> list[Spotted]:
    events = list[Spotted]()
    for spotter in (Spotter.load(Path(each["folder"])) for each in classifiers):
        moments = moments_of(video, tracks, scan, spotter.labels, spotter.encoder, device, progress)
        events += spotter.events(moments)
    return events
