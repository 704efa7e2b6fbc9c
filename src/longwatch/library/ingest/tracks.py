"""A video's `tracks` part: following things with the detector, and labelling them."""

from dataclasses import replace
from typing import TYPE_CHECKING

from longwatch.common.progress import Progress
from longwatch.errors import ModelError
from longwatch.library.ingest.growing import GrowingClip
from longwatch.models import DETECTOR, load
from longwatch.sampling import SamplingOptions
from longwatch.scanning import Scan
from longwatch.tracking.history import History
from longwatch.tracking.labels import EmbeddedTrack, Labeller
from longwatch.video import Video

if TYPE_CHECKING:
    from longwatch.models.detector import Detector


def load_detector(name: str | None, device: str | None, video: Video) -> "Detector | None":
    """Someone who is offline still gets the tracks that need no model."""
    if not name:
        return None
    from longwatch.models.detector import Detector

    try:
        return load(Detector, name, device=device)
    except ModelError as error:
        if name != DETECTOR:
            raise
        video.warn(f"The tracks have no labels. Run it again with --labels later. {error}")
        return None


def read_tracks(
    video: Video,
    scan: Scan,
    options: SamplingOptions,
    detector: "Detector | None",
    labeller: Labeller,
    progress: Progress,
    history: History,
    growing: GrowingClip | None = None,
    known: list[EmbeddedTrack] | None = None,
) -> tuple[list[EmbeddedTrack], list[str], History]:
    """And where following them made no sense. `history` is that of the files just before it."""
    assert scan.tracks is not None and scan.motion is not None
    if detector is None:
        return labeller.labelled(video, scan.tracks, None, progress), scan.track_warnings, History()
    from longwatch.tracking.changes import with_changes
    from longwatch.tracking.following import follow, is_crowded

    if known is not None:
        tracks, shots = [each.track for each in known], scan.motion.fixed_shots()
        return known, [], history.followed_by(video, tracks, shots, scan.motion.extent.end_s)
    earlier = growing.looks if growing else None
    tracks, warnings = follow(video, scan.motion, scan.tracks, options, detector, progress, earlier)
    if growing and growing.is_hurried:
        labelled = growing.labelled(video, tracks, detector, labeller)
        embedded = sorted(labelled, key=lambda each: each.track.interval)
    else:
        embedded = labeller.labelled(video, tracks, detector, progress)
    # In a crowd, someone whom the detector missed would pass for a thing that was left.
    if is_crowded(tracks) or (growing and not growing.finds_changes):
        return embedded, warnings, History()
    tracks, shots = [each.track for each in embedded], scan.motion.fixed_shots()
    history = history.followed_by(video, tracks, shots, scan.motion.extent.end_s)
    found = [labeller.named(history, each) for each in with_changes(history)]
    for n, (each, new) in enumerate(zip(embedded, found[len(found) - len(tracks) :], strict=True)):
        own = replace(each.track, changes=new.changes, still=new.still or each.track.still)
        embedded[n] = replace(each, track=own)
    pairs = zip(history.visits, found, strict=True)
    visits = [replace(old, changes=[*old.changes, *new.changes]) for old, new in pairs]
    return embedded, warnings, replace(history, visits=visits)
