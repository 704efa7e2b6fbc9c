import json
import os
from dataclasses import replace
from pathlib import Path
from random import Random
from zoneinfo import ZoneInfo

import pytest

import longwatch
from longwatch import Library, OptionError
from longwatch.apps.web.cameras import Cameras
from longwatch.apps.web.catalogue import Catalogue
from longwatch.apps.web.days import Wanted, period_of
from longwatch.asking.periods import Periods
from longwatch.common.times import Interval
from longwatch.video.recordings import ClockSettings, RecordingFilter, named_apart, recording_of
from longwatch.video.recordings.clock import by_camera
from tests.tracking.stage import Figure, filmed

NAME = "20260305_221507.mp4"


def read(*paths):
    found = (recording_of(Path("/", path), ClockSettings(zone="UTC")) for path in paths)
    return [replace(each, extent=Interval(0, 10)) for each in found]


@pytest.mark.parametrize(
    "paths",
    [
        "a/Mp4Record/2026-03-05/RecM02_DST20260305_221507_221537_6D28808_1A2B3F.mp4 "
        "a/Mp4Record/2026-03-05/RecS02_DST20260305_221507_221537_6D28808_ABCDE.mp4",
        f"a/NVR_ch1_main_{NAME} a/NVR_ch1_sub_{NAME}",
        f"door/main/{NAME} door/sub/{NAME} door_sub/{NAME}",
        "a/2026-03-05/door/221507.mp4 a/2026-03-06/door/221507.mp4",
        "a/SentryClips/2026-03-05_22-25-00/2026-03-05_22-15-07-front.mp4 "
        "a/SavedClips/2026-03-06_08-00-00/2026-03-06_07-55-00-front.mp4",
    ],
)
def test_streams_days_and_events_are_one_camera(paths):
    assert [*map(len, by_camera(read(*paths.split())))] == [len(paths.split())]


def test_every_camera_has_a_name_of_its_own_that_chooses_it():
    random = Random(0)
    for _ in range(200):
        folders = {"/".join(random.choices(["home", "shop", "barn"], k=3)) for _ in range(5)}
        ending = random.choice([f"door/{NAME}", f"door_{NAME}", f"ch1_{NAME}"])
        recordings = read(*(f"{folder}/{ending}" for folder in folders))
        named = named_apart(recordings)
        assert len({each.camera for each in named}) == len(folders) and named_apart(named) == named
        for own in named:
            if "/" in own.camera:
                chosen = filter(RecordingFilter(cameras=[own.camera]).has_camera, recordings)
                assert [each.video for each in chosen] == [own.video]


def test_a_question_names_one_of_two_namesakes_or_both():
    periods = Periods(read(f"home/door/{NAME}", f"shop/door/{NAME}", f"shop/yard/{NAME}"), {})
    assert periods.split("Who was at the shop door?")[1].cameras == ["shop/door"]
    assert periods.split("Who was at the door?")[1].cameras == ["door"]


def test_a_name_that_is_no_unicode_becomes_text_and_can_be_chosen():
    names = [os.fsdecode(name) for name in (b"T\xfcr", b"T\xf6r")]
    recordings = read(*(f"{name}/{NAME}" for name in names))
    assert json.dumps([each.camera for each in recordings]) == '["T%FCr", "T%F6r"]'
    for name in (names[0], "T%FCr"):
        assert [*map(RecordingFilter(cameras=[name]).has_camera, recordings)] == [True, False]


def test_a_camera_that_stopped_before_an_open_period_is_named():
    wanted = RecordingFilter.of({"since": "2026-03-05T22:15:07"}, ZoneInfo("UTC"))
    gaps = wanted.gaps(read(f"door/{NAME}", "yard/20260305_100000.mp4"))
    assert gaps == ["Nothing was recorded by yard from Thu 5 Mar 22:15:07."]


def test_namesakes_are_two_in_tracks_and_in_a_day(tmp_path, colours):
    for site in ("home", "shop"):
        filmed(tmp_path / site / f"door_{NAME}", 12, Figure("red", (6, -10, 90), (10, 330, 90)))
    (library := Library(tmp_path / "a.db")).index(tmp_path)
    assert [each.camera for each in library.tracks()] == ["home/door", "shop/door"]
    (track,) = longwatch.track(tmp_path, labels=False, camera="shop/door").tracks
    assert track.video.parent.name == "shop"
    with pytest.raises(OptionError, match="There are: home/door, shop/door"):
        library.tracks(camera="barn/door")
    (catalogue := Catalogue([], library)).refresh()
    day = period_of(Wanted(camera="shop/door"), Cameras(catalogue, ClockSettings()), library)
    assert day.cameras == ["home/door", "shop/door"]
    assert [each.camera for each in [*day.lanes, *day.tracks]] == ["shop/door"] * 2


def test_names_and_gaps_do_not_depend_on_what_is_chosen(tmp_path, colours):
    for name in (f"home/door_{NAME}", "shop/door_20260309_100000.mp4"):
        filmed(tmp_path / name, 12, Figure("red", (6, -10, 90), (10, 330, 90)))
    (library := Library(tmp_path / "a.db")).index(tmp_path)
    assert [each.camera for each in library.videos()] == ["home/door", "shop/door"]
    period = {"since": "2026-03-05T22:15:08", "until": "2026-03-05T22:15:18"}
    for found in (longwatch.track(library, **period), longwatch.track(tmp_path, **period)):
        assert [each.camera for each in found.tracks] == ["home/door"]
        assert "Nothing was recorded by shop/door from" in found.warnings[-1]
