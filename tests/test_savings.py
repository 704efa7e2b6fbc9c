"""Work that is left out must leave the result as it was."""

import pytest

import longwatch
from tests.asking.scripted import ColourModel
from tests.library.models import ColourDetector, ColourEmbedder
from tests.support import write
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
