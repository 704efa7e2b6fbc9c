"""`search` and `order` on one video, through a library that lives in the cache."""

import os
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from longwatch.cache import Cache
from longwatch.errors import VideoError
from longwatch.library.changes import absolute
from longwatch.library.database import VERSION
from longwatch.library.indexing import IndexOptions
from longwatch.library.library import Library
from longwatch.library.queries import Name, SearchOptions, checked_events
from longwatch.library.results import Hits, Order
from longwatch.library.store import Store
from longwatch.progress import Progress, silent
from longwatch.scanning.scan import SCAN_VERSION
from longwatch.video.container import check_file


def search(
    video: Name, query: str | None = None, *, progress: Progress = silent, **options: Any
) -> Hits:
    """`Library.search` without a library. It also takes the options of `Library` and `index`."""
    searching = {f.name: options[f.name] for f in fields(SearchOptions) if f.name in options}
    SearchOptions(**searching).query(query)
    part = ("start", "end")  # they spare the rest of the video from being read at all
    reading = {
        name: value for name, value in options.items() if name not in searching or name in part
    }
    library = library_of(video, progress=progress, **reading)
    found = library.search(query, progress=progress, **searching)
    return replace(found, warnings=found.warnings + library.videos()[0].warnings)


def order(
    video: Name, events: Sequence[str], *, progress: Progress = silent, **options: Any
) -> Order:
    """`Library.order` without a library. It also takes the options of `Library` and `index`."""
    checked_events(events)
    library = library_of(video, progress=progress, **options)
    found = library.order(video, events)
    return replace(found, warnings=found.warnings + library.videos()[0].warnings)


def library_of(
    video: Name,
    *,
    embedding_model: Name | None = None,
    device: str | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Library:
    """A library in memory that holds just this video."""
    check_file(Path(video))
    cache, model = Cache(), embedding_model and os.fspath(embedding_model)
    settings = asdict(IndexOptions.of(options))
    key = ("library", VERSION, SCAN_VERSION, str(absolute(Path(video))), model, settings)
    entry = cache.get(*key)
    store = Store(None, entry["content"].tobytes() if entry else None)
    library = Library(store, embedding_model=embedding_model, device=device)
    before = store.records()
    report = library.index(video, progress=progress, **options)
    if report.failed:
        raise VideoError(report.failed[0].error)
    if store.records() != before:
        cache.put({"content": np.frombuffer(store.content(), np.uint8)}, *key)
    return library
