"""A door whose three files run through midnight, and a yard that has a gap between its two."""
# ruff: noqa: E501, for a question and its answer on one line

import json
import shutil
import subprocess
import sys
import time

import av
import numpy as np
import pytest

import longwatch
from longwatch import Library, OptionError, Video, as_json
from longwatch.library.ingest.reader import VideoReader
from tests.asking.scripted import ColourModel
from tests.support import ROOT, run_cli, write
from tests.tracking.stage import Figure, filmed, pictures

RED = Figure("red", (17, -10, 90), (24, 330, 90))  # across the first join
BLUE = Figure(
    "blue", (26, 330, 60), (29, 160, 60), (50, 160, 60), (53, -10, 60)
)  # waits out the next
GREEN = Figure("green", (8, -10, 140), (12, 330, 140))
ZONE = {"time_zone": "Europe/Berlin"}
GOP = {"options": {"g": "10", "sc_threshold": "0"}}


@pytest.fixture(scope="module")
def cams(tmp_path_factory):
    folder, door = tmp_path_factory.mktemp("cams"), list(pictures(60, RED, BLUE))
    (folder / "door").mkdir()
    for number, name in enumerate(("20260304_235940", "20260305_000000", "20260305_000020")):
        write(folder / "door" / f"{name}.mp4", door[200 * number :][:200], fps=10, **GOP)
    filmed(folder / "yard" / "20260304_235940.mp4", 15, GREEN, seed=1)
    filmed(folder / "yard" / "20260305_000030.mp4", 10, seed=1)
    return folder


