"""What has happened on disk since a library last looked: new, changed, moved and deleted videos."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from longwatch.errors import VideoError
from longwatch.library.reading import Hearing, Job, Seeing, digest_of, stamp_of
from longwatch.library.results import Failure, Indexing, Move
from longwatch.library.store import Record
from longwatch.progress import Progress
from longwatch.speech import Sidecars
from longwatch.video.container import check_file
from longwatch.video.folders import videos_in


@dataclass
class Changes:
    """`relocated` have a new path or stamp but the same content. `report` lacks only the jobs."""

    jobs: list[Job] = field(default_factory=list)
    relocated: list[Record] = field(default_factory=list)
    gone: list[Record] = field(default_factory=list)
    report: Indexing = field(default_factory=Indexing)


def absolute(path: str | Path) -> Path:
    """A link to a video keeps its own name, since its subtitles lie beside that."""
    path = Path(os.path.expanduser(path))  # noqa: PTH111 (Path's own fails on ~draft.mp4)
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def find_changes(
    paths: Sequence[Path],
    records: Sequence[Record],
    seeing: Callable[[Seeing], Seeing],
    hearing: Hearing,
    progress: Progress,
) -> Changes:
    """`seeing` amends how a video was seen. With no speech model given, each keeps its own."""
    changes, sidecars = Changes(), Sidecars()
    stamps, walked = _find_files(paths, changes.report)
    known, by_path = _recognise(stamps, records, progress), {r.video: r for r in records}
    for video, stamp in stamps.items():
        record, heard = known.get(video), replace(hearing, sidecars=_stamps(sidecars.of(video)))
        if record is None:
            changes.jobs.append(_afresh(video, by_path.get(video), seeing, heard))
            continue
        if (record.video, record.stamp) != (video, stamp):
            changes.relocated.append(replace(record, video=video, stamp=stamp))
        if heard.model is None:
            heard = replace(record.hearing, sidecars=heard.sidecars)
        if _as_stored(seen := seeing(record.seeing)) != _as_stored(record.seeing):
            changes.jobs.append(Job(video, seen, heard))
        elif heard != record.hearing:
            changes.jobs.append(Job(video, record.seeing, heard, speech_only=True))
        elif record.video == video:
            changes.report.skipped.append(video)
        if record.video != video:
            changes.report.moved.append(Move(video, record.video))

    found, kept = {record.id for record in known.values()}, Counter[Path]()
    for record in (each for each in records if each.id not in found):
        nearest = next((folder for folder in record.video.parents if folder in walked), None)
        if nearest is not None and _is_gone(record.video):
            if _is_empty(nearest):
                kept[nearest] += 1
            else:
                changes.gone.append(record)
    changes.report.removed.extend(record.video for record in changes.gone)
    changes.report.warnings.extend(
        f"{folder} is empty, but the library has {count} videos from it. They are kept, in case a "
        "drive is not mounted. If they are gone for good, use `longwatch remove`."
        for folder, count in kept.items()
    )
    if not (stamps or kept or changes.report.failed):
        changes.report.warnings.append("No videos were found there.")
    return changes


def staleness(record: Record) -> str | None:
    """A warning if the file is plainly not the one that was indexed. It reads none of it."""
    try:
        same = stamp_of(record.video).split()[:2] == record.stamp.split()[:2]
    except OSError:
        return f"{record.video} is no longer there. Index its new place, or remove it."
    return None if same else f"{record.video} has changed since it was indexed. Index it again."


def _find_files(paths: Sequence[Path], report: Indexing) -> tuple[dict[Path, str], set[Path]]:
    """Each video's stamp, and every folder that was looked in."""

    def unlisted(error: OSError) -> None:
        message = f"{error.filename} cannot be read ({error.strerror})."
        report.failed.append(Failure(Path(error.filename), message))

    stamps, walked = {}, set[Path]()
    listed = (videos_in(path, unlisted, walked) if path.is_dir() else [path] for path in paths)
    for video in dict.fromkeys(absolute(video) for videos in listed for video in videos):
        try:
            check_file(video)
            stamps[video] = stamp_of(video)
        except VideoError as error:
            report.failed.append(Failure(video, str(error)))
        except OSError as error:
            unlisted(error)
    return stamps, walked


def _recognise(
    stamps: dict[Path, str], records: Sequence[Record], progress: Progress
) -> dict[Path, Record]:
    """The record that holds each file's content. A file is read only if its size suggests one."""
    known = {r.video: r for r in records if stamps.get(r.video) == r.stamp}
    by_size: dict[str, list[Record]] = defaultdict(list)
    for record in records:
        if record.video not in known:
            by_size[_size(record.stamp)].append(record)
    doubtful = [v for v, stamp in stamps.items() if v not in known and _size(stamp) in by_size]
    digests: dict[Path, str] = {}
    for video in doubtful:
        progress("Checking files", len(digests), len(doubtful))
        with suppress(OSError):  # reading it for the index will report that
            digests[video] = digest_of(video)

    def has_left(record: Record) -> bool:
        return record.video in stamps or _is_gone(record.video)

    # A file that was only touched keeps its record, before any copy of it can claim that.
    for in_place in (True, False):
        for video, digest in digests.items():
            same_size = by_size[_size(stamps[video])]
            for record in (r for r in same_size if r.digest == digest and video not in known):
                if record.video == video if in_place else has_left(record):
                    known[video] = record
                    same_size.remove(record)
    return known


def _afresh(
    video: Path, before: Record | None, seeing: Callable[[Seeing], Seeing], hearing: Hearing
) -> Job:
    """A file that has changed is read as it was before, unless something else is asked for."""
    if before is not None and hearing.model is None:
        hearing = replace(before.hearing, sidecars=hearing.sidecars)
    return Job(video, seeing(before.seeing if before else Seeing()), hearing)


def _stamps(sidecars: Sequence[Path]) -> dict[str, str]:
    stamps = dict.fromkeys((path.name for path in sidecars), "")
    for path in sidecars:
        with suppress(OSError):
            stamps[path.name] = stamp_of(path)
    return stamps


def _size(stamp: str) -> str:
    return stamp.partition(" ")[0]


def _as_stored(seeing: Seeing) -> str:
    sampling = {name: value for name, value in seeing.sampling.items() if name != "hardware"}
    return json.dumps(asdict(replace(seeing, sampling=sampling)), sort_keys=True)


def _is_gone(path: Path) -> bool:
    """Certainly gone, rather than behind a folder that cannot be read just now."""
    try:
        path.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _is_empty(folder: Path) -> bool:
    """As a mount point is without its drive."""
    return not any(folder.glob("*"))
