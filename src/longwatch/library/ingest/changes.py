"""What has happened on disk since a library last looked: new, changed, moved and missing videos."""

import itertools
import json
import operator
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from longwatch.common.files import absolute, digest_of
from longwatch.common.progress import Progress
from longwatch.common.times import Interval
from longwatch.errors import VideoError
from longwatch.library.ingest.cached import with_cached_work
from longwatch.library.ingest.options import IndexOptions
from longwatch.library.ingest.reader import CAMERAS_AT_ONCE, Job
from longwatch.library.results import Failure, Indexing, Move
from longwatch.library.storage.parts import pictures_of
from longwatch.library.storage.records import (
    Part,
    PictureSettings,
    SpeechSettings,
    VideoRecord,
    stamp_of,
)
from longwatch.library.storage.store import Store
from longwatch.scanning.lead_in import previous_files
from longwatch.text.speech.sidecars import Sidecars, may_hold_subtitles
from longwatch.video.container import check_file
from longwatch.video.folders import Walk
from longwatch.video.recordings.clock import JOIN_S, ClockSettings, by_camera, recording_of

_SCAN: Part = "scan"


@dataclass
class Changes:
    jobs: list[Job] = field(default_factory=list)
    relocated: list[VideoRecord] = field(default_factory=list)  # the same content as before
    pruned: list[VideoRecord] = field(default_factory=list)
    report: Indexing = field(default_factory=Indexing)  # it lacks only the results of the jobs


class Watcher:
    """Decides about files that may be in flux. This one is for a single run, which cannot wait."""

    def is_ready(self, video: Path, stamp: str) -> bool:
        """Whether a new or changed file is to be read now."""
        return True

    def lost_for_good(self, missing: Sequence[VideoRecord], is_whole_camera: bool) -> list[Path]:
        """Which of one camera's missing videos may be forgotten.

        A drive that is not mounted leaves an empty folder, where a deleted folder leaves none.
        """
        if is_whole_camera and len(missing) > 1:
            nearest = next(folder for folder in missing[0].video.parents if folder.is_dir())
            if not any(nearest.iterdir()):
                return []
        return [record.video for record in missing]


def find_changes(
    paths: Sequence[Path],
    store: Store,
    options: IndexOptions,
    prune: bool,
    progress: Progress,
    watcher: Watcher,
    model: str,
) -> Changes:
    changes, sidecars = Changes(), Sidecars()
    report = changes.report
    with store.writing():  # a library that cannot be written fails before any work
        stored = store.stamps()
    others, walked = _set_unchanged_aside(paths, stored, store, options, report)
    records = {r.video: r for r in store.records(Path(os.fsdecode(path)) for path in stored)}
    stamps = _stamps_of(others, watcher.is_ready, report)
    known = _recognise(stamps, list(records.values()), store.path, progress)
    for video, stamp in stamps.items():
        record = known.get(video)
        before = record or records.get(video)  # a file that has changed keeps its settings
        job = _job(video, before, options, _stamps(sidecars.of(video), video.parent))
        if record is None or _needs_scan(job, record):
            recording = recording_of(video, job.clock)
            parts = options.parts | {_SCAN}
            job = replace(job, parts=parts, recording=recording, cache_scan=options.is_for_cache)
            changes.jobs.append(job if options.is_for_cache else with_cached_work(job, model))
        elif parts := _outdated(job, record) & options.parts:
            added = {
                name: getattr(job.pictures, name) for name in ("text", "script", "classifiers")
            }
            pictures = replace(record.pictures, **added)
            done = pictures_of(store, record)
            changes.jobs.append(replace(job, pictures=pictures, parts=parts, done=done))
        elif record.video == video:
            report.skipped.append(video)
        if record and (record.video, record.stamp, record.clock) != (video, stamp, job.clock):
            changes.relocated.append(_relocated(record, video, stamp, job.clock))
        if record and record.video != video:
            report.moved.append(Move(video, record.video))
    changes.jobs = _with_previous(changes, store)
    report.skipped.sort(key=os.fspath)

    found = {record.id for record in known.values()}
    missing = [
        record
        for video, record in records.items()
        if record.id not in found and walked.intersection(video.parents) and _is_gone(video)
    ]
    lost = set(_lost_for_good(missing, store, watcher) if prune else ())
    changes.pruned = [record for record in missing if record.video in lost]
    for record in missing:
        (report.removed if record.video in lost else report.offline).append(record.video)
    if report.offline:
        remedy = "forget them with `longwatch remove`" if prune else "give --prune"
        report.warnings.append(
            f"The files of {len(report.offline):,} indexed videos are missing, such as "
            f"{report.offline[0]}. They are kept as offline, in case a drive is not mounted. If "
            f"they are gone for good, {remedy}."
        )
    elif not (others or report.skipped or report.failed or report.removed):
        report.warnings.append("No videos were found there.")
    return changes


