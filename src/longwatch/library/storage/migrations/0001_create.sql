-- Format version 1. Times are seconds, as a player shows them. Vectors are little-endian.

-- One row: see embedding.py. Its vectors are float32.
CREATE TABLE space (
    model TEXT NOT NULL,
    scale REAL NOT NULL,
    probe BLOB NOT NULL,
    everyday BLOB NOT NULL -- the background prompts
);

-- Ids are never used again, so a reader can tell what it has loaded already.
CREATE TABLE videos (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path BLOB NOT NULL UNIQUE, -- absolute, as the file system's bytes
    stamp TEXT NOT NULL, -- see records.stamp_of
    digest TEXT NOT NULL, -- SHA-256
    duration_s REAL NOT NULL,
    seeing TEXT NOT NULL, -- PictureSettings, in JSON like the next three
    hearing TEXT NOT NULL, -- SpeechSettings
    warnings TEXT NOT NULL,
    speech_warnings TEXT NOT NULL
);

-- A video's frames have rising ids and times. Their vectors are float16, of length 1.
CREATE TABLE frames (
    id INTEGER PRIMARY KEY,
    video INTEGER NOT NULL REFERENCES videos ON DELETE CASCADE,
    time_s REAL NOT NULL,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    reason TEXT NOT NULL,
    x0 REAL, y0 REAL, x1 REAL, y1 REAL,
    baseline REAL NOT NULL,
    crop_baseline REAL,
    vector BLOB NOT NULL,
    crop BLOB
);
CREATE INDEX frames_by_video ON frames (video, time_s);

-- Apart from the frames, so that loading the vectors does not read them.
CREATE TABLE thumbnails (
    frame INTEGER PRIMARY KEY REFERENCES frames ON DELETE CASCADE,
    jpeg BLOB NOT NULL
);

-- Lines that follow each other in one stream have consecutive ids.
CREATE TABLE cues (
    id INTEGER PRIMARY KEY,
    video INTEGER NOT NULL REFERENCES videos ON DELETE CASCADE,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX cues_by_video ON cues (video, start_s);

-- Each cue's text as `words.spaced` gives it, under the cue's id.
CREATE VIRTUAL TABLE words USING fts5 (text, tokenize = 'porter unicode61 remove_diacritics 2');
CREATE TRIGGER forget_words AFTER DELETE ON cues BEGIN
    DELETE FROM words WHERE rowid = old.id;
END;
