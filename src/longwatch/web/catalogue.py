"""The videos that the app was given. Requests name them by id, and never by path."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longwatch.errors import OptionError
from longwatch.files import AnyPath, absolute
from longwatch.library import Library
from longwatch.video.folders import videos_in


@dataclass(frozen=True)
class ListedVideo:
    """`duration_s` is known once it is indexed. `problem` says if its file has gone or changed."""

    id: str
    name: str
    folder: str
    indexed: bool
    duration_s: float | None
    problem: str | None


@dataclass(frozen=True)
class ServedVideo:
    """`sampling` holds the options that it was indexed with."""

    path: Path
    indexed: bool
    sampling: dict[str, Any]


class Catalogue:
    def __init__(self, paths: Sequence[AnyPath], library: Library) -> None:
        self.paths, self._library = [absolute(path) for path in paths], library
        if missing := [path for path in self.paths if not path.exists()]:
            raise OptionError(f"{missing[0]} does not exist. Give videos, or folders of them.")
        self._items: dict[str, ServedVideo] = {}
        self.warnings: list[str] = []
        self.refresh()

    def refresh(self) -> list[ListedVideo]:
        """Look at the folders and the library again."""
        errors: list[OSError] = []
        given = (videos_in(path, errors.append) if path.is_dir() else [path] for path in self.paths)
        files = {absolute(video) for videos in given for video in videos}
        stored = [] if self.paths and self._library.is_empty() else self._library.videos()
        entries = {entry.video: entry for entry in stored}
        paths = sorted(files | entries.keys(), key=lambda path: (path.parent, path.name.casefold()))
        root = Path(os.path.commonpath([path.parent for path in paths] or [Path()]))
        listed, items = [], {}
        for path in paths:
            names = (id := id_of(path), path.name, "/".join(path.parent.relative_to(root).parts))
            if entry := entries.get(path):
                listed.append(ListedVideo(*names, True, entry.duration_s, entry.problem))
                items[id] = ServedVideo(path, not entry.changed, entry.sampling)
            else:
                listed.append(ListedVideo(*names, False, None, None))
                items[id] = ServedVideo(path, False, {})
        self._items = items
        self.warnings = [f"{each.filename} cannot be read ({each.strerror})." for each in errors]
        return listed

    def get(self, id: str) -> ServedVideo | None:
        return self._items.get(id)


def id_of(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
