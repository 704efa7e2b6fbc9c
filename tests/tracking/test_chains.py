"""Tracks as chains of detections. The detector here takes every coloured patch for a person."""

import io
import shutil
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import longwatch
from longwatch import Library, OptionError, track
from longwatch.common.times import Interval
from longwatch.tracking.chains.schedule import STEP_S, schedules
from tests.asking.scripted import Agreeable
from tests.library.models import ColourDetector
from tests.support import ROOT, run_cli, write
from tests.tracking.stage import Figure, filmed, pictures
from tests.watching.cameras import encoded

pytestmark = pytest.mark.usefixtures("colours")

RED = Figure("red", (3, -9, 60), (9, 329, 60))
BLUE = Figure("blue", (13, 329, 130), (19, -9, 130))
PARKED = Figure("green", (0, 280, 20), (99, 280, 20), size=(40, 20))
START = datetime(2026, 3, 5, 22)


def summary(tracks):
    return [(round(each.start_s), round(each.end_s), each.direction) for each in tracks]


def test_someone_who_is_there_from_the_first_frame_has_one_track(tmp_path):
    waits = Figure("red", (0, 100, 90), (12, 100, 90), (16, 329, 90))
    assert summary(track(filmed(tmp_path / "a.mp4", 18, waits)).tracks) == [(0, 16, "right")]


def test_what_never_moves_is_listed_only_if_asked_for(tmp_path):
    video = filmed(tmp_path / "a.mp4", 11, PARKED, RED)
    assert summary(track(video).tracks) == [(3, 9, "right")]
    (parked,) = (each for each in track(video, still=True).tracks if each.still)
    assert parked.interval == (0, 11) and parked.path[-1][0] < 11  # there is no frame at 11 s
    with pytest.raises(OptionError, match="--no-labels"):
        track(video, still=True, labels=False)


def test_two_who_cross_keep_their_tracks(tmp_path):
    other = Figure("blue", (3, 329, 64), (9, -9, 64))
    tracks = track(filmed(tmp_path / "a.mp4", 11, RED, other)).tracks
    assert sorted(summary(tracks)) == [(3, 9, "left"), (3, 9, "right")]


def test_what_the_detector_does_not_know_is_still_a_track(tmp_path, monkeypatch):
    monkeypatch.setattr(ColourDetector, "detect", lambda *_: [])
    (only,) = track(filmed(tmp_path / "a.mp4", 11, RED)).tracks
    assert (only.label, summary([only])) == (None, [(3, 9, "right")])


def test_a_quiet_scene_costs_no_looks(tmp_path, monkeypatch):
    detect, looks = ColourDetector.detect, []
    monkeypatch.setattr(ColourDetector, "detect", lambda *both: looks.append(1) or detect(*both))
    assert len(track(filmed(tmp_path / "a.mp4", 60, PARKED, RED)).tracks) == 1
    assert len(looks) <= 6 / STEP_S + 8


@given(st.lists(st.floats(0, 60), max_size=3), st.lists(st.floats(0, 55), max_size=6))
def test_each_shot_and_each_change_gets_a_look(cuts_s, starts_s):
    changes = [Interval(start_s, start_s + 2) for start_s in starts_s]
    planned = list(schedules(Interval(0, 60), sorted(cuts_s), changes))
    for each in planned:
        assert each.looks_s and {*each.looks_s} <= {*each.frames_s}
        assert each.shot.start_s <= each.looks_s[0] <= each.looks_s[-1] <= each.shot.end_s
    looks_s = np.concatenate([each.looks_s for each in planned])
    assert all(abs(looks_s - start_s - 1).min() <= STEP_S for start_s in starts_s)


