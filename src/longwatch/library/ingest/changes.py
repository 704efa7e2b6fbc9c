"""What has happened on disk since a library last looked: new, changed, moved and missing videos."""

import itertools
import json
import operator
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from longwatch.errors import VideoError
from longwatch.files import absolute, digest_of
from longwatch.library.ingest.options import IndexOptions
from longwatch.library.ingest.reader import Job
from longwatch.library.results import Failure, Indexing, Move
from longwatch.library.storage.records import PictureSettings, SpeechSettings, VideoRecord, stamp_of
from longwatch.library.storage.store import Store
from longwatch.progress import Progress
from longwatch.speech import Sidecars
from longwatch.video.container import check_file
from longwatch.video.folders import videos_in


@dataclass
class Changes:
    jobs: list[Job] = field(default_factory=list)
    relocated: list[VideoRecord] = field(default_factory=list)  # same content, new path or stamp
    pruned: list[VideoRecord] = field(default_factory=list)
    report: Indexing = field(default_factory=Indexing)  # it lacks only the results of the jobs


def find_changes(
    paths: Sequence[Path], store: Store, options: IndexOptions, prune: bool, progress: Progress
) -> Changes:
    with store.writing():  # a library that cannot be written fails before any work
        records = {record.video: record for record in store.records()}
    changes, sidecars = Changes(), Sidecars()
    report = changes.report
    stamps, walked = _find_files(paths, report)
    known = _recognise(stamps, list(records.values()), store.path, progress)
    for video, stamp in stamps.items():
        record = known.get(video)
        before = record or records.get(video)  # a file that has changed keeps its settings
        pictures = options.picture_settings(before.pictures if before else PictureSettings())
        subtitles = _stamps(sidecars.of(video))
        speech = options.speech_settings(before.speech if before else SpeechSettings(), subtitles)
        if record is None or _comparable(pictures) != _comparable(record.pictures):
            changes.jobs.append(Job(video, pictures, speech, cache_scan=store.path is None))
        elif speech != record.speech:
            changes.jobs.append(Job(video, record.pictures, speech, speech_only=True))
        elif record.video == video:
            report.skipped.append(video)
        if record and (record.video, record.stamp) != (video, stamp):
            changes.relocated.append(replace(record, video=video, stamp=stamp))
        if record and record.video != video:
            report.moved.append(Move(video, record.video))

    found = {record.id for record in known.values()}
    for video, record in records.items():
        if record.id not in found and walked.intersection(video.parents) and _is_gone(video):
            (report.removed if prune else report.offline).append(video)
    changes.pruned = [records[video] for video in report.removed]
    if report.offline:
        report.warnings.append(
            f"The files of {len(report.offline):,} indexed videos are missing, such as "
            f"{report.offline[0]}. They are kept as offline, in case a drive is not mounted. If "
            "they are gone for good, give --prune."
        )
    elif not (stamps or report.failed or report.removed):
        report.warnings.append("No videos were found there.")
    return changes


def _find_files(paths: Sequence[Path], report: Indexing) -> tuple[dict[Path, str], set[Path]]:
    """Each video's stamp, and every folder that was looked in."""

    def unreadable(error: OSError) -> None:
        message = f"{error.filename} cannot be read ({error.strerror})."
        report.failed.append(Failure(Path(error.filename), message))

    stamps, walked = {}, set[Path]()
    listed = (videos_in(path, unreadable, walked) if path.is_dir() else [path] for path in paths)
    for video in dict.fromkeys(absolute(video) for videos in listed for video in videos):
        try:
            check_file(video)
            stamps[video] = stamp_of(video)
        except VideoError as error:
            report.failed.append(Failure(video, str(error)))
        except OSError as error:
            unreadable(error)
    return stamps, walked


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


def _stamps(sidecars: Sequence[Path]) -> dict[str, str]:
    stamps = dict.fromkeys((path.name for path in sidecars), "")
    for path in sidecars:
        with suppress(OSError):
            stamps[path.name] = stamp_of(path)
    return stamps


def _size(stamp: str) -> str:
    return stamp.partition(" ")[0]


def _comparable(settings: PictureSettings) -> str:
    """Stored settings have been through JSON, and the choice of decoder changes no picture."""
    sampling, detector = (
        settings.sampling | {"hardware": None},
        settings.tracks and settings.detector,
    )
    return json.dumps(
        [sampling, settings.crops, bool(settings.tracks), detector or ""], sort_keys=True
    )


def _is_gone(path: Path) -> bool:
    """Whether it is certainly gone, and not just behind a folder that cannot be read now."""
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
