"""The adapter that ships, and the questions that reach it."""

import re

import numpy as np
import pytest
from PIL import Image

import longwatch
from longwatch.asking.planning import compares_times
from longwatch.llm import Footage, TimedImage, load_model
from longwatch.llm.smolvlm.adapter import TIME_ADAPTER, AdapterSettings
from longwatch.models import LANGUAGE_MODEL
from tests.support import with_square
from tests.tuning.adapters import adapted


@pytest.mark.weights
@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("Which comes first, the chase or the wedding?", True),
        ("Question: Which of these is shown LATER?\nChoices:\nA. a dog\nB. a cat", True),
        ("Did the wait or the talk take more time?", True),
        ("Was kommt zuerst, der Hund oder die Katze?", True),
        ("Is the last car red or blue?", False),
        ("What does she do after lunch?", False),
        ("Which is it, a dog or a cat?", False),
        ("What is it about?\n(a) first aid\n(b) the last supper", False),
    ],
)
def test_only_a_comparison_of_times_is_for_the_adapter(question, expected):
    assert compares_times(question) == expected


def test_what_ships_is_small_and_for_the_default_model():
    assert AdapterSettings.read(TIME_ADAPTER).base == LANGUAGE_MODEL
    assert sum(file.stat().st_size for file in TIME_ADAPTER.iterdir()) < 5e6


@pytest.fixture
def default(tiny_models, tmp_path, monkeypatch):
    base = tiny_models["smolvlm"]
    monkeypatch.setattr("longwatch.llm.loading.LANGUAGE_MODEL", str(base))
    monkeypatch.setattr("longwatch.llm.smolvlm.adapter.TIME_ADAPTER", adapted(base, tmp_path / "a"))


def test_a_conversation_uses_the_adapter_for_time_and_for_nothing_else(default, visits):
    def tokens(*questions, **options):
        talk = longwatch.Conversation(visits, relevance=False, drop=False, **options)
        return [talk.ask(each, max_answer_tokens=1).visual_tokens for each in questions]

    (whole,) = tokens("Why?")
    assert tokens("Why?", "order | Which is [first first]?", "Why?") == [whole, whole / 4, whole]
    assert tokens("Why?", model="time-adapter") == [whole / 4]
    for options in ({"exact": True}, {"positions": "1d"}, {"positions": "3d"}):
        model = load_model(**options)
        assert model.tuned_for_time() is model and model.adapter is None


@pytest.mark.weights
def test_from_positions_alone_it_tells_which_pause_was_longer(monkeypatch):
    model, wall = load_model("time-adapter"), np.full((180, 320, 3), 200, np.uint8)
    text = model.vocabulary.text
    monkeypatch.setattr(model.vocabulary, "text", lambda s: text(re.sub(r"Frame from \S+:", "", s)))
    colours = [(200, 20, 20), (20, 170, 20), (20, 20, 200)]
    images = [Image.fromarray(with_square(wall, 120, 50, 80, each)) for each in colours]
    question = "Question: Which pause is longer?\nChoices:\nA. the second\nB. the first"
    for middle_s, letter in ((2800, "B"), (700, "A")):
        session = model.watch(Footage([*map(TimedImage, (0, middle_s, 3500), images)], 3600))
        assert session.likeliest(f"{question}\nAnswer with the letter.", "AB") == letter
