"""Search by meaning: how near a query's embedding is to those of what is said and written."""

import math
import re

import numpy as np

from longwatch.library import meanings
from longwatch.library.results import Hit, Scope
from longwatch.library.search.words import ALL_WORDS
from longwatch.library.storage.meanings import Passage, lacking, stored_passages, vectors_in
from longwatch.library.storage.store import Store
from longwatch.library.storage.words import terms

# `make talks` finds these on the development talks.
_GOOD_COSINE = {"speech": 0.38, "text": 0.42}  # a title is near to all that is on its topic
_SOFTNESS = 0.1
_FITTED_PASSAGES = 100
_LUCK = 0.015  # the best cosine by chance rises so much each time the passages multiply by e
_WRONG_NUMBER = 0.2
_MOST_UNSTORED = 3000  # passages that are embedded for a search, which takes about 20 s
_QUOTED = re.compile(r"\s*[\"“„«「].*[\"”“»」]\s*", re.S)


class Meanings:
    def __init__(self, store: Store) -> None:
        self._store = store

    def hits(
        self, query: str, source: str, scope: Scope, count: int, warnings: list[str]
    ) -> list[Hit]:
        """None scores as high as a line with all the words. Quotes ask for words alone."""
        if _QUOTED.fullmatch(query):
            return []
        unstored = self._unstored(source, scope, warnings)
        with self._store.reading() as db:
            if not unstored and next(vectors_in(db, source, scope), None) is None:
                return []
        (wanted,) = meanings.embedded((query,))  # outside a transaction: it may load the model
        cosines = {
            video: meanings.cosines(meanings.embedded(tuple(p.text for p in own)), wanted)
            for video, own in unstored.items()
        }
        hits: list[Hit] = []
        with self._store.reading() as db:
            for video, vectors in vectors_in(db, source, scope):
                rows = vectors.reshape(-1, len(wanted)).astype(np.float32)
                cosines[video] = meanings.cosines(rows, wanted)
            total = max(sum(map(len, cosines.values())), _FITTED_PASSAGES)
            good = _GOOD_COSINE[source] + _LUCK * math.log(total / _FITTED_PASSAGES)
            best = sorted(cosines, key=lambda video: -cosines[video].max(initial=-1))[:count]
            for record in self._store.records(best):
                passages = unstored.get(record.id) or stored_passages(db, record.id, source)
                inside = [n for n, each in enumerate(passages) if _is_within(each, scope)]
                for index in sorted(inside, key=lambda n: -cosines[record.id][n])[:count]:
                    time_s, start_s, end_s, text = passages[index]
                    margin = float(cosines[record.id][index]) - good - _penalty(query, text)
                    place = (record.video, time_s, start_s, end_s)
                    hits.append(Hit(*place, _score(margin), source, text))
        return sorted(hits, key=lambda hit: -hit.score)[:count]

    def _unstored(self, source: str, scope: Scope, warnings: list[str]) -> dict[int, list[Passage]]:
        """The passages of videos whose meanings are not all stored, unless there are too many."""
        found: dict[int, list[Passage]] = {}
        with self._store.reading() as db:
            for video in lacking(db, source):
                if scope.videos is None or video in scope.videos:
                    found[video] = meanings.passages_of(self._store, video, source)
                    if sum(map(len, found.values())) > _MOST_UNSTORED:
                        warnings.append(
                            "Some videos were searched by word alone. To search them by meaning, "
                            "run `longwatch index` on this library once. It reads no video again."
                        )
                        return {}
        return {video: passages for video, passages in found.items() if passages}


def _is_within(passage: Passage, scope: Scope) -> bool:
    return passage.end_s > scope.interval.start_s and passage.start_s < scope.interval.end_s


def _penalty(query: str, text: str) -> float:
    """To the encoder, room 12 is much like room 21. A number may be spelt out, but not differ."""
    wanted, there = ({t for t in terms(each) if t.isdecimal()} for each in (query, text))
    return _WRONG_NUMBER if wanted and there and not wanted & there else 0.0


def _score(margin: float) -> float:
    """`GOOD` at a margin of 0, and always below `ALL_WORDS`."""
    top = ALL_WORDS - 0.05
    return top / (1 + (2 * top - 1) * math.exp(-margin / _SOFTNESS))
