"""The default model's time adapter."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import longwatch
from longwatch.llm import Footage, TimedImage, load_model
from longwatch.llm.change import find_changes
from longwatch.llm.smolvlm.session import SmolSession
from longwatch.llm.smolvlm.time_adapter import load_time_adapter
from longwatch.llm.smolvlm.time_adapter.frames import PictureLayout
from longwatch.llm.smolvlm.time_adapter.reading import PICKS, Comparison, comparison
from tests.support import with_square

WALL = np.full((180, 320, 3), 200, np.uint8)
COLOURS = {"red": (220, 20, 20), "green": (20, 170, 20), "blue": (20, 20, 220)}


def square(colour, x=120):
    return Image.fromarray(with_square(WALL, x, 40, 100, COLOURS[colour]))


def spans(text):
    return [(len(each) == 1, each) for each in text.split()]


@pytest.mark.parametrize(
    ("kind", "text", "answers"),
    [
        ("last", "dog cat", {"Dog.": [0], "Cat.": [1]}),
        ("first", "a dog b cat", {"A": [0], "B": [1]}),
        ("after", "dog cat", {"Yes.": [1, 0], "No.": [0, 1]}),
        ("before", "dog cat A no B YES", {"A": [0, 1], "B": [1, 0]}),
        ("before", "dog cat A yes B perhaps", None),
        ("sequence", "dog cat", {"Dog, then cat.": [0, 1], "Cat, then dog.": [1, 0]}),
        ("sequence", "A dog cat owl B dog owl", {"A": [0, 1, 2], "B": [0, 2]}),
        ("other", "dog cat", None),
        ("first", "dog", None),
        ("first", "A dog B dog", None),
        ("first", "A dog B C cat", None),
        ("first", "owl A dog B cat", None),
        ("before", "dog cat owl", None),
        ("sequence", "ant bee cat dog eel fox", None),
    ],
)
def test_only_spans_that_suit_the_kind_make_a_comparison(kind, text, answers):
    read = comparison(kind, spans(text))
    assert (read and read.answers) == answers
    if read and kind in ("before", "after"):
        assert read.events == (["cat", "dog"] if kind == "before" else ["dog", "cat"])


def test_a_dropped_token_is_its_references_and_a_close_up_has_no_span():
    pictures = [TimedImage(0, square("red", 0)), TimedImage(4, square("blue", 0))]
    pictures.append(TimedImage(4, square("blue"), close_up=True))
    steps = find_changes(pictures, 4)
    shown = [step.shown for step in steps]
    layout = PictureLayout.of(Footage(pictures, 10), shown, steps)
    assert 0 < shown[1].sum() < 16
    assert (layout.rows[1] == layout.rows[0]).tolist() == (~shown[1]).tolist()
    assert layout.rows.unique().tolist() == [*range(np.sum(shown))]
    assert layout.spans_s.tolist() == [4, 6, 0.01]
    pictures[0] = replace(pictures[0], lasts_s=1.5)
    assert PictureLayout.of(Footage(pictures, 10), shown, steps).spans_s.tolist() == [1.5, 6, 0.01]


@given(st.lists(st.floats(0.1, 900), min_size=2, max_size=12), st.integers(0, 99))
def test_playing_it_backwards_or_slower_changes_the_answers_as_it_should(spans_s, seed):
    torch.manual_seed(seed)
    count, spans_s = len(spans_s), torch.tensor(spans_s, dtype=torch.float64)
    likeness, places = 0.05 * torch.rand(3, count, 2), torch.rand(count, 4)
    distances = torch.cdist(places, places)

    def chances(pick, order=slice(None), speed=1, answers=None):
        numbers = torch.arange(count)[order] if isinstance(order, slice) else order
        own = spans_s[numbers] / speed
        layout = PictureLayout(numbers, own.cumsum(0) - own, own)
        asked = Comparison([], answers or {"A": [0], "B": [1], "C": [2]}, pick)
        inputs = likeness[:, numbers], distances[numbers][:, numbers]
        return load_time_adapter().timing(asked, *inputs, layout).tolist()

    backwards = torch.arange(count).flip(0)
    assert chances("first") == pytest.approx(chances("last", backwards), abs=1e-4)
    assert chances("longest") == pytest.approx(chances("longest", backwards), abs=1e-4)
    for pick in PICKS:
        assert chances(pick) == pytest.approx(chances(pick, speed=60), abs=1e-4)
    in_turn = chances(None, answers={"A": [0, 1], "B": [1, 0]})
    assert in_turn == pytest.approx(
        chances(None, backwards, answers={"A": [1, 0], "B": [0, 1]}), abs=1e-4
    )


def test_a_scene_that_comes_back_is_both_first_and_last():
    owners = torch.tensor([0, 1, 1, *[0] * 9])
    likeness = 0.2 * (torch.arange(2)[:, None] == owners)[..., None].expand(-1, -1, 2)
    layout = PictureLayout(owners, torch.arange(12.0).double(), torch.ones(12, dtype=torch.float64))
    for pick in ("first", "last"):
        asked, distances = Comparison([], {"A": [0], "B": [1]}, pick), owners != owners[:, None]
        assert load_time_adapter().timing(asked, likeness, distances.float(), layout)[0] > 0.9


def test_its_answer_comes_before_the_models_own_unless_an_option_turns_it_off(
    tiny_models, visits, monkeypatch
):
    def answers(session, question):
        said = {"A": 0.4, "B": 0.6} if "A." in question else {"Red.": 0.05, "Blue.": 0.95}
        return said if session._layout and "first" in question else {}

    monkeypatch.setattr("longwatch.llm.loading.LANGUAGE_MODEL", str(tiny_models["smolvlm"]))
    monkeypatch.setattr(SmolSession, "answers_in_time", answers)

    def is_its(question, **options):
        answer = longwatch.ask(visits, question, relevance=False, max_answer_tokens=1, **options)
        return answer.answer == "Blue."

    assert is_its("Which is first?") and not is_its("Why?")
    assert not is_its("Which is first?", exact=True)
    assert is_its("Which is first?", model="time-adapter", positions="3d")
    unsure = longwatch.ask(visits, "Which is first? A. red B. blue", relevance=False)
    assert (unsure.answer, unsure.sure, unsure.confidence) == ("B", False, 0.6)


@pytest.mark.weights
@pytest.mark.parametrize(
    ("question", "pick", "answers"),
    [
        ("Which comes first, the chase or the wedding?", "first", ["The chase.", "The wedding."]),
        ("Which of these is shown later on?\nA. a dog\nB. a cat", "last", ["A", "B"]),
        ("Did the wait or the talk take more time?", "longest", ["The wait.", "The talk."]),
        ("Is the bus seen before the tram?", None, ["Yes.", "No."]),
        ("Is the last car red or blue?", None, None),
        ("What does she do after lunch?", None, None),
        ("Which is it, a dog or a cat?", None, None),
        ("What is it about?\n(a) first aid\n(b) the last supper", None, None),
        ("", None, None),
    ],
)
def test_it_takes_only_a_comparison_of_times(question, pick, answers):
    model = load_model()
    read = load_time_adapter().read(question, model.vocabulary, model.decoder)
    assert (read and (read.pick, [*read.answers])) == (answers and (pick, answers))


@pytest.mark.weights
@pytest.mark.parametrize(("middle_s", "longer"), [(2800, "red"), (700, "blue")])
def test_from_true_times_it_tells_order_and_length_in_an_hour(middle_s, longer):
    pictures = [TimedImage(0, square("red")), TimedImage(middle_s, square("blue"))]
    session = load_model().watch(Footage(pictures, 3600))
    for asked, colour in (("lasts longer", longer), ("comes first", "red"), ("is last", "blue")):
        answers = session.answers_in_time(f"Which {asked}, a blue square or a red square?")
        assert answers[f"A {colour} square."] > 0.5