def _lost_for_good(missing: Sequence[VideoRecord], store: Store, watcher: Watcher) -> list[Path]:
    by_camera = defaultdict(list)
    for record in missing:
        by_camera[record.recording.camera, record.recording.folder].append(record)
    return [
        video
        for own in by_camera.values()
        for video in watcher.lost_for_good(own, len(own) == store.count_of_camera(own[0]))
    ]


def _set_unchanged_aside(
    paths: Sequence[Path],
    stored: dict[bytes, tuple[str, str]],
    store: Store,
    options: IndexOptions,
    report: Indexing,
) -> tuple[list[Path], set[Path]]:
    """Move the plainly unchanged videos from `stored` to `report`, for little more than a stat.

    It returns the other videos, and every folder that was looked in.
    """
    others, needs_nothing = [], dict[str, bool]()
    walk = Walk(lambda error: report.failed.append(_failure(error)), options.exclude)

    def is_unchanged(video: Path, key: bytes) -> bool:
        stamp, settings = stored[key]
        if settings not in needs_nothing:
            (record,) = store.records([video])
            job = _job(video, record, options, {})
            is_same = job.clock == record.clock and not _outdated(job, record) & options.parts
            needs_nothing[settings] = is_same and not _needs_scan(job, record)
        try:
            return needs_nothing[settings] and stamp_of(key) == stamp
        except OSError:
            return False

    for place in (path for path in paths if path.is_dir()):
        for _, folder, videos, beside in walk.folders(place):
            start, has_subtitles = os.fsencode(folder / "-")[:-1], may_hold_subtitles(beside)
            for name in videos:
                video, key = folder / name, start + os.fsencode(name)
                if not has_subtitles and key in stored and is_unchanged(video, key):
                    report.skipped.append(video)
                    del stored[key]
                else:
                    others.append(video)
    report.warnings.extend(walk.warnings())
    named = [path for path in paths if not path.is_dir()]
    skipped = set(report.skipped) if named else set()
    others += [path for path in named if path not in skipped]
    return [*dict.fromkeys(others)], walk.visited


def _stamps_of(
    videos: Sequence[Path], is_ready: Callable[[Path, str], bool], report: Indexing
) -> dict[Path, str]:
    stamps = {}
    for video in videos:
        try:
            if not video.exists() or is_ready(video, stamp_of(video)):
                check_file(video)
                stamps[video] = stamp_of(video)
        except VideoError as error:
            report.failed.append(Failure(video, str(error)))
        except OSError as error:
            report.failed.append(_failure(error))
    return stamps


def _failure(error: OSError) -> Failure:
    return Failure(Path(error.filename), f"{error.filename} cannot be read ({error.strerror}).")


def _job(
    video: Path, before: VideoRecord | None, options: IndexOptions, subtitles: dict[str, str]
) -> Job:
    pictures = options.picture_settings(before.pictures if before else PictureSettings())
    speech = options.speech_settings(before.speech if before else SpeechSettings(), subtitles)
    return Job(
        video,
        pictures,
        speech,
        clock=options.clock.over(before.clock if before else ClockSettings()),
    )


def _needs_scan(job: Job, record: VideoRecord) -> bool:
    """A full scan serves where a quick one is asked for, but not the other way round."""
    was_quick, is_quick = (each.pictures.sampling.get("quick") for each in (record, job))
    return _comparable(job.pictures) != _comparable(record.pictures) or bool(
        was_quick and not is_quick
    )


def _outdated(job: Job, record: VideoRecord) -> frozenset[Part]:
    """The parts that can be read without another scan, and need to be."""
    parts = set(record.lacks)
    if job.speech != record.speech:
        parts.add("speech")
    read = record.pictures
    if job.pictures.text and not (read.text and read.script == job.pictures.script):
        parts.add("text")
    if job.pictures.classifiers != read.classifiers:
        parts.add("events")
    return frozenset(parts)


