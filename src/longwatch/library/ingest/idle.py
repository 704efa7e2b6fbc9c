"""A recorder's files in which nothing happens. The models look at only the first of a run."""

from collections.abc import Sequence
from dataclasses import replace

from longwatch.scanning import Scan
from longwatch.tracking.labels import EmbeddedTrack


def is_idle(scan: Scan) -> bool:
    """Whether all of it shows the picture that its camera's previous file ended on."""
    motion = scan.motion
    has_motion = motion is not None and (motion.changes or motion.cuts_s or motion.pans)
    return [each.reason for each in scan.picks] == ["join"] and not (scan.tracks or has_motion)


def carried_tracks(earlier: Sequence[EmbeddedTrack], scan: Scan) -> list[EmbeddedTrack]:
    """What stood in the last idle file stands throughout this one."""
    times_s = [scan.start_s, (scan.start_s + scan.end_s) / 2]

    def carried(each: EmbeddedTrack) -> EmbeddedTrack:
        (_, x, y), size = each.track.path[0], each.track.sizes[0]
        track = replace(
            each.track,
            start_s=scan.start_s,
            end_s=scan.end_s,
            best_s=times_s[1],
            views_s=times_s[1:],
            path=[(time_s, x, y) for time_s in times_s],
            sizes=[size] * len(times_s),
            changes=[],
        )
        return replace(each, track=track)

    return [*map(carried, earlier)]
