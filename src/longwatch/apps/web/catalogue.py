"""The videos that the app was given. Requests name them by id, and never by path."""

import hashlib
import itertools
import os
import threading
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longwatch.common.files import AnyPath, absolute
from longwatch.errors import OptionError, VideoError
from longwatch.library import Entry, Indexing, Library
from longwatch.video import Video
from longwatch.video.folders import Walk

_IDLE_SHARE = 10  # a page that polls keeps the server busy for a tenth of the time at most
_PROBING_S = 0.5  # for each listing; the files that are left are opened for the next
_MOST_CHANGES = 20

Stamp = tuple[int, int] | None  # a file's size and modification time, if it is there


@dataclass(frozen=True)
class ListedVideo:
    """`duration_s` is known once it is indexed. `problem` says why its `state` is not `ready`."""

    id: str
    name: str
    folder: str
    indexed: bool
    duration_s: float | None
    problem: str | None
    state: str  # ready, broken, changed or missing


@dataclass(frozen=True)
class ServedVideo:
    id: str
    path: Path
    folder: str
    stamp: Stamp
    entry: Entry | None

    @property
    def indexed(self) -> bool:
        return self.entry is not None and not self.entry.changed

    @property
    def sampling(self) -> dict[str, Any]:
        """The options that it was indexed with."""
        return self.entry.sampling if self.entry else {}


@dataclass(frozen=True)
class Change:
    """A video that went while the server ran, and is not back. If it moved, `now` is its id."""

    number: int
    id: str
    text: str
    now: str | None


@dataclass(frozen=True)
class Probe:
    """What opening a file has shown."""

    fault: str | None = None
    duration_s: float | None = None


class Catalogue:
    """`items` is in the order of the list. `revision` rises whenever that may look different."""

    def __init__(
        self, paths: Sequence[AnyPath], library: Library, exclude: Sequence[str] | None = None
    ) -> None:
        self._exclude = exclude
        self.paths, self._library = [absolute(path) for path in paths], library
        if missing := [path for path in self.paths if not path.exists()]:
            raise OptionError(f"{missing[0]} does not exist. Give videos, or folders of them.")
        self.items: dict[str, ServedVideo] = {}
        self.warnings: list[str] = []
        self.changes: deque[Change] = deque(maxlen=_MOST_CHANGES)
        self.revision, self._due = 0, 0.0
        self._entries: dict[Path, Entry] = {}
        self._stamps: dict[Path, Stamp] = {}
        self._stored: object = None
        self._probes: dict[tuple[Path, Stamp], Probe] = {}
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()
        self.refresh()

    def refresh(self, *, if_due: bool = False) -> None:
        """Look at the folders and the library again."""
        with self._lock:
            if if_due and time.monotonic() < self._due:
                return
            started = time.monotonic()
            is_rewritten = self._stored != (stored := self._library.revision())
            if is_rewritten:
                is_empty = self.paths and self._library.is_empty()
                self._entries = {e.video: e for e in ([] if is_empty else self._library.videos())}
            walk = Walk(exclude=self._exclude)
            given = (walk.videos(p, real=True) if p.is_dir() else [p] for p in self.paths)
            files = {video for videos in given for video in videos}
            stamps = {path: _stamp_of(path) for path in files | self._entries.keys()}
            if is_rewritten or stamps != self._stamps:
                touched = [p for p in self._entries if stamps[p] != self._stamps.get(p)]
                if touched and not is_rewritten:
                    self._entries |= {e.video: e for e in self._library.videos(touched)}
                self._rebuild(stamps)
            self._stored = stored
            self.warnings = walk.warnings()
            self._due = time.monotonic() + _IDLE_SHARE * (time.monotonic() - started)

    def get(self, id: str) -> ServedVideo | None:
        if id not in self.items:
            self.refresh(if_due=True)
        return self.items.get(id)

    def listed(self, items: Sequence[ServedVideo]) -> list[ListedVideo]:
        return [_listed(*each) for each in zip(items, self.probes(items), strict=True)]

    def probes(self, items: Sequence[ServedVideo]) -> list[Probe]:
        """An indexed video needs none, and one that there was no time for has an empty one."""
        until = time.monotonic() + _PROBING_S
        for item in (each for each in items if not each.indexed):
            if (key := (item.path, item.stamp)) not in self._probes and time.monotonic() < until:
                self._probes[key] = _probe(item.path)
        return [self._probes.get((item.path, item.stamp), Probe()) for item in items]

    def note_failures(self, report: Indexing) -> Indexing:
        """Some files open well, and fail only when they are read to the end."""
        self._probes |= {(f.video, _stamp_of(f.video)): Probe(f.error) for f in report.failed}
        self.refresh()
        self.revision += bool(report.failed)
        return report

    def _rebuild(self, stamps: dict[Path, Stamp]) -> None:
        arrived = {s: path for path, s in stamps.items() if s and not self._stamps.get(path)}
        back = {*map(id_of, arrived.values())}
        self.changes = deque((each for each in self.changes if each.id not in back), _MOST_CHANGES)
        for path, stamp in self._stamps.items():
            if stamp and not stamps.get(path):
                now = arrived.get(stamp)
                text = f"{path.name} was moved to {now.parent.name}/{now.name}." if now else None
                number = next(self._numbers)
                text = text or f"{path.name} is no longer there."
                self.changes.append(Change(number, id_of(path), text, id_of(now) if now else None))
        by_folder: dict[Path, list[Path]] = {}
        for path in (path for path in stamps if stamps[path] or path in self._entries):
            by_folder.setdefault(path.parent, []).append(path)
        root, items = Path(os.path.commonpath(list(by_folder) or [Path()])), {}
        for folder in sorted(by_folder):
            name = "/".join(folder.relative_to(root).parts)
            for path in sorted(by_folder[folder], key=lambda path: path.name.casefold()):
                id = id_of(path)
                items[id] = ServedVideo(id, path, name, stamps[path], self._entries.get(path))
        self._probes = {
            key: f for key, f in self._probes.copy().items() if stamps.get(key[0]) == key[1]
        }
        self.items, self._stamps, self.revision = items, stamps, self.revision + 1


def id_of(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def _stamp_of(path: Path) -> Stamp:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_size, stat.st_mtime_ns


def _listed(item: ServedVideo, probe: Probe) -> ListedVideo:
    entry, state = item.entry, "ready"
    if problem := probe.fault:
        state = "broken"
    elif entry and (problem := entry.problem):
        state = "missing" if entry.offline else "changed"
    names = (item.id, item.path.name, item.folder)
    return ListedVideo(*names, bool(entry), entry.duration_s if entry else None, problem, state)


def _probe(path: Path) -> Probe:
    try:
        return Probe(duration_s=Video(path).stated_duration_s)
    except (VideoError, OSError) as error:
        return Probe(str(error))
