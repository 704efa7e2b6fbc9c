"""Searching for a taught event by its name."""

from PIL import Image

from longwatch.events.names import named_by
from longwatch.library.results import Hit, Scope, hit_of
from longwatch.library.storage.events import events_of, taught_in
from longwatch.library.storage.store import Store


class EventSource:
    def __init__(self, store: Store) -> None:
        self._store = store

    def name_in(self, query: str | Image.Image) -> str | None:
        with self._store.reading() as db:
            names = taught_in(db) if isinstance(query, str) else ()
        return named_by(str(query), names) if names else None

    def hits(self, query: str | Image.Image, scope: Scope, count: int) -> list[Hit]:
        if (name := self.name_in(query)) is None:
            return []
        with self._store.reading() as db:
            hits = [
                hit_of(r.video, e)
                for r in self._store.records(scope.videos)
                for e in events_of(db, r.id)
                if e.name == name
                and e.end_s > scope.interval.start_s
                and e.start_s < scope.interval.end_s
            ]
        return sorted(hits, key=lambda hit: -hit.score)[:count]

    def unsearched(self, name: str, scope: Scope) -> int:
        """How many of the videos were indexed without a classifier that knows the name."""
        records = self._store.records(scope.videos)
        return sum(name not in record.pictures.finds for record in records)
