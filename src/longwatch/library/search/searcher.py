"""Searching every source, and merging what they find.

To add a source, write a class with the `hits` method of `SearchSource`, list it in `Searcher`, and
add its name to `options.SOURCES`. docs/architecture.md lists the other steps.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Protocol

from PIL import Image

from longwatch.errors import ModelError
from longwatch.library.embedding import EmbeddingModel
from longwatch.library.results import GOOD, Event, Hit, Scope, unsearched_warning
from longwatch.library.search.events import EventSource
from longwatch.library.search.meaning import Meanings
from longwatch.library.search.merge import merge, with_meanings
from longwatch.library.search.pictures import PictureSource
from longwatch.library.search.words import SpeechSource, TextSource
from longwatch.library.storage.screens import is_on_written_slide
from longwatch.library.storage.store import Store

_LEAST_CANDIDATES = 40
_ON_SLIDE = 0.6  # of its score, for a picture of a slide that has been read


class SearchSource(Protocol):
    def hits(self, query: str | Image.Image, scope: Scope, count: int) -> list[Hit]:
        """About `count` of the best hits. A score of `GOOD` or more stands out from chance."""


class Searcher:
    def __init__(self, store: Store, model: Callable[[], EmbeddingModel]) -> None:
        self._store, self._pictures = store, PictureSource(store, model)
        self._events = EventSource(store)
        self._sources: dict[str, SearchSource] = {
            "picture": self._pictures,
            "speech": SpeechSource(store),
            "text": TextSource(store),
            "event": self._events,
        }
        self._meanings = Meanings(store)

    def search(
        self,
        query: str | Image.Image,
        scope: Scope,
        top: int,
        sources: Sequence[str],
        warnings: list[str],
    ) -> list[Hit]:
        if "event" in sources and (taught := self._events.name_in(query)):
            # It was taught because one picture does not tell it.
            sources = [name for name in sources if name != "picture"]
            if count := self._events.unsearched(taught, scope):
                warnings.append(unsearched_warning(taught, count))
        hits = self._matches(query, scope, top, sources)
        for name in (name for name in sources if name in ("speech", "text")):
            try:
                if isinstance(query, str):
                    alike = self._meanings.hits(query, name, scope, 3 * top, warnings)
                    hits = with_meanings(hits, alike, scope.interval)
            except ModelError as error:
                warnings.append(f"Only exact words were looked for. {error}")
                break
        return hits[:top]

    def _matches(
        self, query: str | Image.Image, scope: Scope, top: int, sources: Sequence[str]
    ) -> list[Hit]:
        count = max(3 * top, _LEAST_CANDIDATES)
        hits = [hit for name in sources for hit in self._sources[name].hits(query, scope, count)]
        if "text" in sources and isinstance(query, str):
            hits = [self._doubted(hit) for hit in hits]
        return merge(hits, scope.interval)

    def _doubted(self, hit: Hit) -> Hit:
        """An embedding half reads a slide, and is drawn to any that is on a related topic."""
        with self._store.reading() as db:
            if hit.source == "picture" and is_on_written_slide(db, hit.video, hit.time_s):
                return replace(hit, score=hit.score * _ON_SLIDE)
        return hit

    def locate(self, texts: Sequence[str], video: int, sources: Collection[str]) -> list[Event]:
        """Where each text first matches, in the pictures unless another source is surer."""
        events, others = [], [name for name in sources if name != "picture"]
        for text, (hit, found) in zip(texts, self._pictures.first(texts, video), strict=True):
            rivals = self._matches(text, Scope([video]), _LEAST_CANDIDATES, others)
            if rivals and rivals[0].score >= max(GOOD, hit.score):
                hit, found = rivals[0], True  # of equal scores, the earliest comes first
            hit = replace(hit, score=round(hit.score, 6))
            events.append(
                Event(text, hit.start_s if found else None, hit.score, hit if found else None)
            )
        return events
