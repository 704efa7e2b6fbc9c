"""Teaching an event, and finding it again by its name."""

import io
import shutil
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import longwatch
from longwatch import Library, OptionError, Plan, Subject
from longwatch.apps.cli import app
from longwatch.apps.cli.ask import _BASES
from longwatch.asking.planning.taught import with_taught
from longwatch.asking.replies.reply import Basis
from longwatch.events.moments import Moments
from longwatch.events.names import as_action, named_by
from longwatch.events.spotter import FILE, Spotter
from tests.asking.scripted import ColourModel
from tests.library.models import ColourDetector, ColourEmbedder
from tests.support import ROOT
from tests.tracking.stage import Figure, filmed, pictures
from tests.watching.cameras import encoded

pytestmark = pytest.mark.usefixtures("colours")


def jumper(colour, start_s, x):
    marks = [(start_s + n / 4, x + 6 * n, 120 - 40 * (n % 2)) for n in range(13)]
    return Figure(colour, *marks)


def walker(colour, start_s, y):
    return Figure(colour, (start_s, 60, y), (start_s + 4, 200, y))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    for n, colour in enumerate(["red", "green", "blue"] * 2):
        filmed(folder / f"clips/jumping/{n}.mp4", 5, jumper(colour, 1, 40 + 30 * n), seed=n)
        filmed(folder / f"calm/{n}.mp4", 6, walker(colour, 1, 60 + 15 * n), seed=n)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("longwatch.models.detector.Detector", ColourDetector)
        patch.setattr("longwatch.models.embedder.Embedder", ColourEmbedder)
        patch.setattr("longwatch.models.loading._loaded", {})
        patch.setenv("LONGWATCH_CACHE", str(folder / "cache"))
        options = {"background": folder / "calm", "encoder": "colours"}
        run = longwatch.train(folder / "clips", out=folder / "model", **options)
    assert run.recalls["jumping"] >= 0.5
    return run.model


@pytest.fixture
def yard(tmp_path):
    return filmed(tmp_path / "v/yard.mp4", 22, walker("red", 2, 90), jumper("blue", 14, 90), seed=7)


def test_one_class_is_found_and_the_rest_is_none_of_these(model, yard, tmp_path):
    (segment,) = longwatch.classify(yard, model=model, timeline=True).segments
    assert segment.label == "jumping" and 13 <= segment.start_s < segment.end_s <= 18
    assert longwatch.classify(yard, model=model).labels[0].label == "jumping"
    for timeline in (False, True):
        empty = longwatch.classify(
            filmed(tmp_path / "empty.mp4", 4), model=model, timeline=timeline
        )
        assert (empty.labels[0].label, empty.segments) == ("none of these", [])


def test_a_library_keeps_the_events_for_search_and_ask(model, yard, tmp_path):
    library = Library(tmp_path / "a.db")
    library.index(yard)
    command = ["index", str(yard), "--library", str(library.path), "--classifier", str(model)]
    assert "Indexed 1 video" in CliRunner().invoke(app, command).output
    assert library.index(yard).skipped == [yard]
    (hit,) = longwatch.search(library, "a jump", check=False).hits
    assert (hit.source, hit.text) == ("event", "jumping") and 14 <= hit.time_s <= 17

    def ask(question, **options):
        return longwatch.ask(library, question, model=ColourModel(), **options)

    answer = ask("when | when did [anyone anybody] [does jump]?")
    assert (answer.basis, answer.hits[0].time_s) == ("event", hit.time_s)
    assert "jumping event is seen from 0:1" in answer.answer
    assert "1 jumping event" in ask("count | how many [thing jumps] were there?").answer
    early = Plan(kind="exists", subjects=[Subject(taught="jumping")], end_s=10)
    assert ask(early).answer.endswith("No jumping event was seen then.")
    in_zone = Plan(kind="exists", subjects=[Subject(taught="jumping", zone="z")])
    assert "No. " in ask(in_zone, zone="z=0.8,0 1,0 1,1 0.8,1").answer
    assert "Yes" in ask(in_zone, zone="z=0,0 0.8,0 0.8,1 0,1").answer

    library.index(filmed(tmp_path / "v/new.mp4", 3))
    answer = ask(early)
    assert "Not every video was searched" in answer.answer
    for warnings in (answer.warnings, library.search("jumping").warnings):
        assert "1 of the videos have not been searched for 'jumping'" in " ".join(warnings)


def test_a_file_and_a_live_camera_need_no_library(model, yard):
    assert (
        longwatch.search(yard, "jumping", classifier=model, check=False).hits[0].source == "event"
    )
    stream = b"".join(encoded([*pictures(9, jumper("green", 2, 90), fps=25)]))
    notices = longwatch.watch(io.BytesIO(stream), alert="jumping", classifier=model)
    assert [each.rule for each in notices if each.type == "alert"] == ["jumping"]


def test_a_spotter_of_format_1_opens_and_a_missing_or_damaged_one_is_named(model, yard, tmp_path):
    stored = Spotter.load(ROOT / "tests/training/spotter-1")
    assert (stored.recalls, stored.floors.tolist()) == ({"fall": 0.75}, [-2])
    assert Spotter.load(model).labels == ["person"]
    (copied := shutil.copytree(model, tmp_path / "m") / FILE).write_bytes(b"no")
    with pytest.raises(OptionError, match="damaged"):
        Library(None).index(yard, classifier=copied.parent)
    copied.unlink()
    with pytest.raises(OptionError, match="no model that can find events"):
        Library(None).index(yard, classifier=copied.parent)
    assert "no spotter" in longwatch.classify(yard, model=copied.parent, timeline=True).warnings[0]


@given(st.lists(st.lists(st.floats(-3, 3), min_size=3, max_size=12), max_size=4))
def test_the_events_of_one_name_never_overlap_and_hold_their_best_moment(runs):
    spotter = Spotter({"a": 1}, "", None, np.array([[[1.0], [0]]]), *np.zeros((3, 1)))
    subjects = [
        Moments("", 3 * n + np.arange(len(run)) + 0.5, np.zeros((len(run), 4)), np.c_[run])
        for n, run in enumerate(runs)
    ]
    events = spotter.events(subjects)
    assert all(e.start_s <= e.time_s <= e.end_s and e.probability >= 0.5 for e in events)
    assert all(np.diff([time_s for e in events for time_s in (e.start_s, e.end_s)]) > 0)


@pytest.mark.parametrize(
    ("thing", "action", "taught"),
    [
        ("fight", None, "fight"),
        ("person", "fighting", "fight"),
        ("man", "falling over", "Falls"),
        (None, "falling", "Falls"),
        ("dog", "falling", None),
        ("woman in red", "falling", None),
        ("person", "not fighting", "notFighting"),
        ("person", "fighting a fire", None),
        ("fight club", None, None),
    ],
)
def test_only_the_event_itself_goes_by_its_name(thing, action, taught):
    plan = Plan(kind="exists", subjects=[Subject(thing=thing, action=action)])
    assert with_taught(plan, {"fight", "notFighting", "Falls"}).subjects[0].taught == taught


def test_names_are_read_in_any_form():
    assert named_by("The fallen", ["fall", "7"]) == "fall" and named_by("7", ["7"]) == "7"
    assert [*map(as_action, ["falls", "sit down", "kitchen"])] == ["falling", "sitting down", None]


def test_the_command_and_the_page_have_words_for_every_basis():
    page = (ROOT / "src/longwatch/apps/web/static/ask.js").read_text()
    assert all(each in _BASES and f"  {each}: " in page for each in get_args(Basis))
