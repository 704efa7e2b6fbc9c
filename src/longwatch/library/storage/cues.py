"""Finding lines of speech in the full-text index."""

import json
import sqlite3

from longwatch.library.results import Scope
from longwatch.speech import Cue


def cue_count(db: sqlite3.Connection) -> int:
    """An upper bound, which is quicker to get than the count."""
    return db.execute("SELECT max(id) FROM cues").fetchone()[0] or 0


def cues_with(db: sqlite3.Connection, phrase: str, scope: Scope) -> list[int]:
    """The ids of the lines that hold a phrase from `words.py`."""
    videos = None if scope.videos is None else json.dumps(scope.videos)
    rows = db.execute(
        "SELECT id FROM words CROSS JOIN cues ON id = words.rowid "
        "WHERE words MATCH :phrase AND end_s > :start_s AND start_s < :end_s "
        "AND (:videos IS NULL OR video IN (SELECT value FROM json_each(:videos)))",
        {"phrase": f'"{phrase}"', "videos": videos, **scope.interval._asdict()},
    )
    return [id for (id,) in rows]


def cues_between(db: sqlite3.Connection, first: int, last: int) -> list[tuple[int, Cue]]:
    """The lines with these ids, each with its video's id."""
    query = "SELECT video, start_s, end_s, text FROM cues WHERE id BETWEEN ? AND ?"
    return [(video, Cue(*cue)) for video, *cue in db.execute(query, [first, last])]
