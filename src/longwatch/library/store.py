"""Videos into a library's tables, and out again."""

import json
import os
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from longwatch.library.database import Database
from longwatch.library.moments import Moment
from longwatch.library.reading import Hearing, Reading, Seeing
from longwatch.library.results import Entry
from longwatch.library.space import Space
from longwatch.library.words import spaced
from longwatch.sampling import KeyFrame
from longwatch.speech import Cue


@dataclass(frozen=True)
class Record:
    """A stored video: which file it was, and how it was read."""

    id: int
    video: Path
    stamp: str
    digest: str
    duration_s: float
    seeing: Seeing
    hearing: Hearing
    warnings: list[str]


class Store(Database):
    def space(self) -> Space | None:
        """None while there is no video, since any model will do for the first."""
        with self.reading() as db:
            row = db.execute("SELECT * FROM space WHERE EXISTS (SELECT 1 FROM videos)").fetchone()
        if row is None:
            return None
        probe = np.frombuffer(row[2], "<f4").reshape(2, -1)
        return Space(row[0], row[1], probe, np.frombuffer(row[3], "<f4").reshape(-1, len(probe[0])))

    def records(
        self, ids: Iterable[int] | None = None, paths: Iterable[Path] | None = None
    ) -> list[Record]:
        """Those with these `ids`, or these `paths`; or all of them."""
        keys = ids if paths is None else map(os.fsencode, paths)
        query = f"SELECT * FROM videos WHERE {'id' if paths is None else 'path'} = ?"
        with self.reading() as db:
            if keys is None:
                rows = db.execute("SELECT * FROM videos ORDER BY path").fetchall()
            else:
                rows = [row for key in dict.fromkeys(keys) for row in db.execute(query, [key])]
        return [
            Record(
                id,
                Path(os.fsdecode(path)),
                stamp,
                digest,
                duration_s,
                Seeing(**json.loads(seeing)),
                Hearing(**json.loads(hearing)),
                [warning for listed in warnings for warning in json.loads(listed)],
            )
            for id, path, stamp, digest, duration_s, seeing, hearing, *warnings in rows
        ]

    def entries(self) -> list[Entry]:
        with self.reading() as db:
            frames = dict(db.execute("SELECT video, count(*) FROM frames GROUP BY video"))
            lines = dict(db.execute("SELECT video, count(*) FROM cues GROUP BY video"))
            return [
                Entry(r.video, r.duration_s, frames.get(r.id, 0), lines.get(r.id, 0), r.warnings)
                for r in self.records()
            ]

    def key_frames(self, video: int) -> list[KeyFrame]:
        with self.reading() as db:
            query = "SELECT time_s, end_s, reason, x0, y0, x1, y1 FROM frames WHERE video = ?"
            rows = db.execute(f"{query} ORDER BY time_s", [video]).fetchall()
        return [
            KeyFrame(time_s, round(end_s - time_s, 6), reason, None if None in box else tuple(box))
            for time_s, end_s, reason, *box in rows
        ]

    def thumbnail(self, video: int, time_s: float) -> bytes:
        """Of the key frame that stands at `time_s`, or else the first."""
        with self.reading() as db:
            return db.execute(
                "SELECT jpeg FROM thumbnails WHERE frame = (SELECT id FROM frames WHERE video = ? "
                "ORDER BY iif(start_s <= ?, -time_s, 1 + time_s) LIMIT 1)",
                [video, time_s],
            ).fetchone()[0]

    def cues(self, video: int) -> list[Cue]:
        with self.reading() as db:
            query = "SELECT start_s, end_s, text FROM cues WHERE video = ? ORDER BY start_s, id"
            return [Cue(*row) for row in db.execute(query, [video])]

    def put(self, reading: Reading, space: Space | None) -> None:
        """Store one video whole, in place of whatever was there under its path."""
        job, seen, path = reading.job, reading.seen, os.fsencode(reading.job.video)
        with self.writing() as db:
            if seen is not None:
                assert space is not None
                space = self._bind(db, space)
                db.execute("DELETE FROM videos WHERE path = ?", [path])
                seeing, warnings = json.dumps(asdict(job.seeing)), json.dumps(seen.warnings)
                video = db.execute(
                    "INSERT INTO videos VALUES (NULL, ?, ?, ?, ?, ?, '{}', ?, '[]')",
                    [path, seen.stamp, seen.digest, seen.duration_s, seeing, warnings],
                ).lastrowid
                _put_moments(db, video, seen.moments, space)
            for (video,) in db.execute("SELECT id FROM videos WHERE path = ?", [path]).fetchall():
                db.execute(
                    "UPDATE videos SET hearing = ?, speech_warnings = ? WHERE id = ?",
                    [json.dumps(asdict(job.hearing)), json.dumps(reading.speech_warnings), video],
                )
                self.put_speech(video, reading.cues)

    def put_speech(self, video: int, cues: Sequence[Cue]) -> None:
        with self.writing() as db:
            db.execute("DELETE FROM cues WHERE video = ?", [video])
            for cue in cues:
                values = [video, cue.start_s, cue.end_s, cue.text]
                row = db.execute("INSERT INTO cues VALUES (NULL, ?, ?, ?, ?)", values).lastrowid
                db.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", [row, spaced(cue.text)])

    def relocate(self, records: Sequence[Record]) -> None:
        """Give videos new paths and stamps. Any other video that had such a path goes."""
        with self.writing() as db:
            still_there = {each.id for each in self.records(each.id for each in records)}
            records = [each for each in records if each.id in still_there]
            # Out of each other's way first: files may have swapped names.
            db.executemany("UPDATE videos SET path = id WHERE id = ?", [[r.id] for r in records])
            for record in records:
                path = os.fsencode(record.video)
                db.execute("DELETE FROM videos WHERE path = ?", [path])
                db.execute(
                    "UPDATE videos SET path = ?, stamp = ? WHERE id = ?",
                    [path, record.stamp, record.id],
                )

    def remove(self, records: Sequence[Record]) -> None:
        with self.writing() as db:
            db.executemany("DELETE FROM videos WHERE id = ?", [[each.id] for each in records])

    def _bind(self, db: sqlite3.Connection, space: Space) -> Space:
        """The library's own space, checked inside the write, as two may be indexing at once."""
        if (own := self.space()) is not None:
            own.check(space.model, space.probe)
            return own
        db.execute("DELETE FROM space")
        vectors = (each.astype("<f4").tobytes() for each in (space.probe, space.everyday))
        db.execute("INSERT INTO space VALUES (?, ?, ?, ?)", [space.model, space.scale, *vectors])
        return space


def _put_moments(
    db: sqlite3.Connection, video: int | None, moments: Sequence[Moment], space: Space
) -> None:
    def packed(vector: np.ndarray | None) -> tuple[float | None, bytes | None]:
        if vector is None:
            return None, None
        return float(space.baseline(vector)), vector.astype("<f2").tobytes()

    for moment in moments:
        (baseline, vector), (crop_baseline, crop) = packed(moment.vector), packed(moment.crop)
        when = [video, moment.time_s, moment.start_s, moment.end_s, moment.reason]
        frame = db.execute(
            "INSERT INTO frames VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [*when, *(moment.box or [None] * 4), baseline, crop_baseline, vector, crop],
        ).lastrowid
        db.execute("INSERT INTO thumbnails VALUES (?, ?)", [frame, moment.thumbnail])
