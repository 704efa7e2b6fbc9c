"""The events that spotters have found, in their table."""

import json
import sqlite3
from collections.abc import Sequence

from longwatch.events.spotter import Spotted


def put_events(db: sqlite3.Connection, video: int, events: Sequence[Spotted]) -> None:
    db.execute("DELETE FROM events WHERE video = ?", [video])
    rows = [
        (e.name, e.start_s, e.end_s, e.time_s, e.probability, json.dumps(e.box)) for e in events
    ]
    db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", [(video, *x) for x in rows])


def events_of(db: sqlite3.Connection, video: int) -> list[Spotted]:
    rows = db.execute("SELECT * FROM events WHERE video = ? ORDER BY start_s", [video])
    boxed = ((row[1:-1], json.loads(row[-1])) for row in rows)
    return [Spotted(*values, box=box and tuple(box)) for values, box in boxed]  # type: ignore[misc]


def taught_in(db: sqlite3.Connection) -> set[str]:
    """The names that any video was searched for."""
    lists = db.execute("SELECT DISTINCT json_extract(pictures, '$.classifiers') FROM videos")
    return {
        name for (text,) in lists for each in json.loads(text or "[]") for name in each["finds"]
    }
