"""`follow`: a recorder's folder, indexed as its files arrive, with alerts."""

import logging
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from longwatch.common.files import Paths
from longwatch.common.progress import Progress, silent
from longwatch.errors import LongwatchError, OptionError
from longwatch.library import Entry, Indexing, Library
from longwatch.library.zones import named
from longwatch.options import AlertKeywords, FollowKeywords, UpdateKeywords, only, refuse_unknown
from longwatch.tracking.zones import Zone, given_zones
from longwatch.watching.notice import Notice

if TYPE_CHECKING:
    from longwatch.watching.alerts import Alerts

_EARLIER = timedelta(seconds=5)  # a visit may have begun in the camera's file before


def follow(
    library: Library,
    paths: Paths,
    *,
    progress: Progress = silent,
    **options: Unpack[FollowKeywords],
) -> Iterator[Indexing | Notice]:
    """`Library.follow`, with alerts. Files that were finished before it started raise none."""
    refuse_unknown(FollowKeywords, options)
    reports = library.follow(paths, progress=progress, **only(UpdateKeywords, options))
    if not has_alerts(options):
        yield from reports
        return
    if options.get("tracks") is False or options.get("labels") is False:
        raise OptionError("--alert needs labelled tracks. Leave out --no-tracks and --no-labels.")
    from longwatch.watching.alerts import Alerts

    started, file = time.time(), library.path and Path(library.path)
    folder = file and file.with_name(f"{file.stem}-alerts")
    alerts = Alerts(
        only(AlertKeywords, options), zones_for(library.zones, options), library, folder
    )
    try:
        yield from alerts.notices()
        for report in reports:
            entries = library.videos(report.indexed) if report.indexed else []
            for entry in sorted(entries, key=lambda each: (each.recording.origin_s, each.video)):
                _check(entry, library, alerts, started)
            yield from alerts.notices()
            yield report
    finally:
        alerts.finish()
        for notice in (each for each in alerts.notices() if each.type == "warning"):
            logging.getLogger(__name__).warning("%s", notice.message)  # nothing can be yielded now


def has_alerts(options: AlertKeywords) -> bool:
    if not options.get("alert") and (options.get("notify") or options.get("zone")):
        raise OptionError("--notify and --zone are for alerts. Give --alert too.")
    return bool(options.get("alert"))


def zones_for(stored: Iterable[Zone], options: AlertKeywords) -> list[Zone]:
    drawn, names = given_zones(options.get("zone"))
    zones = [*stored, *drawn]
    for name in names:
        named(zones, name)
    return zones


def _check(entry: Entry, library: Library, alerts: "Alerts", started: float) -> None:
    try:
        if (written := entry.video.stat().st_mtime) < started:
            return
        videos, origin_s = [entry.video], written - entry.recording.extent.end_s
        if entry.start:
            earlier = library.videos(since=entry.start - _EARLIER, until=entry.start)
            own = [e.video for e in earlier if e.camera == entry.camera and e.video != entry.video]
            videos, origin_s = [*own[-1:], entry.video], entry.recording.origin_s
        alerts.check(library, videos, entry.camera or "camera", origin_s, origin_s)
    except (OSError, LongwatchError) as error:
        alerts.warn(f"{entry.video} was not checked for alerts: {error}")
