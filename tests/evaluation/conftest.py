import json

import pytest

from longwatch.llm import Model, Session
from tests.support import showing


class Seer(Model):
    """Answers with the option whose colour it saw first; or, having seen none, evasively."""

    name, tokens_per_picture, max_pictures, default_pictures = "seer", 10, 12, 8

    def __init__(self):
        self.watched, self.prompts = [], []

    def watch(self, footage, progress=None):
        self.watched.append(footage)
        return Seen(self, footage)


class Seen(Session):
    def __init__(self, model, footage):
        from tests.library.models import COLOURS

        self.model, self.visual_tokens = model, model.count_tokens(footage)
        self.encoding_s = self.prefill_s = float(len(footage.pictures))
        centres = [each.image.getpixel((160, 90)) for each in footage.pictures]
        self.colours = [
            name
            for centre in centres
            for name, rgb in COLOURS.items()
            if max(abs(a - b) for a, b in zip(centre, rgb, strict=True)) < 30
        ]

    def reply(self, history, question, max_tokens):
        self.model.prompts.append(question)
        options = [line for line in question.split("\n") if line[1:3] == ". "]
        seen = (option[0] for colour in self.colours for option in options if colour in option)
        yield next(seen, "I cannot tell.")


@pytest.fixture
def seer(colours, monkeypatch):
    model = Seer()
    monkeypatch.setattr("longwatch.asking.opening.load_model", lambda *_, **__: model)
    return model


@pytest.fixture(scope="session")
def footage(tmp_path_factory):
    """Red and then blue, each between two ticks of a fixed rate; and its twin."""
    folder = tmp_path_factory.mktemp("footage")
    showing(folder / "forward.mp4", ("red", 16.2, 16.8), ("blue", 22.2, 22.8))
    showing(folder / "swapped.mp4", ("blue", 16.2, 16.8), ("red", 22.2, 22.8))
    return folder


@pytest.fixture
def questions(footage, tmp_path):
    rows = []
    for name, first in (("forward", "red"), ("swapped", "blue")):
        video = {"video": str(footage / f"{name}.mp4")}
        asked = {"question": "Which colour leads?", "options": ["red", "blue"], "answer": first}
        rows.append(video | asked | {"task": "order", "twin": "1"})
        asked = {"question": "Which colour?", "options": ["green", "red"], "answer": "B"}
        rows.append(video | asked | {"task": "what"})
    (path := tmp_path / "questions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return path
