"""Search by word: how many of a query's words a line or two of speech, or a screen, holds."""

import math
from collections import defaultdict
from collections.abc import Iterator

from PIL import Image

from longwatch.library.results import Hit, Scope
from longwatch.library.storage.cues import cues_between, row_count, rows_with, texts_of
from longwatch.library.storage.screens import screen_with_id
from longwatch.library.storage.store import Store
from longwatch.library.storage.words import as_spelt, forms, phrase, spaced, terms
from longwatch.text.speech.sentences import PAUSE_S

ALL_WORDS, _IN_ORDER, _AS_SPELT = 0.9, 0.96, 0.98  # the first two go by stems
_MAX_TERMS = 64
_SPLIT = 0.95  # words that are spread over two lines count this much


class SpeechSource:
    def __init__(self, store: Store) -> None:
        self._store = store

    def hits(self, query: str | Image.Image, scope: Scope, count: int) -> list[Hit]:
        if not isinstance(query, str):
            return []
        hits: list[Hit] = []
        with self._store.reading() as db:
            ranked = _with_pairs(_Matches(self._store, "speech", query, scope))
            for score, first, last in sorted(ranked, key=lambda each: (-each[0], each[1])):
                lines = cues_between(db, first, last)
                (video, one), (other_video, other) = lines[0], lines[-1]
                if video == other_video and one.start_s <= other.start_s <= one.end_s + PAUSE_S:
                    path, text = self._store.path_of(video), " ".join(cue.text for _, cue in lines)
                    hits.append(
                        Hit(path, one.start_s, one.start_s, other.end_s, score, "speech", text)
                    )
                if len(hits) >= count:
                    break
        return hits


class TextSource:
    def __init__(self, store: Store) -> None:
        self._store = store

    def hits(self, query: str | Image.Image, scope: Scope, count: int) -> list[Hit]:
        if not isinstance(query, str):
            return []
        hits = []
        with self._store.reading() as db:
            matches = _Matches(self._store, "text", query, scope)
            for row in sorted(matches.holds, key=lambda row: (-matches.score(row), row))[:count]:
                video, screen = screen_with_id(db, row)
                times_s = (screen.time_s, screen.start_s, screen.end_s)
                line = max(screen.text.splitlines(), key=lambda line: _shared(query, line))
                hits.append(
                    Hit(self._store.path_of(video), *times_s, matches.score(row), "text", line)
                )
        return hits


class _Matches:
    """`holds` has, for each row of a source's table, a bit for each form of a term that it has."""

    def __init__(self, store: Store, source: str, query: str, scope: Scope) -> None:
        self.holds: dict[int, int] = defaultdict(int)
        self._weights: list[float] = []
        self._shares: dict[int, float] = {}
        self._query, self._in_order = query, dict[int, str]()
        wanted = (terms(query) or terms(query, common=True))[:_MAX_TERMS]
        with store.reading() as db:
            if not (wanted and (total := row_count(db, source))):
                return
            for term in wanted:
                found = [(rows_with(db, source, each, scope), share) for each, share in forms(term)]
                weight = math.log(1 + total / (1 + len(found[-1][0]))) + 1  # rare says more
                for rows, share in found:
                    for row in rows:
                        self.holds[row] |= 1 << len(self._weights)
                    self._weights.append(share * weight)
            self._in_order = texts_of(db, source, rows_with(db, source, [phrase(query)], scope))

    def score(self, row: int) -> float:
        if row in self._in_order:
            return _AS_SPELT if _has_phrase(self._in_order[row], self._query) else _IN_ORDER
        return self.score_of(self.holds[row])

    def score_of(self, bits: int) -> float:
        if bits not in self._shares:
            held = sum(weight for bit, weight in enumerate(self._weights) if bits >> bit & 1)
            self._shares[bits] = held / sum(self._weights)
        return ALL_WORDS * self._shares[bits] ** 2


def _with_pairs(matches: _Matches) -> Iterator[tuple[float, int, int]]:
    """The score, first id and last id of each line that matches, and each better pair."""
    for line, bits in matches.holds.items():
        yield matches.score(line), line, line
        following = matches.holds.get(line + 1, 0)
        if bits | following not in (bits, following):
            yield _SPLIT * matches.score_of(bits | following), line, line + 1


def _has_phrase(text: str, query: str) -> bool:
    return f" {as_spelt(query)} " in f" {as_spelt(text)} "


def _shared(query: str, line: str) -> list[int]:
    """How well one line of a screen matches. A word's first letters stand in for its stem."""
    own = [*terms(line, common=True), *spaced(line).split()]
    wanted = [forms(term)[-1][0] for term in terms(query)]
    shared = [int(_has_phrase(line, query))]
    for letters in (5, 4, 3):  # fewer letters only break a tie, as between `glue` and `glues`
        stems = {word[:letters] for word in own}
        shared.append(sum(any(form[:letters] in stems for form in each) for each in wanted))
    return shared
