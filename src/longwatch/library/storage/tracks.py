"""Tracks into a library's tables, and out again."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from longwatch.errors import LibraryError
from longwatch.library.embedding import EmbeddingSpace
from longwatch.library.results import Scope
from longwatch.tracking import Track, boxes, packing
from longwatch.tracking.colours import WIDTH
from longwatch.tracking.labels import EmbeddedTrack


@dataclass(frozen=True, eq=False)
class TrackVectors:
    """Every track's embedding, held in memory for searching."""

    state: tuple[int, int]  # the count of tracks, and the highest id
    rows: np.ndarray  # [N, 5]: id, video, start_s, end_s, baseline
    vectors: np.ndarray  # [N, width] float16

    @classmethod
    def load(cls, db: sqlite3.Connection, width: int, known: Self | None) -> Self:
        state = db.execute("SELECT count(*), max(id) FROM tracks").fetchone()
        if known and known.state == state:
            return known
        rows = db.execute(
            "SELECT id, video, start_s, end_s, baseline, vector FROM tracks"
        ).fetchall()
        vectors = np.frombuffer(bytearray().join(row[-1] for row in rows), "<f2").reshape(-1, width)
        return cls(state, np.array([row[:-1] for row in rows]).reshape(-1, 5), vectors)

    def within(self, scope: Scope) -> np.ndarray:
        _, videos, starts_s, ends_s, _ = self.rows.T
        inside = (ends_s > scope.interval.start_s) & (starts_s < scope.interval.end_s)
        return inside if scope.videos is None else inside & np.isin(videos, scope.videos)


def put_track(
    db: sqlite3.Connection, video: int | None, embedded: EmbeddedTrack, space: EmbeddingSpace
) -> None:
    baseline, vector = float(space.baseline(embedded.vector)), embedded.vector.astype("<f2")
    values = [
        video,
        *embedded.track.interval,
        baseline,
        vector.tobytes(),
        packing.pack(embedded.track),
        embedded.track.still,
        None if embedded.views is None else embedded.views.astype("<f2").tobytes(),
    ]
    row = db.execute("INSERT INTO tracks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", values).lastrowid
    db.execute("INSERT INTO track_thumbnails VALUES (?, ?)", [row, embedded.thumbnail])


def tracks_of(db: sqlite3.Connection, video: int, path: Path) -> list[EmbeddedTrack]:
    """Earliest first, and without their thumbnails."""
    rows = db.execute(
        "SELECT track, vector, views FROM tracks WHERE video = ? ORDER BY id", [video]
    )
    return [_embedded(text, best, rest, path) for text, best, rest in rows]


def with_ids(db: sqlite3.Connection) -> dict[int, EmbeddedTrack]:
    """Every track that moved."""
    rows = db.execute("SELECT id, track, vector, views FROM tracks WHERE NOT still ORDER BY id")
    return {id: _embedded(*row) for id, *row in rows}


def _embedded(
    text: str, best: bytes, rest: bytes | None, path: Path | None = None
) -> EmbeddedTrack:
    vector = np.frombuffer(best, "<f2")
    views = np.frombuffer(rest, "<f2").reshape(-1, len(vector) + WIDTH) if rest else None
    return EmbeddedTrack(packing.unpack(text, path), vector, views=views)


def track_by_id(db: sqlite3.Connection, id: int) -> Track:
    return packing.unpack(db.execute("SELECT track FROM tracks WHERE id = ?", [id]).fetchone()[0])


def thumbnail_of(db: sqlite3.Connection, video: int, track: Track) -> bytes | None:
    """A track's `id` is only its place in a list, so it is looked up by its start and its box."""
    query = (
        "SELECT tracks.track, jpeg FROM tracks JOIN track_thumbnails "
        "ON id = track_thumbnails.track WHERE video = ? AND start_s = ?"
    )
    rows = db.execute(query, [video, track.start_s]).fetchall()
    return next((jpeg for text, jpeg in rows if packing.unpack(text).box == track.box), None)


def stored_as(track: Track, stored: Iterable[EmbeddedTrack]) -> EmbeddedTrack:
    """A visit may be cut or joined where files meet, but its best view is in a stored part."""
    then = [each for each in stored if each.track.start_s <= track.best_s <= each.track.end_s]
    fits = [boxes.iou(np.array(e.track.box_at(track.best_s)), np.array(track.box)) for e in then]
    if not any(fits):
        raise LibraryError("The track's video was indexed again just now. Try again.")
    return then[int(np.argmax(fits))]