@pytest.fixture(scope="module")
def stored(cams, tmp_path_factory):
    from tests.library.models import ColourDetector, ColourEmbedder

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("longwatch.models.detector.Detector", ColourDetector)
        patch.setattr("longwatch.models.embedder.Embedder", ColourEmbedder)
        patch.setenv("LONGWATCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        Library(path := tmp_path_factory.mktemp("library") / "cams.db").index(cams, **ZONE)
    return path


@pytest.fixture
def library(stored, colours, tmp_path):
    return Library(shutil.copy(stored, tmp_path))


def check_visits(tracks):
    midnight_s = 1772665200
    found = [(t.start.timestamp() - midnight_s, t.end.timestamp() - midnight_s) for t in tracks]
    np.testing.assert_allclose(found, [(-12, -8), (-3, 4), (6, 33)], atol=0.8)
    assert [(t.camera, t.direction, t.exited) for t in tracks] == [
        ("yard", "right", True),
        ("door", "right", True),
        ("door", "left", True),
    ]


@pytest.mark.parametrize("quick", [False, True])
def test_a_visit_across_files_is_one_track(cams, quick):
    check_visits(longwatch.track(cams, labels=False, quick=quick, **ZONE).tracks)


def test_a_library_has_the_same_tracks_and_a_join_is_no_event(library, cams):
    check_visits(tracks := longwatch.track(library).tracks)
    assert as_json(tracks[1])["start"].startswith("2026-03-04T23:59:5")
    assert as_json(tracks[1])["end"].endswith("+01:00")
    openings = [library.key_frames(each.video)[0].reason for each in library.videos()]
    assert openings == ["start", "join", "join", "start", "start"]


def test_periods_and_cameras_choose_tracks_videos_and_hits(library):
    after = {"since": "2026-03-05T00:00:01", "until": "2026-03-05 00:00:05"}
    found = longwatch.track(library, **after)
    assert [track.start.day for track in found.tracks] == [4]
    assert found.warnings == [
        "Nothing was recorded by yard from Thu 5 Mar 00:00:01 to Thu 5 Mar 00:00:05."
    ]
    assert len(longwatch.track(library, camera="YARD").tracks) == 1
    assert [each.video.name for each in library.videos(**after)] == ["20260305_000000.mp4"]
    assert not library.search("green", **after).matched
    assert {hit.time.day for hit in library.search("red", until="2026-03-04").hits} == {4}
    with pytest.raises(OptionError, match="There are: door, yard"):
        library.tracks(camera="roof")
    with pytest.raises(OptionError, match="must be after"):
        library.tracks(since="2026-03-06", until="2026-03-04")


def test_a_new_zone_or_offset_decodes_nothing(library, cams, monkeypatch):
    monkeypatch.setattr("longwatch.library.ingest.reader.VideoReader.read", None)
    assert len(library.index(cams).skipped) == 5
    library.index(cams / "door", time_offset="+1h")
    library.index(cams)
    starts = [each.start.isoformat() for each in library.videos(["20260304_235940.mp4"])]
    assert starts == ["2026-03-05T00:59:40+01:00", "2026-03-04T23:59:40+01:00"]


def test_list_says_where_each_time_came_from(stored):
    shown = run_cli("list", "--library", stored, "--camera", "yard").stdout
    assert "yard, 2026-03-04 23:59:40+01:00, from its name, taken as Europe/Berlin" in shown


@pytest.mark.parametrize(
    ("question", "beginning"),
    [
        ("count | how many [anyone people] came to the door?", "2 people, at Wed 4 Mar 23:59:57 (door) and Thu"),
        ("when | when did the [first first] [anyone person] [in come]?", "The first person comes into view at Wed 4 Mar 23:59:48 (yard)"),
        ("duration | the [last last] [anyone person]?", "The last person is seen for 27 seconds"),
        ("order | [thing person in red] or [thing person in green] [first first]?", "The person in green, at Wed"),
        ("exists | any [thing person in green] after midnight on the door camera?", "No. No person in green was seen from Thu 5 Mar 00:00:00."),
        ("exists | [anyone anyone] in the yard after midnight?", "Not sure. No person was seen from Thu 5 Mar 00:00:00. Nothing was recorded by yard"),
        ("exists | did [anyone anyone] come on Tuesday?", "Not sure. Nothing was recorded from Tue 3 Mar"),
        ("exists | did [anyone anyone] [falls fall] at the door?", "No. No person falling was seen."),
    ],
)  # fmt: skip
def test_questions_and_answers_go_by_the_clock(library, question, beginning):
    answer = longwatch.ask(library, question, model=ColourModel())
    assert answer.answer.startswith(beginning)
    assert all(each.time for each in [*answer.evidence, *answer.hits])


def test_one_recording_gives_both_times(cams, colours):
    question, video = "when | [anyone anyone] [in comes]?", cams / "yard" / "20260304_235940.mp4"
    assert "(23:59:48)" in longwatch.ask(video, question, model=ColourModel(), **ZONE).answer


def test_a_digest_has_a_chapter_for_each_track_and_plays_through_a_join(library, tmp_path):
    made = longwatch.digest(library, out=tmp_path / "night.mp4")
    with av.open(made.path) as file:
        chapters = file.chapters()
        assert file.duration / 1e6 == pytest.approx(made.duration_s, abs=0.1)
    assert [each["metadata"]["title"][:26] for each in chapters[:2]] == [
        "Wed 4 Mar 23:59:48, yard: ",
        "Wed 4 Mar 23:59:57, door: ",
    ]
    start_s, end_s = (
        float(chapters[1][key] * chapters[1]["time_base"]) for key in ("start", "end")
    )
    columns = []
    for frame in Video(made.path).frames_at(np.linspace(start_s, end_s, 8)[1:-1]):
        red, green, blue = np.asarray(frame.image(), int).T
        columns.append(np.nonzero((red > 200) & (green < 60) & (blue < 60))[0].mean())
    assert np.all(np.diff(columns) > 60) and not made.warnings


def test_a_digest_of_nothing_says_so_and_no_recording_is_overwritten(library, cams, tmp_path):
    made = longwatch.digest(library, out=tmp_path / "a.mp4", since="2026-03-05T00:00:36")
    assert made.tracks == [] and Video(made.path).stated_duration_s == 2
    for source in (library, cams):
        with pytest.raises(OptionError, match="one of the recordings"):
            longwatch.digest(source, out=cams / "door" / "20260305_000000.mp4")


def test_quick_skips_the_quiet_and_says_what_it_may_miss(tmp_path):
    video = write(tmp_path / "a.mp4", pictures(40, RED), fps=10, **GOP)
    full, quick = longwatch.sample(video), longwatch.sample(video, quick=True)
    assert quick.frames_read < 0.45 * full.frames_read and quick.duration_s == full.duration_s
    assert sum(17 < frame.time_s < 24 for frame in quick.frames) >= 3
    assert quick.warnings == [
        "--quick skipped quiet stretches, and may have missed what lasted less than 1 s."
    ]
    part = longwatch.sample(video, quick=True, start=5.55, end=30.25)
    assert (part.start_s, part.end_s, part.frames[0].time_s) == (5.55, 30.25, 5.55)


def test_quick_decodes_all_of_busy_footage(tmp_path):
    walkers = [Figure("red", (t, -10, 30 + 7 * t % 120), (t + 4, 330, 90)) for t in range(0, 50, 2)]
    video = write(tmp_path / "a.mp4", pictures(50, *walkers), fps=10, **GOP)
    quick = longwatch.sample(video, quick=True)
    assert quick.frames == longwatch.sample(video).frames and "too busy" in quick.warnings[-1]


def test_quick_goes_back_to_skipping_when_a_busy_spell_is_over(tmp_path):
    walkers = [Figure("red", (t, -10, 30 + 7 * t % 120), (t + 4, 330, 90)) for t in range(0, 24, 2)]
    late = Figure("blue", (100, -10, 90), (104, 330, 90))
    video = write(tmp_path / "a.mp4", pictures(160, *walkers, late), fps=10, **GOP)
    quick = longwatch.sample(video, quick=True)
    assert quick.frames_read < 750 and sum(100 < frame.time_s < 104 for frame in quick.frames) >= 3
    assert quick.duration_s == 160 and "too busy" not in " ".join(quick.warnings)


def test_a_quick_index_embeds_fewer_frames_says_so_and_keeps_every_track(tmp_path, colours):
    walkers = [Figure("red", (t, -10, 90), (t + 4, 330, 90)) for t in range(8, 40, 8)]
    video = write(tmp_path / "a.mp4", pictures(45, *walkers), fps=10, **GOP)
    full, quick = Library(None), Library(None)
    assert not full.index(video).warnings
    assert "may miss a brief action" in " ".join(quick.index(video, quick=True).warnings)
    assert len(quick.key_frames(video)) == 4 < len(full.key_frames(video))
    assert [track.label for track in quick.tracks()] == [track.label for track in full.tracks()]
    assert len(quick.tracks()) == len(full.tracks()) == 4


def test_a_quick_index_keeps_the_crop_of_a_small_thing_that_has_no_track(tmp_path, colours):
    lamp = Figure("green", (30, 60, 40), (40, 60, 40), size=(20, 20))
    video = write(tmp_path / "a.mp4", pictures(60, RED, lamp), fps=10, **GOP)
    (library := Library(None)).index(video, quick=True)
    hit = library.search("green").hits[0]
    assert hit.box and hit.interval == pytest.approx((30, 40), abs=1.1)


def test_a_full_scan_replaces_a_quick_one_but_not_the_reverse(cams, colours):
    library, video = Library(None), cams / "yard" / "20260305_000030.mp4"
    runs = [library.index(video, quick=quick).indexed for quick in (True, True, False, True)]
    assert runs == [[video], [], [video], []]


def test_scans_in_other_processes_give_the_same_library(cams, colours, tmp_path, monkeypatch):
    monkeypatch.setattr("longwatch.library.ingest.scans._BYTES_A_PROCESS", 1)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    monkeypatch.setattr("longwatch.library.ingest.scans.scan", None)
    (library := Library(tmp_path / "a.db")).index(cams, **ZONE)
    check_visits(library.tracks())


def test_cameras_take_turns_so_that_their_scans_can_run_side_by_side(cams, colours, monkeypatch):
    read, real = [], VideoReader.read
    monkeypatch.setattr(VideoReader, "read", lambda *a: read.append(a[1].video) or real(*a))
    Library(None).index(cams, tracks=False, quick=True)
    assert [each.parent.name for each in read] == ["door", "yard", "door", "yard", "door"]


def test_follow_waits_for_a_growing_file_and_tries_a_broken_one_once(
    cams, colours, tmp_path, monkeypatch
):
    now = [0.0]
    monkeypatch.setattr("longwatch.library.ingest.follow.monotonic", lambda: now[0])
    monkeypatch.setattr("longwatch.library.library.POLL_S", 0)
    (folder := tmp_path / "in").mkdir()
    library, content = (
        Library(tmp_path / "a.db"),
        (cams / "yard" / "20260304_235940.mp4").read_bytes(),
    )
    rounds, video = library.follow(folder), folder / "a.mp4"

    def after(seconds):
        now[0] += seconds
        report = next(rounds)
        return len(report.indexed), len(report.failed)

    video.write_bytes(content[:500])
    assert [after(0), after(2), after(9), after(9)] == [(0, 0), (0, 0), (0, 1), (0, 0)]
    video.write_bytes(content)
    (folder / "brief.mp4").write_bytes(content)
    assert after(9) == (0, 0)
    (folder / "brief.mp4").unlink()
    assert [after(9), after(9)] == [(1, 0), (0, 0)]
    video.unlink()
    assert next(rounds).offline == [video] and len(library.tracks()) == 1


def test_a_kill_during_follow_loses_and_doubles_nothing(cams, tiny_clip, tmp_path):
    options = ["index", cams, "--library", tmp_path / "a.db", "--model", tiny_clip, "--no-labels"]
    options += ["--time-zone", "Europe/Berlin"]
    command = [sys.executable, "-m", "longwatch", *map(str, options), "--follow"]
    library, deadline = Library(tmp_path / "a.db"), time.monotonic() + 300
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL) as process:
        while library.is_empty() and process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.02)
        process.kill()
    report = json.loads(run_cli(*options, "--json").stdout)
    assert report["skipped"] and len(report["skipped"] + report["indexed"]) == 5
    check_visits(library.tracks())
