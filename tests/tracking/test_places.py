import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import longwatch
from longwatch import Library, OptionError, Track, Zone
from longwatch.tracking.colours import WIDTH
from longwatch.tracking.likeness import Likeness
from tests.asking.scripted import ColourModel
from tests.library.models import COLOURS
from tests.support import run_cli, write
from tests.tracking.stage import Figure, filmed, pictures

DOOR, YARD = "0,0.5 0.25,0.5 0.25,1 0,1", "0.75,0.5 1,0.5 1,1 0.75,1"
# Red comes from the right and waits at the door. Blue stays in the yard. Red comes back.
FIGURES = [
    Figure("red", (2, 330, 120), (5, 50, 120), (11, 50, 120), (12, -10, 120)),
    Figure("blue", (20, 330, 120), (22, 260, 120), (24, 330, 120)),
    Figure("red", (32, 330, 120), (34, 160, 120), (36, 330, 120)),
]


@pytest.fixture(scope="module")
def porch(tmp_path_factory):
    return filmed(
        tmp_path_factory.mktemp("cameras") / "porch" / "2026-03-05_22-00-00.mp4", 40, *FIGURES
    )


@pytest.fixture
def library(porch, tmp_path, colours):
    (made := Library(tmp_path / "a.db")).index(porch)
    made.zones.add("Door", DOOR)
    return made


def ask(subject, question, **options):
    return longwatch.ask(subject, question, model=ColourModel(), **options)


@given(st.floats(0.1, 0.4), st.floats(0.5, 0.9), st.booleans())
def test_a_stay_is_the_time_between_the_edges(left, right, is_clockwise):
    corners = [(left, 0.5), (right, 0.5), (right, 1), (left, 1)][:: 1 if is_clockwise else -1]
    rows = np.array([[0, 0, 0.2, 0.1, 1, 1], [9, 0.9, 0.2, 1, 1, 1]])  # its head is never inside
    (stay,) = Zone.of("a", corners).stays(Track.of(rows, 9, True))
    assert (stay.start_s, stay.end_s) == pytest.approx((10 * left - 0.5, 10 * right - 0.5), abs=0.1)


@pytest.mark.parametrize(
    "points", ["0,0 1,1", "0,0 0.5,0.5 1,1", "0,0 640,0 640,480", "a", "0,0 1,0 1"]
)
def test_what_is_no_polygon_is_refused(points):
    with pytest.raises(OptionError, match="is not a zone"):
        Zone.of("door", points)


def test_a_new_zone_needs_no_video_and_lists_who_stood_in_it(library, porch):
    hidden = porch.rename(porch.with_suffix(".away"))
    try:
        (visit,) = longwatch.track(library, zone="door").tracks
        assert len(longwatch.track(library, zone=YARD).tracks) == 3
    finally:
        hidden.rename(porch)
    (stay,) = visit.zones
    assert (stay.name, stay.start_s, stay.end_s) == (
        "Door",
        *map(pytest.approx, (4.7, 11.8), [0.1] * 2),
    )
    with pytest.raises(OptionError, match=r"no zone 'gate'\. There are: Door"):
        longwatch.track(library, zone="gate")


def test_the_commands_add_list_and_remove(library):
    run_cli("zone", "add", "yard", *YARD.split(), "--library", library.path)
    assert "porch  Door" in run_cli("zone", "remove", "door", "--library", library.path).stdout
    (zone,) = json.loads(run_cli("zone", "list", "--library", library.path, "--json").stdout)[
        "zones"
    ]
    assert (zone["name"], zone["camera"], zone["points"][1]) == ("yard", "porch", [1, 0.5])


def test_questions_use_the_names(library, porch):
    count = ask(library, "count | how many [anyone people] [in came] [where to the door]?")
    assert count.answer.startswith("1 person") and "zone 'Door'" in count.understood
    lingering = (
        "exists | did [anyone anyone] [stays hang around] [where the door] [longer for {} s]?"
    )
    assert [ask(library, lingering.format(n)).found for n in (5, 10)] == [True, False]
    now = ask(
        porch, "exists | is [anyone anyone] [where in the yard] [end now]?", zone=f"yard={YARD}"
    )
    assert now.found is False
    unnamed = ask(library, "exists | is [anyone anyone] [where by the shed]?")
    assert not unnamed.found and "zone add" in unnamed.warnings[0]


def test_the_same_one_is_ranked_first_and_counted_once(library):
    assert [each.id for each in longwatch.track(library, like=1).tracks] == [3, 2]
    with pytest.raises(OptionError, match="has 3 tracks"):
        longwatch.track(library, like=4)
    different = ask(library, "count | how many [distinct different] [anyone people]?")
    assert different.answer.startswith("2 people")
    same = (
        "exists | is the [first first] [anyone man] the [again same] as the [nth {}] [anyone one]"
    )
    yes, no = (ask(library, same.format(nth)) for nth in ("third", "second"))
    assert yes.answer.startswith("Probably. ") and no.answer.startswith("Probably not. ")
    assert len(yes.evidence) == 2
    hits = library.search(image=Image.new("RGB", (18, 46), COLOURS["blue"])).hits
    assert 19 < hits[0].time_s < 25


def test_likeness_ignores_what_varies_within_a_track():
    rng = np.random.default_rng(0)
    things, light = rng.normal(size=(40, 1, 8 + WIDTH)), rng.normal(size=8 + WIDTH)
    tracks, again = ([*things + 3 * light * rng.normal(size=(40, n, 1))] for n in (3, 1))
    measure = Likeness(tracks)
    assert [measure.scores(each, tracks).argmax() for each in again] == [*range(40)]


def test_only_the_bare_name_is_the_zone(library):
    for place, is_zone in (
        ("at our door", True),
        ("at the back door", False),
        ("behind the door", False),
    ):
        (subject,) = ask(library, f"exists | [anyone anyone] [where {place}]?").plan.subjects
        assert (subject.zone == "Door") == is_zone


def test_now_is_the_end_of_the_last_file_and_files_may_overlap(tmp_path, colours):
    shown = [
        *pictures(24, Figure("red", (2, 330, 120), (5, 50, 120), (14, 50, 120), (15, -10, 120)))
    ]
    for second in (0, 7, 14):
        write(
            tmp_path / f"door_2026-03-05_22-00-{second:02}.mp4", shown[10 * second :][:100], fps=10
        )
    (library := Library(None)).index(tmp_path)
    now = ask(
        library, "exists | is [anyone anyone] [where at the door] [end now]?", zone=f"door={DOOR}"
    )
    assert now.found is False
    assert longwatch.track(library, like=1).tracks == [] and library.track_thumbnail(
        library.tracks()[0]
    )
