"""Storing the parts of a video that have been read, and getting them out again to copy them."""

import functools
import json
import os
import sqlite3
from dataclasses import asdict, replace

import numpy as np

from longwatch.common.times import Interval
from longwatch.library.embedding import EmbeddingSpace
from longwatch.library.storage import recordings
from longwatch.library.storage.events import put_events
from longwatch.library.storage.records import (
    EmbeddedFrame,
    IndexedVideo,
    Part,
    ScannedFile,
    VideoRecord,
)
from longwatch.library.storage.screens import put_screens
from longwatch.library.storage.store import Store
from longwatch.library.storage.tracks import put_track, thumbnail_of
from longwatch.video.recordings import recording_of

_AFTER_THE_SCAN = ["tracks", "views", "frames", "speech"]  # the settings tell of text and events


def put(store: Store, new: IndexedVideo, space: EmbeddingSpace | None) -> None:
    """All in one transaction. A new scan replaces whatever was stored under the video's path."""
    with store.writing() as db:
        if new.file is not None:
            _put_file(db, new, new.file)
        for record in store.records([new.video]):  # none, if it has just been removed
            _put_parts(store, db, record, new, space)


def pictures_of(store: Store, record: VideoRecord) -> IndexedVideo:
    """The scan, and those of the tracks and frames that the store has."""
    with store.reading() as db:
        tracks = frames = None
        if "tracks" not in record.lacks:
            found = ((t, thumbnail_of(db, record.id, t.track)) for t in store.tracks(record))
            tracks = [replace(track, thumbnail=jpeg or b"") for track, jpeg in found]
        if "frames" not in record.lacks:
            rows = db.execute(
                "SELECT start_s, jpeg, vector, crop FROM frames JOIN thumbnails ON frame = id "
                "WHERE video = ? ORDER BY time_s",
                [record.id],
            )
            frames = [
                EmbeddedFrame(frame, start_s, jpeg, _vector(whole), crop and _vector(crop))
                for frame, (start_s, jpeg, whole, crop) in zip(
                    store.key_frames(record), rows, strict=True
                )
            ]
        file = ScannedFile(record.stamp, record.digest, store.scan(record))
    parts = (record.pictures, record.speech, file, tracks, frames)
    return IndexedVideo(record.video, *parts, track_warnings=record.track_warnings)


def _put_file(db: sqlite3.Connection, new: IndexedVideo, file: ScannedFile) -> None:
    scan, recording = file.scan, file.recording or recording_of(new.video, file.clock)
    values = {
        "path": os.fsencode(new.video),
        "stamp": file.stamp,
        "digest": file.digest,
        "duration_s": scan.duration_s,
        "pictures": json.dumps(asdict(replace(new.pictures, text=False, classifiers=[]))),
        "speech": json.dumps(asdict(new.speech)),
        "warnings": json.dumps(scan.warnings),
        "speech_warnings": "[]",
        "track_warnings": None if scan.tracks is None else json.dumps(scan.track_warnings),
        "clock": json.dumps(asdict(file.clock)),
        "lacks": json.dumps(_AFTER_THE_SCAN),
        "recording": recordings.pack(replace(recording, extent=Interval(scan.start_s, scan.end_s))),
    }
    db.execute("DELETE FROM space WHERE NOT EXISTS (SELECT 1 FROM videos)")  # any model will do
    db.execute("DELETE FROM videos WHERE path = :path", values)
    query = f"INSERT INTO videos ({', '.join(values)}) VALUES (:{', :'.join(values)})"
    db.execute(
        "INSERT INTO scans VALUES (?, ?)", [db.execute(query, values).lastrowid, scan.pack()]
    )


def _put_parts(
    store: Store,
    db: sqlite3.Connection,
    record: VideoRecord,
    new: IndexedVideo,
    space: EmbeddingSpace | None,
) -> None:
    """Tracks and frames that another process has stored meanwhile are kept."""
    lacks, pictures = set(record.lacks), record.pictures
    adopted = functools.cache(lambda: _adopt(store, db, space))
    adds: set[Part] = {"tracks", "views"} if new.has_views else {"tracks"}
    if new.tracks is not None and lacks & adds:
        lacks.add("views")
        lacks -= adds
        db.execute("DELETE FROM tracks WHERE video = ?", [record.id])
        pictures = replace(pictures, detector=new.pictures.detector)
        if new.track_warnings is not None:
            query = "UPDATE videos SET track_warnings = ? WHERE id = ?"
            db.execute(query, [json.dumps(new.track_warnings), record.id])
        for track in new.tracks:
            put_track(db, record.id, track, adopted())
    if new.frames is not None and "frames" in lacks:
        lacks.remove("frames")
        for frame in new.frames:
            _put_frame(db, record.id, frame, adopted())
    if new.cues is not None:
        lacks.discard("speech")
        values = [json.dumps(asdict(new.speech)), json.dumps(new.speech_warnings), record.id]
        db.execute("UPDATE videos SET speech = ?, speech_warnings = ? WHERE id = ?", values)
        store.put_speech(record.id, new.cues)
    if new.screens is not None:
        pictures = replace(pictures, text=True, script=new.pictures.script)
        put_screens(db, record.id, new.screens)
    if new.events is not None:
        pictures = replace(pictures, classifiers=new.pictures.classifiers)
        put_events(db, record.id, new.events)
    (warnings,) = db.execute("SELECT warnings FROM videos WHERE id = ?", [record.id]).fetchone()
    columns = sorted(lacks), asdict(pictures), [*dict.fromkeys(json.loads(warnings) + new.warnings)]
    query = "UPDATE videos SET lacks = ?, pictures = ?, warnings = ? WHERE id = ?"
    db.execute(query, [*map(json.dumps, columns), record.id])


def _adopt(store: Store, db: sqlite3.Connection, space: EmbeddingSpace | None) -> EmbeddingSpace:
    """The library's own space. It is checked inside the write, as two may index at once."""
    assert space is not None
    if (own := store.space()) is not None:
        own.check(space.model, space.probe)
        return own
    vectors = (each.astype("<f4").tobytes() for each in (space.probe, space.background_prompts))
    db.execute("INSERT INTO space VALUES (?, ?, ?, ?)", [space.model, space.scale, *vectors])
    return space


def _put_frame(
    db: sqlite3.Connection, video: int, embedded: EmbeddedFrame, space: EmbeddingSpace
) -> None:
    frame, vectors = embedded.frame, (embedded.vector, embedded.crop)
    baselines = [None if each is None else float(space.baseline(each)) for each in vectors]
    blobs = [None if each is None else each.astype("<f2").tobytes() for each in vectors]
    times_s = [frame.time_s, embedded.start_s, round(frame.time_s + frame.span_s, 6)]
    row = db.execute(
        "INSERT INTO frames VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [video, *times_s, frame.reason, *(frame.box or [None] * 4), *baselines, *blobs],
    ).lastrowid
    db.execute("INSERT INTO thumbnails VALUES (?, ?)", [row, embedded.thumbnail])


def _vector(blob: bytes) -> np.ndarray:
    return np.frombuffer(blob, "<f2")
