"""A tagger that reads its marks from the question, and a model that knows only colours."""

import re

import numpy as np

from longwatch.asking.planning.tagger import Tagged
from longwatch.llm import Model, Session
from tests.library.models import COLOURS


class MarkedTagger:
    """Takes `count | how many [anyone people]?`. A question without marks is open."""

    def tag(self, question):
        kind, bar, text = question.partition(" | ")
        spans, of_words = re.findall(r"\[(\w+) (.*?)\]", text), kind in ("said", "mentions")
        return Tagged(question, kind if bar else "open", spans, of_words=float(of_words))


class ColourModel(Model):
    """Any patch of colour is a person, who lies if it is wider than it is tall."""

    name, tokens_per_picture, max_pictures, default_pictures = "colours", 10, 80, 10

    def __init__(self):
        self.sessions, self.certainty = [], 1.0

    def watch(self, footage, progress=None):
        self.sessions.append(session := ColourSession(footage, self.certainty))
        return session


class ColourSession(Session):
    def __init__(self, footage, certainty):
        self.footage, self.certainty, self.prompts = footage, certainty, []
        self.visual_tokens = 10 * len(footage.pictures)

    def reply(self, history, question, max_tokens):
        self.prompts.append(question)
        pixels = np.asarray(self.footage.pictures[0].image.convert("RGB"), int)
        masks = {name: abs(pixels - rgb).max(axis=2) < 40 for name, rgb in COLOURS.items()}
        masks = {name: mask for name, mask in masks.items() if mask.sum() > 50}
        main = max(masks, key=lambda name: masks[name].sum(), default=None)
        if question.startswith("Is the person") and "standing" in question:
            rows, columns = (masks[main].any(axis).sum() for axis in (1, 0)) if main else (1, 0)
            yield "lying on the floor" if columns > rows else "standing"
        elif "yes or no" in question:
            words = set(re.findall(r"\w+", question.partition("?")[0]))
            words -= {
                "Is",
                "there",
                "wearing",
                "it",
                "a",
                "an",
                "in",
                "this",
                "image",
                "person",
                "box",
            }
            yield "yes" if main and words <= masks.keys() else "no"
        else:
            yield main or "nothing"


class Agreeable(ColourModel, Session):
    is_large, visual_tokens = True, 0

    def watch(self, footage, progress=None):
        return self

    def reply(self, history, question, max_tokens):
        yield "Yes."
