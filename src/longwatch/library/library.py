"""`Library`: the one object that users hold."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Self

from longwatch.errors import OptionError
from longwatch.files import writable_folder
from longwatch.library.changes import absolute, find_changes, staleness
from longwatch.library.clips import cut_clips
from longwatch.library.cluster import Cluster
from longwatch.library.finder import Finder
from longwatch.library.indexing import IndexOptions, ThisProcess, Workers, apply
from longwatch.library.matches import Scope
from longwatch.library.queries import (
    Name,
    SearchOptions,
    checked_events,
    listed,
    refuse_with_library,
)
from longwatch.library.results import GOOD, Entry, Hits, Indexing, Order
from longwatch.library.store import Record, Store
from longwatch.progress import Progress, silent
from longwatch.speech import Cue


class Library:
    """Key frames, their embeddings and speech, in one SQLite file. Threads may share it.

    Args:
        path: the file. `index` creates it.
        embedding_model: a CLIP-like model's Hub name or folder, for a new library. One that has
            videos knows its own.
    """

    def __init__(
        self, path: Name | Store, *, embedding_model: Name | None = None, device: str | None = None
    ) -> None:
        self._store = path if isinstance(path, Store) else Store(Path(path).expanduser())
        model = None if embedding_model is None else os.fspath(embedding_model)
        self._finder = Finder(self._store, model, device)

    def index(
        self,
        paths: Name | Sequence[Name],
        *,
        ray: str | None = None,
        workers: int | None = None,
        progress: Progress = silent,
        **options: Any,
    ) -> Indexing:
        """Bring the library up to date with these files and folders.

        Args:
            ray: the address of a Ray cluster to read the videos on, with this many `workers`.
            options: the fields of `IndexOptions` and `SamplingOptions`.
        """
        settings, reader = IndexOptions.of(options), self._finder.reader()
        if workers is not None and ray is None:
            raise OptionError("--workers is for --ray. Give both, or neither.")
        readers: Workers = (
            ThisProcess(reader)
            if ray is None
            else Cluster(ray, workers, reader.model, reader.device)
        )
        with self._store.writing():  # a library that cannot be written fails before any work
            records = self._store.records()
        places = [absolute(Path(path)) for path in listed(paths)]
        changes = find_changes(places, records, settings.seeing, settings.hearing(), progress)
        if self._store.path is None:
            changes.jobs = [replace(job, cache_scan=True) for job in changes.jobs]
        return apply(changes, self._store, readers, progress)

    def videos(self) -> list[Entry]:
        return self._store.entries()

    def remove(self, videos: Name | Sequence[Name]) -> list[Path]:
        """Forget videos, named as for `search`. Their files are not touched."""
        records = self._finder.named(listed(videos))
        self._store.remove(records)
        return [record.video for record in records]

    def search(
        self, query: str | None = None, *, progress: Progress = silent, **options: Any
    ) -> Hits:
        """Find moments by what is seen or said. `options` are the fields of `SearchOptions`."""
        refuse_with_library(options, but=(each.name for each in fields(SearchOptions)))
        settings = SearchOptions(**options)
        wanted, names = settings.query(query), listed(settings.videos)
        videos = [record.id for record in self._finder.named(names)] if names else None
        folder = None if settings.clips is None else writable_folder(settings.clips, "--clips")
        progress("Searching", 0, None)
        source = settings.source and settings.source.lower()
        hits = self._finder.search(wanted, Scope(videos, *settings.times_s()), settings.top, source)

        good = [hit for hit in hits if hit.score >= GOOD]
        records = self._store.records(paths=[hit.video for hit in hits])
        warnings = [warning for record in records if (warning := staleness(record))]
        if not good:
            nearest = " These are only the nearest." * bool(hits)
            warnings.insert(0, f"Nothing matched well.{nearest}")
        if folder is not None:
            cut, troubles = cut_clips(good, records, folder, progress)
            hits, warnings = [*cut, *hits[len(good) :]], warnings + troubles
        return Hits(hits, bool(good), warnings)

    def order(self, video: Name, events: Sequence[str]) -> Order:
        """Find where each described event begins in one of the library's videos."""
        texts, record = checked_events(events), self._one(video)
        located = self._finder.locate(texts, record.id)
        found = sorted((e for e in located if e.time_s is not None), key=lambda e: e.time_s or 0)
        warnings = [warning for warning in [staleness(record)] if warning]
        warnings += [
            f"{first.text!r} and {second.text!r} were found at the same time."
            for first, second in itertools.pairwise(found)
            if first.time_s == second.time_s
        ]
        return Order([*found, *(event for event in located if event.time_s is None)], warnings)

    def speech(self, video: Name) -> list[Cue]:
        """A video's subtitles or transcript, in time order."""
        with self._store.reading():
            return self._store.cues(self._one(video).id)

    def thumbnail(self, video: Name, time_s: float) -> bytes:
        """A small JPEG of the key frame that stands at `time_s`. It needs no video file."""
        with self._store.reading():
            return self._store.thumbnail(self._one(video).id, time_s)

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _one(self, video: Name) -> Record:
        records = self._finder.named([video])
        if len(records) > 1:
            raise OptionError(f"{video} means {len(records)} videos. Give the path of one.")
        return records[0]