@pytest.mark.parametrize(("type", "shown_s"), [("left", (8, 99)), ("taken", (0, 8))])
@pytest.mark.parametrize("file_s", [18, 3])
def test_a_thing_that_is_left_or_taken(tmp_path, type, shown_s, file_s):
    def with_parcel(time_s, picture):
        if shown_s[0] <= time_s < shown_s[1]:
            picture[96:112, 154:170] = (240, 150, 200)
        return picture

    def shown():
        for index, picture in enumerate(pictures(18, weather=with_parcel)):
            courier.draw(picture, index / 10)
            yield picture

    courier = Figure("red", (3, -15, 90), (7, 162, 90), (9, 162, 90), (13, 335, 90), size=(30, 70))
    frames = [*shown()]
    for start_s in range(0, 18, file_s):
        name = f"door_{START + timedelta(seconds=start_s):%Y%m%d_%H%M%S}.mp4"
        write(tmp_path / name, frames[10 * start_s :][: 10 * file_s], fps=10)
    result = track(tmp_path)
    ((change,), (by,)) = result.changes, result.tracks
    assert (change.type, change.by) == (type, by.id) and 6 <= change.time.second <= 10
    assert np.multiply(change.box, (320, 180) * 2) == pytest.approx((154, 96, 170, 112), abs=3)


def test_a_visit_that_leaves_nothing_or_changes_the_light_is_no_change(tmp_path):
    def dimmed(time_s, picture):
        return picture if time_s < 6 else (picture * 0.9).astype(np.uint8)

    assert track(filmed(tmp_path / "a.mp4", 14, RED, weather=dimmed)).changes == []


@pytest.mark.parametrize("labels", [True, False])
@pytest.mark.parametrize(
    "files",
    [
        [("door", start_s, 4) for start_s in range(0, 24, 4)],
        [("door", 0, 17), ("door", 13, 11)],
        [("RecM02", 0, 24), ("RecS02", 0, 24)],
    ],
    ids=["short", "overlapping", "two streams"],
)
def test_a_cameras_files_are_one_stream(tmp_path, files, labels):
    shown, folder = [*pictures(24, PARKED, RED, BLUE)], tmp_path / "porch"
    folder.mkdir()
    for name, start_s, length_s in files:
        began = f"{START + timedelta(seconds=start_s):%Y%m%d_%H%M%S}"
        write(folder / f"{name}_{began}.mp4", shown[10 * start_s :][: 10 * length_s], fps=10)
    tracks = track(folder, labels=labels, still=labels).tracks
    moving = [(t.start.second + t.start.microsecond / 1e6, t.end_s - t.start_s) for t in tracks]
    expected = [(0, 24)] * labels + [(3, 6), (13, 6)]
    np.testing.assert_allclose(moving, expected, atol=0.7)


def test_watching_counts_each_visitor_once(tmp_path):
    stream = io.BytesIO(b"".join(encoded([*pictures(24, RED, BLUE, fps=25)])))
    assert [*longwatch.watch(stream, library=(library := Library(tmp_path / "a.db")))]
    assert [each.direction for each in track(library).tracks] == ["right", "left"]
    question = "count | how many [anyone people] came?"
    assert longwatch.ask(library, question, model=Agreeable()).answer.startswith("2 people")


def test_tracks_of_the_older_kind_are_named_and_renewed(tmp_path):
    old = shutil.copy(ROOT / "tests/library/format-2.db", tmp_path)
    assert [entry.tracks_outdated for entry in Library(old).videos()] == [True]
    assert "older kind" in run_cli("list", "--library", old).stdout

    (library := Library(tmp_path / "a.db")).index(video := filmed(tmp_path / "a.mp4", 11, RED))
    with library._store.writing() as db:
        db.execute("UPDATE videos SET pictures = json_remove(pictures, '$.tracker')")
    assert library.videos()[0].tracks_outdated and not library.index(video).skipped
    assert not library.videos()[0].tracks_outdated and len(library.tracks()) == 1


def test_someone_who_runs_in_and_stands_is_not_taken_for_a_fixture(colours, tmp_path):
    runner = Figure("red", (2, -10, 120), (3, 50, 120), (9, 50, 120))
    video = write(tmp_path / "a.mp4", [*pictures(6, runner, fps=25)], fps=25)
    assert [each.label for each in longwatch.track(video).tracks] == ["person"]
