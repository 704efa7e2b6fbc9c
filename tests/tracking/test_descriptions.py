import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from longwatch.tracking.descriptions import Description
from longwatch.tracking.nouns import Nouns


@pytest.mark.parametrize(
    ("text", "noun", "is_plain", "is_decided"),
    [
        ("People", "person", True, False),
        ("any lorries?", "truck", True, True),
        ("an animal", "animal", True, False),
        ("a woman", "person", False, True),
        ("Men in gray shirt", "person", False, True),
        ("a man with a dog", "person", False, False),
        ("a police car", "car", False, False),
        ("a zebra", None, False, False),
    ],
)
def test_what_a_description_says(text, noun, is_plain, is_decided):
    read = Description.of(text)
    assert (read.noun, read.is_plain, read.is_decided_by_rivals) == (noun, is_plain, is_decided)


def test_each_rival_contradicts_one_word():
    rivals = Description.of("A red and white van").rivals
    assert {"a blue and white van", "a red and black van", "a red and white car"} <= set(rivals)
    assert "a white and white van" not in rivals and len(rivals) == 13


def test_a_label_of_another_kind_is_not_allowed():
    van = Description.of("a white van")
    assert [van.allows(label) for label in ("car", "person", "zebra")] == [True, False, False]


@given(st.text())
def test_any_text_can_be_read_and_is_not_its_own_rival(text):
    read = Description.of(text)
    assert read.text not in read.rivals


class SeesOneThing:
    """Every picture looks like the one noun that it was made with, and like nothing else."""

    scale = 20.0

    def __init__(self, noun):
        self.name = self.fingerprint = noun

    def texts(self, texts):
        return np.array([[1, 0] if f" {self.name}." in text else [0, 1] for text in texts], float)


@pytest.mark.parametrize(
    ("votes", "looks_like", "label"),
    [
        ({"cell phone": 0.9}, "car", "car"),  # as a car from above is
        ({"horse": 0.9}, "deer", "deer"),
        ({"person": 0.6}, "chair", "person"),
        ({"person": 0.6}, "bear", "bear"),
        ({"car": 0.9}, "tree", None),
        ({}, "shadow", None),
    ],
)
def test_a_label_needs_the_embedding_to_bear_it_out(votes, looks_like, label):
    assert Nouns(SeesOneThing(looks_like)).label(votes, np.array([1.0, 0.0])) == label
