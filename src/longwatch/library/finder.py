"""Pictures and speech searched together, over one state of a library."""

import fnmatch
import functools
import os
import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from PIL import Image

from longwatch.errors import LibraryError, OptionError
from longwatch.library.changes import absolute
from longwatch.library.frames import Frames
from longwatch.library.matches import Match, Scope, merge
from longwatch.library.ordering import first_showings
from longwatch.library.reading import DEFAULT_EMBEDDING_MODEL, Reader
from longwatch.library.results import GOOD, Event, Hit
from longwatch.library.said import said_matches
from longwatch.library.seen import Sight
from longwatch.library.space import Space, probe_of
from longwatch.library.store import Record, Store

_LEAST_CANDIDATES = 40
_REMEMBERED_TEXTS = 256


class Finder:
    """Holds the model and the vectors, each from when it is first needed."""

    def __init__(self, store: Store, model: str | None, device: str | None) -> None:
        if model is not None and Path(model).expanduser().is_dir():
            model = str(absolute(model))  # the library must find it from any other folder
        self.store, self._model, self._device = store, model, device
        self._lock = threading.RLock()
        self._reader: Reader | None = None
        self._probe: np.ndarray | None = None
        self._frames: Frames | None = None
        self._texts: OrderedDict[str, np.ndarray] = OrderedDict()

    def reader(self) -> Reader:
        """For the model that was asked for, or else the library's own."""
        own = self.store.space() if self.store.exists() else None
        name = self._model or (own.model if own else DEFAULT_EMBEDDING_MODEL)
        if own and name != own.model and not any(Path(n).is_absolute() for n in (name, own.model)):
            own.check(name, None)  # two names on the Hub: no need to download one to know
        with self._lock:
            if self._reader is None or self._reader.model != name:
                self._reader, self._probe = Reader(name, self._device), None
                self._texts.clear()
            return self._reader

    def named(self, names: Sequence[str | os.PathLike[str]]) -> list[Record]:
        """The videos that each name means: a path, a folder, a file's name or a pattern."""
        chosen: dict[int, Record] = {}
        every = functools.cache(self.store.records)
        for name in (os.fspath(each) for each in names):
            path, pattern = absolute(name), name.casefold()
            inside = str(path).rstrip(os.sep) + os.sep
            found = (
                self.store.records(paths=[path])
                or [r for r in every() if name and str(r.video).startswith(inside)]
                or [r for r in every() if pattern == r.video.name.casefold()]
                or [r for r in every() if fnmatch.fnmatchcase(r.video.name.casefold(), pattern)]
            )
            if not found:
                raise OptionError(
                    f"No video in the library matches {name!r}. `longwatch list` shows them."
                )
            chosen |= {record.id: record for record in found}
        return list(chosen.values())

    def search(
        self, query: str | Image.Image, scope: Scope, top: int, source: str | None = None
    ) -> list[Hit]:
        count, is_text = max(3 * top, _LEAST_CANDIDATES), isinstance(query, str)
        vector = None if source == "speech" else self._embed([query])[0]
        with self.store.reading() as db:
            matches = [] if vector is None else self._sight(vector, scope, is_text).matches(count)
            if isinstance(query, str) and source != "picture":
                matches += said_matches(db, query, scope, count)
            return self._hits(merge(matches, scope)[:top])

    def locate(self, texts: Sequence[str], video: int) -> list[Event]:
        """Where each is first seen or said, in the order given."""
        scope, vectors, events = Scope([video]), self._embed(texts), []
        with self.store.reading() as db:
            if not self.store.records([video]):
                raise LibraryError("The video was removed or indexed again just now. Try again.")
            sights = [self._sight(vector, scope, True) for vector in vectors]
            for text, (match, found) in zip(texts, first_showings(sights, video), strict=True):
                said = merge(said_matches(db, text, scope, _LEAST_CANDIDATES), scope)
                if said and said[0].score >= max(GOOD, match.score):
                    best = (each for each in said if each.score == said[0].score)
                    match, found = min(best, key=lambda each: each.time_s), True
                hit = self._hits([match])[0]
                events.append(
                    Event(text, hit.start_s if found else None, hit.score, hit if found else None)
                )
        return events

    def _space(self) -> Space:
        if (space := self.store.space()) is None:
            raise LibraryError(f"{self.store.path} has no videos yet. Add some: `longwatch index`.")
        return space

    def _embed(self, queries: Sequence[str | Image.Image]) -> list[np.ndarray]:
        """Outside any transaction, so that a writer never waits for a model."""
        space, reader = self._space(), self.reader()
        with self._lock:
            if self._probe is None:
                self._probe = probe_of(reader.embedder)
            space.check(reader.model, self._probe)
            texts = [each for each in queries if isinstance(each, str) and each not in self._texts]
            if texts:
                self._texts.update(zip(texts, reader.embedder.texts(texts), strict=True))
            vectors = [
                self._texts[each] if isinstance(each, str) else reader.embedder.pictures([each])[0]
                for each in queries
            ]
            while len(self._texts) > _REMEMBERED_TEXTS:
                self._texts.popitem(last=False)
            return vectors

    def _sight(self, vector: np.ndarray, scope: Scope, is_text: bool) -> Sight:
        with self.store.reading() as db:
            space = self._space()
            self._frames = Frames.load(db, space.probe.shape[1], self._frames)
            return Sight.of(self._frames, space, vector, scope, is_text=is_text)

    def _hits(self, matches: Sequence[Match]) -> list[Hit]:
        paths = {r.id: r.video for r in self.store.records({match.video for match in matches})}
        return [
            replace(Hit(**asdict(match)), video=paths[match.video], score=round(match.score, 6))
            for match in matches
        ]