def _relocated(record: VideoRecord, video: Path, stamp: str, clock: ClockSettings) -> VideoRecord:
    """A new name that tells no time does not erase the time that the old one told."""
    old, new = record.recording, recording_of(video, clock)
    if clock == record.clock and (record.video == video or not new.start):
        new = replace(new, start=old.start, source=old.source)
    recording = replace(new, extent=old.extent)
    return replace(record, video=video, stamp=stamp, clock=clock, recording=recording)


def _with_previous(changes: Changes, store: Store) -> list[Job]:
    new = {job.video: job.recording for job in changes.jobs if job.recording}
    if not (starts_s := [each.origin_s for each in new.values() if each.start]):
        return changes.jobs
    stored = store.during(Interval(min(starts_s) - JOIN_S, max(starts_s) + JOIN_S))
    known = {record.id: record.recording for record in [*stored, *changes.relocated]}
    previous = previous_files(({each.video: each for each in known.values()} | new).values())
    return _in_turns([replace(job, previous=previous.get(job.video)) for job in changes.jobs])


def _in_turns(jobs: Sequence[Job]) -> list[Job]:
    """Cameras take turns, since one camera's files cannot be scanned side by side."""
    cameras = by_camera(job.recording for job in jobs if job.recording)
    turns = {
        recording.video: (number // CAMERAS_AT_ONCE, turn)
        for number, own in enumerate(cameras)
        for turn, recording in enumerate(own)
    }
    return sorted(jobs, key=lambda job: turns.get(job.video, (0, 0)))


def _recognise(
    stamps: dict[Path, str], records: list[VideoRecord], library: Path | None, progress: Progress
) -> dict[Path, VideoRecord]:
    """The record that holds each file's content. A file is read only if its size suggests one."""
    known = {r.video: r for r in records if stamps.get(r.video) == r.stamp}
    by_size: dict[str, list[VideoRecord]] = defaultdict(list)
    for record in records:
        if record.video not in known:
            by_size[_size(record.stamp)].append(record)
    doubtful = [v for v, stamp in stamps.items() if v not in known and _size(stamp) in by_size]
    digests: dict[Path, str] = {}
    for video in doubtful:
        progress("Checking files", len(digests), len(doubtful))
        with suppress(OSError):  # reading it for the index will report that
            digests[video] = digest_of(video)

    def has_moved(old: Path, new: Path) -> bool:
        return old in stamps or _is_gone(old) or _copied_with_library(old, new, library)

    # A file that was only touched keeps its record, before any copy of it can claim that.
    for claims in (Path.__eq__, has_moved):
        for video, digest in digests.items():
            same_size = by_size[_size(stamps[video])]
            alike = [r for r in same_size if r.digest == digest and claims(r.video, video)]
            if alike and video not in known:
                known[video] = max(
                    alike, key=lambda r: _shared(r.video.parts[::-1], video.parts[::-1])
                )
                same_size.remove(known[video])
    return known


def _copied_with_library(old: Path, new: Path, library: Path | None) -> bool:
    """Whether a copy of a video takes over from the original, which is still in its place.

    It does if it lies nearer to the library, as it will when both were copied together.
    """
    home = absolute(library).parts if library else ()
    return old.name == new.name and _shared(new.parts, home) > _shared(old.parts, home)


def _shared(parts: Sequence[str], others: Sequence[str]) -> int:
    """How many parts two paths begin with in common."""
    return len([*itertools.takewhile(bool, map(operator.eq, parts, others))])


def _stamps(sidecars: Sequence[Path], folder: Path) -> dict[str, str]:
    stamps = {path.relative_to(folder).as_posix(): "" for path in sidecars}
    for name in stamps:
        with suppress(OSError):
            stamps[name] = stamp_of(folder / name)
    return stamps


def _size(stamp: str) -> str:
    return stamp.partition(" ")[0]


def _comparable(settings: PictureSettings) -> str:
    """Stored settings have been through JSON, and the choice of decoder changes no picture."""
    sampling = settings.sampling | {"hardware": None, "quick": None}
    tracking = [settings.detector or "", settings.tracker] if settings.tracks else None
    return json.dumps([sampling, settings.crops, tracking], sort_keys=True)


def _is_gone(path: Path) -> bool:
    """Whether it is certainly gone, and not just behind a folder that cannot be read now."""
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
