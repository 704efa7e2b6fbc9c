-- Format version 6 adds zones, alerts and more views of each track, and has other sentence encoders.

CREATE TABLE zones (
    camera TEXT NOT NULL COLLATE NOCASE,
    name TEXT NOT NULL COLLATE NOCASE,
    points TEXT NOT NULL, -- JSON: [x, y] for each corner, as fractions of the picture
    PRIMARY KEY (camera, name)
);

CREATE TABLE alerts (
    time REAL NOT NULL, -- Unix time
    camera TEXT NOT NULL,
    rule TEXT NOT NULL,
    sure INTEGER NOT NULL
);
CREATE INDEX alerts_by_time ON alerts (time);

-- float16: a row from `likeness.described` for each good view. Earlier tracks have none.
ALTER TABLE tracks ADD views BLOB;

-- `index` works these out again from `cues` and `screens`. Until then, a search does.
DELETE FROM meanings;
