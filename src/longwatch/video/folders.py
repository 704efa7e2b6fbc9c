"""The videos in a folder."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from longwatch.video.formats import SUFFIXES


def videos_in(
    folder: Path, on_error: Callable[[OSError], object], visited: set[Path] | None = None
) -> Iterator[Path]:
    """At any depth, by name. Hidden files and folders are left out, as a file manager would.

    `visited` collects the real paths of the folders, and none in it is entered again.
    """
    visited = set() if visited is None else visited
    for root, folders, names in os.walk(folder, onerror=on_error, followlinks=True):
        if (real := Path(root).resolve()) in visited:  # a link leads back here
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if not name.startswith(".") and Path(name).suffix.lower() in SUFFIXES:
                yield Path(root, name)
