-- Format version 2 adds tracks. A video from version 1 has none until it is indexed again.

-- JSON: where following made no sense. It is NULL if the video was indexed without tracks.
ALTER TABLE videos ADD track_warnings TEXT;

-- Ids are never used again, so a reader can tell whether what it has loaded is up to date.
CREATE TABLE tracks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    video INTEGER NOT NULL REFERENCES videos ON DELETE CASCADE,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    baseline REAL NOT NULL,
    vector BLOB NOT NULL, -- of the crop of its best view: float16, of length 1
    track TEXT NOT NULL -- JSON: see tracking/packing.py
);
CREATE INDEX tracks_by_video ON tracks (video, start_s);

CREATE TABLE track_thumbnails (
    track INTEGER PRIMARY KEY REFERENCES tracks ON DELETE CASCADE,
    jpeg BLOB NOT NULL
);
