"""The real planner, verifier and calibration, with the real models, on development footage."""

import pytest

from longwatch import Conversation
from tests.support import DATA, needs_data
from tests.tracking.stage import filmed

pytestmark = pytest.mark.weights


def test_nothing_is_invented_in_an_empty_scene(tmp_path):
    chat = Conversation(filmed(tmp_path / "empty.mp4", 2), eager=False)
    for question in ("Did anyone get into a taxi?", "When does the dog arrive?"):
        answer = chat.ask(question)
        assert answer.found is False and 0.8 <= answer.confidence <= 1
    assert chat.ask("Save that as a clip").answer.startswith("Not done.")


@needs_data
def test_a_fall_is_found_and_followed_up():
    chat = Conversation(DATA / "falls" / "Fall" / "s1_13.mp4", eager=False)
    assert "Yes" in chat.ask("Has anybody fallen over?").answer
    assert 0.5 <= chat.ask("When?").events[0].time_s <= 3
    assert "blue" in chat.ask("What colour is his shirt?").answer.lower()
    assert not chat.ask("What is his name?").sure
