-- Format version 7 adds the events that classifiers have found. `videos.pictures` names those.

CREATE TABLE events (
    video INTEGER NOT NULL REFERENCES videos ON DELETE CASCADE,
    name TEXT NOT NULL,
    start_s REAL NOT NULL,
    end_s REAL NOT NULL,
    time_s REAL NOT NULL,
    probability REAL NOT NULL,
    box TEXT NOT NULL -- JSON: x0, y0, x1, y1; or null
);
CREATE INDEX events_by_video ON events (video);
