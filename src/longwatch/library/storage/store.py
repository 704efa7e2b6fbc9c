"""Videos into a library's tables, and out again."""

import fnmatch
import functools
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from longwatch.common.files import AnyPath, absolute
from longwatch.common.times import Interval
from longwatch.errors import OptionError
from longwatch.library.embedding import EmbeddingSpace
from longwatch.library.results import Entry
from longwatch.library.storage import recordings
from longwatch.library.storage.cues import purge_deleted_words
from longwatch.library.storage.database import Database
from longwatch.library.storage.records import TRACKER, VideoRecord, stamp_of
from longwatch.library.storage.tracks import tracks_of
from longwatch.library.storage.words import spaced
from longwatch.sampling import KeyFrame
from longwatch.scanning import Scan
from longwatch.text.speech import Cue
from longwatch.tracking import packing
from longwatch.tracking.labels import EmbeddedTrack
from longwatch.video.recordings.clock import zone_named

_COLUMNS = (
    "id, path, stamp, digest, duration_s, pictures, speech, warnings, speech_warnings, "
    "track_warnings, clock, lacks, recording"
)


class Store(Database):
    """With `shown`, it acts as if it held only the videos at those paths."""

    shown: frozenset[Path] | None = None
    _cameras: tuple[object, list[VideoRecord]] = (None, [])  # of what was shown last

    def space(self) -> EmbeddingSpace | None:
        """None while there is no video, since any model will do for the first."""
        with self.reading() as db:
            row = db.execute("SELECT * FROM space WHERE EXISTS (SELECT 1 FROM videos)").fetchone()
        if row is None:
            return None
        probe = np.frombuffer(row[2], "<f4").reshape(2, -1)
        prompts = np.frombuffer(row[3], "<f4").reshape(-1, probe.shape[1])
        return EmbeddingSpace(row[0], row[1], probe, prompts)

    def records(self, keys: Iterable[int | Path] | None = None) -> list[VideoRecord]:
        """The videos with these ids or paths, or all of them."""
        with self.reading() as db:
            if keys is None and self.shown is not None:
                keys = sorted(self.shown, key=os.fsencode)
            if keys is None:
                return [
                    *map(VideoRecord.of, db.execute(f"SELECT {_COLUMNS} FROM videos ORDER BY path"))
                ]
            values = dict.fromkeys(os.fsencode(k) if isinstance(k, Path) else k for k in keys)
            query = f"SELECT {_COLUMNS} FROM videos WHERE id = :key OR path = :key"
            return self._records(row for key in values for row in db.execute(query, {"key": key}))

    def with_content(self, digests: Iterable[str]) -> list[VideoRecord]:
        with self.reading() as db:
            query = (
                f"SELECT {_COLUMNS} FROM videos WHERE digest IN (SELECT value FROM json_each(?))"
            )
            return self._records(db.execute(query, [json.dumps([*digests])]))

    def during(self, period: Interval) -> list[VideoRecord]:
        """The videos that may overlap a period of Unix time. It reads no others."""
        with self.reading() as db:
            longest = "(SELECT max(duration_s) FROM videos)"
            query = f"SELECT {_COLUMNS} FROM videos WHERE ended BETWEEN ? AND ? + {longest}"
            return self._records(db.execute(f"{query} ORDER BY ended", period))

    def one_of_each_camera(self) -> list[VideoRecord]:
        """Of those that have clock times. It steps through the index from camera to camera."""
        if self.shown is not None:
            if self._cameras[0] is not self.shown:
                timed = (each for each in self.records() if each.recording.start)
                by_camera = {(r.recording.camera, r.recording.folder): r for r in timed}
                self._cameras = self.shown, [*by_camera.values()]
            return self._cameras[1]
        found, camera = list[VideoRecord](), ""
        with self.reading() as db:
            query = (
                f"SELECT camera, {_COLUMNS} FROM videos WHERE camera > ? AND ended IS NOT NULL "
                "ORDER BY camera LIMIT 1"
            )
            while row := db.execute(query, [camera]).fetchone():
                camera, found = row[0], [*found, VideoRecord.of(row[1:])]
        return found

    def zone(self) -> ZoneInfo:
        """That of the latest recording, or else this computer's."""
        with self.reading() as db:
            query = (
                "SELECT json_extract(recording, '$.zone') FROM videos ORDER BY ended DESC LIMIT 1"
            )
            return zone_named((db.execute(query).fetchone() or [None])[0])

    def count_untimed(self) -> int:
        if self.shown is not None:
            return sum(not each.recording.start for each in self.records())
        with self.reading() as db:
            return db.execute("SELECT count(*) FROM videos WHERE ended IS NULL").fetchone()[0]

    def count_of_camera(self, record: VideoRecord) -> int:
        with self.reading() as db:
            own = "(SELECT camera FROM videos WHERE id = ?)"
            query = f"SELECT count(*) FROM videos WHERE camera = {own}"
            return db.execute(query, [record.id]).fetchone()[0]

    def stamps(self) -> dict[bytes, tuple[str, str]]:
        """For each path, its stamp and all its settings as one text."""
        with self.reading() as db:
            rows = db.execute(
                "SELECT path, stamp, pictures || speech || clock || lacks FROM videos"
            )
            return {path: (stamp, settings) for path, stamp, settings in rows}

    def path_of(self, video: int) -> Path:
        with self.reading() as db:
            (path,) = db.execute("SELECT path FROM videos WHERE id = ?", [video]).fetchone()
        return Path(os.fsdecode(path))

    def named(self, names: Sequence[AnyPath]) -> list[VideoRecord]:
        """The videos that each name means: a path, a folder, a file's name or a pattern."""
        chosen: dict[int, VideoRecord] = {}
        every = functools.cache(self.records)
        for name in (os.fspath(each) for each in names):
            path, pattern = absolute(name), name.casefold()
            inside = str(path).rstrip(os.sep) + os.sep
            found = (
                self.records([path])
                or [r for r in every() if name and str(r.video).startswith(inside)]
                or [r for r in every() if pattern == r.video.name.casefold()]
                or [r for r in every() if fnmatch.fnmatchcase(r.video.name.casefold(), pattern)]
            )
            if not found:
                raise OptionError(
                    f"No video in the library matches {name!r}. `longwatch list` shows them."
                )
            chosen |= {record.id: record for record in found}
        return list(chosen.values())

    def entry(self, record: VideoRecord) -> Entry:
        """The record as users see it. Its file is looked up, but not read."""
        tables = ("frames", "cues", "(SELECT video FROM tracks WHERE NOT still)", "screens")
        counts = ", ".join(f"(SELECT count(*) FROM {each} WHERE video = :id)" for each in tables)
        with self.reading() as db:
            frames, lines, tracks, screens = db.execute(
                f"SELECT {counts}", {"id": record.id}
            ).fetchone()
        try:  # a change of owner or permissions, which is the stamp's last part, does not count
            offline, changed = False, stamp_of(record.video).split()[:2] != record.stamp.split()[:2]
        except OSError:
            offline, changed = True, False
        recording, is_tracked = record.recording, record.track_warnings is not None
        return Entry(
            *(record.video, record.duration_s, frames, lines, record.warnings, offline, changed),
            sampling=record.pictures.sampling,
            tracks=tracks if is_tracked else None,
            track_warnings=record.track_warnings or [],
            camera=recording.camera,
            start=recording.time_at(recording.extent.start_s),
            end=recording.time_at(recording.extent.end_s),
            time_source=recording.source,
            recording=recording,
            digest=record.digest,
            tracks_outdated=is_tracked and record.pictures.tracker < TRACKER,
            screens=screens if record.pictures.text else None,
            taught=record.pictures.finds,
        )

    def key_frames(self, record: VideoRecord) -> list[KeyFrame]:
        with self.reading() as db:
            query = "SELECT time_s, end_s, reason, x0, y0, x1, y1 FROM frames WHERE video = ?"
            rows = db.execute(f"{query} ORDER BY time_s", [record.id]).fetchall()
        frames = []
        for time_s, end_s, reason, *edges in rows:
            span_s, box = round(end_s - time_s, 6), None if None in edges else tuple(edges)
            frames.append(KeyFrame(time_s, span_s, reason, box, video=record.video))
        return frames

    def scan(self, record: VideoRecord) -> Scan:
        """For a video from before scans were kept, one that holds just its key frames."""
        with self.reading() as db:
            row = db.execute("SELECT scan FROM scans WHERE video = ?", [record.id]).fetchone()
            if row is None:
                return Scan.of(self.key_frames(record), record.recording.extent)
            return Scan.unpack(row[0])

    def tracks(self, record: VideoRecord) -> list[EmbeddedTrack]:
        """Until they are labelled and embedded, they are the scan's, and have empty vectors."""
        with self.reading() as db:
            if "tracks" not in record.lacks:
                return tracks_of(db, record.id, record.video)
            found = self.scan(record).tracks or []
        own = (packing.unpack(packing.pack(each), record.video) for each in found)
        return [EmbeddedTrack(each, np.empty(0)) for each in own]

    def thumbnail(self, video: int, time_s: float) -> bytes:
        """The thumbnail of the key frame that stands at `time_s`, or else of the first."""
        with self.reading() as db:
            return db.execute(
                "SELECT jpeg FROM thumbnails WHERE frame = (SELECT id FROM frames WHERE video = ? "
                "ORDER BY iif(start_s <= ?, -time_s, 1 + time_s) LIMIT 1)",
                [video, time_s],
            ).fetchone()[0]

    def cues(self, video: int, *, in_time_order: bool = True) -> list[Cue]:
        """Otherwise they come stream by stream."""
        with self.reading() as db:
            order = "start_s, id" if in_time_order else "id"
            query = f"SELECT start_s, end_s, text FROM cues WHERE video = ? ORDER BY {order}"
            return [Cue(*row) for row in db.execute(query, [video])]

    def put_speech(self, video: int, cues: Sequence[Cue]) -> None:
        with self.writing() as db:
            db.execute("DELETE FROM cues WHERE video = ?", [video])
            db.execute("DELETE FROM meanings WHERE video = ? AND source = 'speech'", [video])
            for cue in cues:
                values = [video, cue.start_s, cue.end_s, cue.text]
                row = db.execute("INSERT INTO cues VALUES (NULL, ?, ?, ?, ?)", values).lastrowid
                db.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", [row, spaced(cue.text)])

    def lend_speech(self, record: VideoRecord, cues: Sequence[Cue]) -> None:
        """Use `cues` until the video's own speech is asked for again."""
        with self.writing() as db:
            query = "UPDATE videos SET lacks = ?, speech_warnings = '[]' WHERE id = ?"
            db.execute(query, [json.dumps(sorted(record.lacks | {"speech"})), record.id])
            if self.cues(record.id, in_time_order=False) != list(cues):
                self.put_speech(record.id, cues)

    def relocate(self, records: Sequence[VideoRecord]) -> None:
        """Give videos new paths, stamps and clock times. Any other with such a path is removed."""
        with self.writing() as db:
            records = [record for record in records if self.records([record.id])]
            # The old paths are given up first, because files may have swapped names.
            db.executemany("UPDATE videos SET path = id WHERE id = ?", [[r.id] for r in records])
            for record in records:
                db.execute("DELETE FROM videos WHERE path = ?", [path := os.fsencode(record.video)])
                query = (
                    "UPDATE videos SET path = ?, stamp = ?, clock = ?, recording = ? WHERE id = ?"
                )
                timing = json.dumps(asdict(record.clock)), recordings.pack(record.recording)
                db.execute(query, [path, record.stamp, *timing, record.id])

    def remove(self, records: Sequence[VideoRecord]) -> None:
        with self.writing() as db:
            db.executemany("DELETE FROM videos WHERE id = ?", [[each.id] for each in records])
            if records:
                purge_deleted_words(db)

    def _records(self, rows: Iterable[tuple[Any, ...]]) -> list[VideoRecord]:
        records = map(VideoRecord.of, rows)
        return [each for each in records if self.shown is None or each.video in self.shown]
