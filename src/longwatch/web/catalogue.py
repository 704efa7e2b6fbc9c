"""The videos that the app was given. Requests name them by id, and never by path."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from longwatch.errors import OptionError
from longwatch.library import Library
from longwatch.library.changes import absolute, staleness
from longwatch.video.folders import videos_in


@dataclass(frozen=True)
class Listed:
    """`duration_s` is known once it is indexed. `problem` says if its file has gone or changed."""

    id: str
    name: str
    folder: str
    indexed: bool
    duration_s: float | None
    problem: str | None


@dataclass(frozen=True)
class Item:
    """`sampling` holds the options that it was indexed with."""

    path: Path
    indexed: bool
    sampling: dict[str, Any]


class Catalogue:
    def __init__(self, paths: Sequence[str | os.PathLike[str]], library: Library) -> None:
        self.paths, self._store = [absolute(Path(path)) for path in paths], library._store
        if missing := [path for path in self.paths if not path.exists()]:
            raise OptionError(f"{missing[0]} does not exist. Give videos, or folders of them.")
        self._items: dict[str, Item] = {}
        self.warnings: list[str] = []
        self.refresh()

    def refresh(self) -> list[Listed]:
        """Look at the folders and the library again."""
        errors: list[OSError] = []
        given = (videos_in(path, errors.append) if path.is_dir() else [path] for path in self.paths)
        files = {absolute(video) for videos in given for video in videos}
        stored = self._store.records() if self._store.exists() or not self.paths else []
        records = {record.video: record for record in stored}
        paths = sorted(files | records.keys(), key=lambda path: (path.parent, path.name.casefold()))
        root = Path(os.path.commonpath([path.parent for path in paths] or [Path()]))
        listed, items = [], {}
        for path in paths:
            record = records.get(path)
            problem = staleness(record) if record else None
            folder = path.parent.relative_to(root).as_posix()
            indexed, duration_s = record is not None, record.duration_s if record else None
            listed.append(
                Listed(
                    id_of(path), path.name, folder * (folder != "."), indexed, duration_s, problem
                )
            )
            sampling = record.seeing.sampling if record else {}
            items[id_of(path)] = Item(path, indexed and not (problem and path.exists()), sampling)
        self._items = items
        self.warnings = [f"{each.filename} cannot be read ({each.strerror})." for each in errors]
        return listed

    def get(self, id: str) -> Item | None:
        return self._items.get(id)

    def has_index(self) -> bool:
        return self._store.exists() and self._store.space() is not None


def id_of(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
