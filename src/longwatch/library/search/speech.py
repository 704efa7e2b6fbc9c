"""Search by what is said: how many of a query's words a line or two of speech holds."""

import functools
import math
from collections import defaultdict

from PIL import Image

from longwatch.library.results import Hit, Scope
from longwatch.library.storage.cues import cue_count, cues_between, cues_with
from longwatch.library.storage.store import Store
from longwatch.library.storage.words import phrase, terms

_MAX_TERMS = 64
_ALL_WORDS, _WORD_FOR_WORD = 0.9, 0.98
_PAUSE_S = 3.0  # a sentence may run on into a line that starts within this long
_SPLIT = 0.95  # words that are spread over two lines count this much


class SpeechSource:
    def __init__(self, store: Store) -> None:
        self._store = store

    def hits(self, query: str | Image.Image, scope: Scope, count: int) -> list[Hit]:
        hits: list[Hit] = []
        with self._store.reading() as db:
            for score, first, last in self._ranked(query, scope) if isinstance(query, str) else ():
                lines = cues_between(db, first, last)
                (video, one), (other_video, other) = lines[0], lines[-1]
                if video == other_video and one.start_s <= other.start_s <= one.end_s + _PAUSE_S:
                    path, text = self._store.path_of(video), " ".join(cue.text for _, cue in lines)
                    hits.append(
                        Hit(path, one.start_s, one.start_s, other.end_s, score, "speech", text)
                    )
                if len(hits) >= count:
                    break
        return hits

    def _ranked(self, query: str, scope: Scope) -> list[tuple[float, int, int]]:
        """The score, first id and last id of each line or pair that matches, best first."""
        wanted = (terms(query) or terms(query, common=True))[:_MAX_TERMS]
        holds: dict[int, int] = defaultdict(int)  # for each line, a bit for each term that it has
        weights = []
        with self._store.reading() as db:
            if not (wanted and (total := cue_count(db))):
                return []
            for bit, term in enumerate(wanted):
                lines = cues_with(db, term, scope)
                weights.append(math.log(1 + total / (1 + len(lines))) + 1)  # a rare word says more
                for line in lines:
                    holds[line] |= 1 << bit
            exact = set(cues_with(db, phrase(query), scope))

        @functools.cache
        def score(bits: int) -> float:
            share = sum(w for bit, w in enumerate(weights) if bits >> bit & 1) / sum(weights)
            return _ALL_WORDS * share**2

        ranked = []
        for line, bits in holds.items():
            ranked.append((_WORD_FOR_WORD if line in exact else score(bits), line, line))
            following = holds.get(line + 1, 0)
            if bits | following not in (bits, following):
                ranked.append((_SPLIT * score(bits | following), line, line + 1))
        return sorted(ranked, key=lambda each: (-each[0], each[1]))
