import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from longwatch import Library, LibraryError, track
from longwatch.library.storage import migrations

ADD = "-- A comment; with a semicolon.\nALTER TABLE videos ADD note TEXT DEFAULT 'a;\nb';\n"


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copy(Path(__file__).with_name("format-1.db"), tmp_path))


@pytest.fixture
def add_steps(tmp_path, monkeypatch):
    def add(*scripts):
        files = [tmp_path / f"{number}.sql" for number in range(len(scripts))]
        for file, script in zip(files, scripts, strict=True):
            file.write_text(script)
        monkeypatch.setattr(migrations, "STEPS", [*migrations.STEPS, *files])
        monkeypatch.setattr(migrations, "VERSION", len(migrations.STEPS))

    return add


def query(path, text):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(text).fetchall()


def test_steps_are_numbered_from_one():
    assert [int(step.name[:4]) for step in migrations.STEPS] == [*range(1, migrations.VERSION + 1)]


def test_a_migrated_library_has_the_schema_of_a_new_one(old, tmp_path):
    Library(old).videos(), Library(tmp_path / "new.db").index([])
    columns = "SELECT m.name, c.* FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) c"
    assert set(query(old, columns)) == set(query(tmp_path / "new.db", columns))


def test_missing_steps_run_once_and_in_order(old, add_steps):
    add_steps(ADD, "UPDATE videos SET note = note || 'c'")
    assert Library(old).videos() == Library(old).videos() != []
    assert query(old, "SELECT note FROM videos") == [("a;\nbc",)]
    assert query(old, "PRAGMA user_version") == [(migrations.VERSION,)]


def test_a_step_can_rebuild_a_table_that_others_refer_to(old, add_steps):
    copy = "CREATE TABLE new AS SELECT * FROM videos;\nDROP TABLE videos;\n"
    add_steps(f"{copy}ALTER TABLE new RENAME TO videos;")
    assert [(entry.frames, entry.lines) for entry in Library(old).videos()] == [(5, 2)]


def test_a_step_that_fails_leaves_the_old_file_whole(old, add_steps):
    before = old.read_bytes()
    add_steps(ADD, "DELETE FROM frames;\nSELECT * FROM nothing_here;")
    with pytest.raises(LibraryError, match="nothing_here"):
        Library(old).videos()
    assert old.read_bytes() == before


def test_an_old_library_on_read_only_media_is_read_and_left_alone(old, add_steps, monkeypatch):
    connect, before = sqlite3.connect, old.read_bytes()

    def read_only(name, *arguments, **keywords):
        return connect(f"file:{name}?mode=ro" if name else "", *arguments, uri=True, **keywords)

    monkeypatch.setattr(sqlite3, "connect", read_only)
    add_steps(ADD)
    library = Library(old)
    assert [cue.start_s for cue in library.speech("door.mp4")] == [1, 20]
    with pytest.raises(LibraryError, match="permissions"):
        library.remove("door.mp4")
    assert old.read_bytes() == before


@pytest.mark.parametrize("version", range(1, migrations.VERSION + 1))
def test_every_format_opens_with_its_frames_and_speech(version, tmp_path):
    path = Path(shutil.copy(Path(__file__).with_name(f"format-{version}.db"), tmp_path))
    assert query(path, "PRAGMA user_version") == [(version,)]
    stored = query(path, "SELECT (SELECT count(*) FROM frames), (SELECT count(*) FROM cues)")
    entries = Library(path).videos()
    assert [(sum(e.frames for e in entries), sum(e.lines for e in entries))] == stored


def test_a_library_of_format_4_keeps_its_screens(tmp_path):
    library = Library(shutil.copy(Path(__file__).with_name("format-4.db"), tmp_path))
    assert library.search("lignin", source="text").hits[0].text == "Lignin waterproofs"
    assert library.search("overdue", source="speech").hits[0].text == "Do not be tardy."


def test_an_old_library_gains_clock_times_without_its_files(old):
    with closing(sqlite3.connect(old)) as db, db:
        db.execute("UPDATE videos SET path = ?", [b"/gone/porch/2024-03-05_22-10-00.mp4"])
    (entry,) = Library(old).videos()
    assert (entry.camera, f"{entry.start:%F %T}") == ("porch", "2024-03-05 22:10:00")


def test_a_library_of_format_5_keeps_its_changes_and_still_things(tmp_path):
    library = Library(shutil.copy(Path(__file__).with_name("format-5.db"), tmp_path))
    result = track(library, still=True)
    assert [each.type for each in result.changes] == ["left"] and result.warnings == []
    assert [each.still for each in result.tracks] == [True, False, True]
    assert library.videos()[0].tracks == 1


def test_a_library_of_format_6_keeps_its_zones_alerts_and_views(tmp_path):
    library = Library(shutil.copy(Path(__file__).with_name("format-6.db"), tmp_path))
    (visit,) = track(library, zone="door").tracks
    assert [len(each) for each in library.views([visit])] == [3]
    assert [each.rule for each in library.alerts()] == ["someone at the door"]
