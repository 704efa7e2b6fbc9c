"""Work that is left out must leave the result as it was."""

import shutil

import pytest

import longwatch
from longwatch.library.beginnings import Beginnings
from tests.asking.scripted import ColourModel
from tests.library.models import ColourDetector, ColourEmbedder
from tests.support import srt, write
from tests.tracking.stage import Figure, filmed, pictures

pytestmark = pytest.mark.usefixtures("colours")

EARLY = Figure("red", (8, -9, 90), (12, 329, 90))
LATE = Figure("blue", (30, 329, 90), (38, -9, 90))


@pytest.fixture
def calls(monkeypatch):
    made = {"detect": 0, "pictures": 0}

    def counted(name, method):
        def call(*given):
            made[name] += 1
            return method(*given)

        return call

    for kind, name in ((ColourDetector, "detect"), (ColourEmbedder, "pictures")):
        monkeypatch.setattr(kind, name, counted(name, getattr(kind, name)))
    return made


@pytest.fixture(scope="module")
def two_visits(tmp_path_factory):
    return filmed(tmp_path_factory.mktemp("visits") / "two.mp4", 42, EARLY, LATE)


def test_a_yes_stops_at_the_first_lull_and_a_later_question_sees_it_all(two_visits, calls):
    talk = longwatch.Conversation(two_visits, model=ColourModel())
    answer = talk.ask("exists | is [anyone anyone] there?")
    assert answer.found and answer.answer.endswith("was not searched.")
    assert [round(each.start_s) for each in answer.tracks] == [8] and calls["detect"] < 10
    assert len(talk.ask("count | how many [anyone people]?").tracks) == 2
    assert len(talk.ask("exists | is [anyone anyone] there?").tracks) == 2


@pytest.mark.parametrize(
    ("question", "starts_s", "is_early"),
    [
        ("count | how many [anyone people] [until before 0:20]?", [8], True),
        ("exists | is [anyone anyone] there [from after 0:20]?", [30], False),
        ("exists | does [anyone anyone] go [left left]?", [30], False),
        ("exists | is there a [nth second] [anyone person]?", [30], False),
    ],
)
def test_only_what_the_rest_could_not_change_is_answered_early(
    two_visits, calls, question, starts_s, is_early
):
    answer = longwatch.ask(two_visits, question, model=ColourModel())
    assert [round(each.start_s) for each in answer.tracks] == starts_s
    assert "not searched" not in answer.answer and (calls["detect"] < 10) == is_early


@pytest.fixture(scope="module")
def long_wait(tmp_path_factory):
    last = Figure("blue", (70, 329, 90), (78, -9, 90))
    return filmed(tmp_path_factory.mktemp("visits") / "wait.mp4", 84, EARLY, last)


def asked(video, question, **options):
    """The answer, and how many seconds of the video were scanned for it."""
    scanned_s, pieces = [0], []

    def progress(stage, done, _):
        scanned_s.append(done if stage == "Scanning" else 0)

    options |= {"model": ColourModel(), "progress": progress, "on_text": pieces.append}
    answer = longwatch.ask(video, question, **options)
    assert "".join(pieces) == answer.answer
    return answer, max(scanned_s)


def test_a_yes_stops_the_scan_and_leaves_nothing_partial_in_the_cache(long_wait):
    answer, scanned_s = asked(long_wait, "exists | is [anyone anyone] there?")
    assert answer.found and answer.answer.endswith("What follows 0:27.6 was not searched.")
    assert scanned_s < 31 and answer.duration_s == 84
    assert [(each.video, round(each.start_s)) for each in answer.tracks] == [(long_wait, 8)]
    answer, scanned_s = asked(long_wait, "count | how many [anyone people]?")
    assert len(answer.tracks) == 2 and scanned_s == 84


@pytest.mark.parametrize(
    ("question", "most_s"),
    [
        ("count | how many [anyone people] [until before 0:40]?", 50),
        ("count | how many [anyone people] [early in the 1st half]?", 84),
        ("count | how many [anyone people] [until before 1:15]?", 84),
        ("exists | is [anyone anyone] there [from after 0:20]?", 84),
        ("exists | does [anyone anyone] go [left left]?", 84),
        ("exists | is there a [thing car]?", 84),
        ("when | when did the [last last] [anyone person] [out leave]?", 84),
    ],
)
def test_a_scan_that_pauses_gives_the_answer_of_a_whole_one(long_wait, question, most_s):
    answer, scanned_s = asked(long_wait, question)
    longwatch.track(long_wait)
    whole, _ = asked(long_wait, question)
    assert (answer.answer, answer.confidence) == (whole.answer, whole.confidence)
    assert answer.plan == whole.plan and most_s - 10 < scanned_s <= most_s


