"""Search by what is said: how much of a query's meaning a line or two of speech holds."""

import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterator

from longwatch.library.matches import Match, Scope
from longwatch.library.words import phrase, terms

_MAX_TERMS = 64
_ALL_WORDS, _WORD_FOR_WORD = 0.9, 0.98
_PAUSE_S = 3.0  # a sentence may run on into a line that starts within this long
_SPLIT = 0.95  # words that are spread over two lines count this much


def said_matches(db: sqlite3.Connection, query: str, scope: Scope, count: int) -> list[Match]:
    """The best `count` or so, best first."""
    wanted = (terms(query) or terms(query, common=True))[:_MAX_TERMS]
    (total,) = db.execute("SELECT max(id) FROM cues").fetchone()
    if not (wanted and total):
        return []

    holds: dict[int, int] = defaultdict(int)  # for each line, a bit for each term that it has
    weights = []
    for bit, term in enumerate(wanted):
        lines = _lines_with(db, term, scope)
        weights.append(math.log(1 + total / (1 + len(lines))) + 1)  # a rare word says more
        for line in lines:
            holds[line] |= 1 << bit
    exact = set(_lines_with(db, phrase(query), scope))
    shares: dict[int, float] = {}

    def score(bits: int) -> float:
        if bits not in shares:
            share = sum(w for bit, w in enumerate(weights) if bits >> bit & 1) / sum(weights)
            shares[bits] = _ALL_WORDS * share**2
        return shares[bits]

    def stretches() -> Iterator[tuple[float, int, int]]:
        for line, bits in holds.items():
            yield _WORD_FOR_WORD if line in exact else score(bits), line, line
            following = holds.get(line + 1, 0)
            if bits | following not in (bits, following):
                yield _SPLIT * score(bits | following), line, line + 1

    matches: list[Match] = []
    for value, first, last in sorted(stretches(), key=lambda each: (-each[0], each[1])):
        query = "SELECT video, start_s, end_s, text FROM cues WHERE id BETWEEN ? AND ?"
        rows = db.execute(query, [first, last]).fetchall()
        (video, start_s, until_s, _), (other, from_s, end_s, _) = rows[0], rows[-1]
        if video == other and start_s <= from_s <= until_s + _PAUSE_S:
            text = " ".join(row[3] for row in rows)
            matches.append(Match(video, start_s, start_s, end_s, value, "speech", text))
        if len(matches) >= count:
            break
    return matches


def _lines_with(db: sqlite3.Connection, words: str, scope: Scope) -> list[int]:
    videos = None if scope.videos is None else json.dumps(scope.videos)
    rows = db.execute(
        "SELECT id FROM words CROSS JOIN cues ON id = words.rowid "
        "WHERE words MATCH :phrase AND end_s > :start_s AND start_s < :end_s "
        "AND (:videos IS NULL OR video IN (SELECT value FROM json_each(:videos)))",
        {"phrase": f'"{words}"', "start_s": scope.start_s, "end_s": scope.end_s, "videos": videos},
    )
    return [line for (line,) in rows]