def test_a_beginning_that_settles_nothing_costs_no_second_look(long_wait, monkeypatch):
    begun, of = [], Beginnings.of
    monkeypatch.setattr(Beginnings, "of", lambda *given: (begun.append(e) or e for e in of(*given)))
    asked(long_wait, "exists | does [anyone anyone] go [left left]?")
    assert len(begun) == 1


def test_a_damaged_beginning_is_not_passed_over_in_silence(tmp_path):
    shown, times_s = [*pictures(45, EARLY)], [n / 10 + 3 * (n > 200) for n in range(450)]
    video = write(tmp_path / "paused.ts", shown, times_s, fps=10)
    answer, scanned_s = asked(video, "exists | is [anyone anyone] there?")
    assert answer.found and scanned_s > 47
    assert any("no frames from 0:20" in warning for warning in answer.warnings)


@pytest.mark.parametrize(
    "options", [{"source_fps": 10}, {"end": 500}, {"labels": False}, {"subtitles": "talk.srt"}, {}]
)
def test_a_scan_goes_on_where_more_than_tracks_and_the_header_count(long_wait, tmp_path, options):
    video = shutil.copy(long_wait, tmp_path / "wait.mp4")
    srt(words := tmp_path / ("talk.srt" if options else "wait.srt"), (1, 2, "Good morning."))
    options = options | {"subtitles": words} if "subtitles" in options else options
    assert asked(video, "exists | is [anyone anyone] there?", **options)[1] == 84


def test_a_pause_plans_from_valid_text(long_wait):
    answer, scanned_s = asked(long_wait, "exists | is [anyone anyone] in caf\udce9?")
    assert answer.plan.question.encode() and scanned_s < 31


def test_a_mistake_that_is_met_in_a_pause_is_still_reported(long_wait):
    plan = longwatch.Plan(kind="exists", subjects=[longwatch.Subject(thing="person", zone="porch")])
    with pytest.raises(longwatch.OptionError, match="porch"):
        asked(long_wait, plan)


def test_one_who_walks_alone_gets_fewer_looks_than_one_with_company(tmp_path, calls):
    slow, other = (Figure(c, (7, -9, y), (27, 329, y)) for c, y in (("red", 40), ("blue", 140)))
    (track,) = longwatch.track(filmed(tmp_path / "one.mp4", 30, slow)).tracks
    alone, calls["detect"] = calls["detect"], 0
    assert track.box_at(17) == pytest.approx([0.472, 0.094, 0.528, 0.35], abs=0.02)
    assert len(longwatch.track(filmed(tmp_path / "two.mp4", 30, slow, other)).tracks) == 2
    assert alone < 0.7 * calls["detect"]


def test_a_run_of_idle_files_is_looked_at_once(tmp_path, calls):
    (folder := tmp_path / "yard").mkdir()
    shown, counts = [*pictures(7, Figure("red", (0, 100, 90), (7, 100, 90)))], []
    for files in (1, 2, 6):
        for n in range(files):
            write(folder / f"2026-03-05_22-00-{7 * n:02}.mp4", shown, fps=10)
        calls.update(detect=0, pictures=0)
        (library := longwatch.Library(tmp_path / f"{files}.db")).index(folder)
        counts.append(dict(calls))
    (standing,) = library.tracks(still=True)
    assert counts[1] == counts[2] and standing.end_s - standing.start_s == pytest.approx(42)
    assert all(library.key_frames(entry.video) for entry in library.videos())


def test_tracks_are_embedded_when_that_is_first_needed(two_visits, calls, tmp_path):
    longwatch.track(filmed(tmp_path / "empty.mp4", 1))  # the model's own probe is now cached
    calls["pictures"] = 0
    listed = longwatch.track(two_visits).tracks
    looks, embedded = calls.values()
    (blue,) = longwatch.track(two_visits, what="blue").tracks
    assert embedded == 0 < calls["pictures"] and calls["detect"] == looks
    assert blue.interval == listed[1].interval


def test_a_library_gets_the_views_that_the_cache_lacks(two_visits, tmp_path):
    longwatch.track(two_visits)
    (library := longwatch.Library(tmp_path / "a.db")).index(two_visits)
    assert [len(each) for each in library.views(library.tracks())] == [3, 3]
