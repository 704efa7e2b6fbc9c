"""What the models say of one picture. Each result is worked out once, and its cost is counted."""

import functools
import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from longwatch.asking.views import View, Views
from longwatch.common.cache import Cache
from longwatch.common.progress import Progress
from longwatch.common.remembering import remembering
from longwatch.errors import ModelError
from longwatch.library import Library
from longwatch.llm import Model, Session, Turn
from longwatch.llm.interface import NoAnswerError
from longwatch.models import DETECTOR, LANGUAGE_MODEL, load

if TYPE_CHECKING:
    from longwatch.models.detector import Detection, Detector

YES_OR_NO, BRIEFLY = " Answer yes or no.", "\nAnswer briefly."

_SESSIONS, _REMEMBERED = 4, 4096
_REPLY_TOKENS = 32
_DETECTOR_PIXELS = 640 * 480  # with fewer, the detector overcounts


class UnfitModelError(Exception):
    """The model's yes and no mean nothing, or it gives neither."""


@contextmanager
def needing_an_answer() -> Iterator[None]:
    """Any number in place of the missing answer would count as evidence, for or against."""
    try:
        yield
    except NoAnswerError as error:
        raise UnfitModelError(str(error)) from error


def yes_against_no(likelihoods: Sequence[float]) -> float:
    yes, no = likelihoods
    return float(np.log((yes + 1e-9) / (no + 1e-9)))


class Looking:
    """A `view` of None is a blank picture: what the model says of that is due to the wording."""

    def __init__(
        self,
        model: Model,
        library: Library,
        device: str | None,
        warnings: list[str],
        progress: Progress,
    ) -> None:
        self.model, self._library, self._views = model, library, Views(library, warnings)
        self._device, self._warnings, self._progress = device, warnings, progress
        self._session = remembering(self._look, _SESSIONS)
        self.likelihoods = remembering(self._likelihoods, _REMEMBERED)
        self._vector = remembering(self._embed, _REMEMBERED)
        self._detections = remembering(self._detect, _REMEMBERED)
        self._visual_tokens: dict[View | None, int] = {}
        self._seconds = defaultdict[str, float](float)

    def log_odds(self, view: View | None, question: str) -> float:
        if not self._can_say_yes:
            raise UnfitModelError(
                f"{self.model.name} cannot tell whether a thing is in a picture. Use the default "
                "model."
            )
        return yes_against_no(self.likelihoods(view, question + YES_OR_NO, ("yes", "no")))

    @needing_an_answer()
    def reply(self, view: View, question: str, history: Sequence[Turn] = ()) -> tuple[str, float]:
        """A line in the model's own words, and the probability of its telling ones."""
        session = self._session(view)
        self._visual_tokens[view] = session.visual_tokens
        text = "".join(session.reply(history, question, _REPLY_TOKENS)).strip().partition("\n")[0]
        return text, session.certainty or 0.0

    def caption(self, view: View) -> str:
        """It is right about the gist more often than about the details that it goes on to add."""
        text, _ = self.reply(view, "Describe this image in one short sentence.")
        return re.split(r"\. |,? (?:with|and|featuring|while|which) |, \w+(?:ing|ed) ", text)[0]

    def margins(self, views: Sequence[View], captions: Sequence[str]) -> np.ndarray:
        """The embedding model's logits, [views, captions]. It is ten times cheaper to ask."""
        texts = [f"a photo of {caption}." for caption in captions]
        return self._library.compare(np.array([*map(self._vector, views)]), texts)

    def detections(self, view: View, noun: str) -> "list[Detection] | None":
        """None if the detector does not know the noun. Its `dining table` will do for `table`."""
        labels = self._detector.labels if self._detector else ()
        own = [noun] if noun in labels else [x for x in labels if x.endswith(f" {noun}")]
        return [each for each in self._detections(view) if each.label in own] if own else None

    def take_costs(self) -> tuple[int, dict[str, float]]:
        """The visual tokens, and the seconds by stage, since this was last called."""
        costs = sum(self._visual_tokens.values()), self._seconds
        self._visual_tokens, self._seconds = {}, defaultdict(float)
        return costs

    @functools.cached_property
    @needing_an_answer()
    def _can_say_yes(self) -> bool:
        """SmolVLM2-256M says no to everything, which would be taken for evidence of absence."""
        if self.model.name == LANGUAGE_MODEL or self.model.is_large:
            return True
        picture = Image.new("RGB", (256, 256), "lightgrey")
        picture.paste((10, 240, 10), (64, 64, 192, 192))
        question = "Is there a green box in this image?" + YES_OR_NO
        return yes_against_no(self.model.look(picture).likelihoods(question, ("yes", "no"))) > 0

    @functools.cached_property
    def _detector(self) -> "Detector | None":
        from longwatch.models.detector import Detector

        try:
            return load(Detector, DETECTOR, device=self._device)
        except ModelError as error:  # someone who is offline still gets an answer
            self._warnings.append(f"Small things may have been missed. {error}")
            return None

    def _detect(self, view: View) -> "list[Detection]":
        assert self._detector is not None
        picture = self._views.picture(view)
        scale = (_DETECTOR_PIXELS / (picture.width * picture.height)) ** 0.5
        size = round(picture.width * scale), round(picture.height * scale)
        return self._detector.detect(picture.resize(size))

    def _embed(self, view: View) -> np.ndarray:
        return self._library.embed(self._views.picture(view))

    @needing_an_answer()
    def _likelihoods(
        self, view: View | None, question: str, replies: tuple[str, ...]
    ) -> list[float]:
        self._progress("Checking", 0, None)
        key = self._cache_key(view, question, replies)
        if not (entry := Cache().get(*key) if key else None):
            session = self._session(view)
            entry = {
                "likelihoods": np.array(session.likelihoods(question, replies)),
                "tokens": np.array(session.visual_tokens),
            }
            if key:
                Cache().put(entry, *key)
        self._visual_tokens[view] = int(entry["tokens"])
        return entry["likelihoods"].tolist()

    def _cache_key(self, view: View | None, *asked: object) -> tuple[object, ...]:
        if not self.model.cache_key:
            return ()
        picture = view and self._views.picture(view)
        shown = picture and (picture.size, hashlib.sha256(picture.tobytes()).hexdigest())
        return (*self.model.cache_key, "check", shown, *asked)

    def _look(self, view: View | None) -> Session:
        model = self.model
        session = model.look(self._views.picture(view)) if view else model.look_at_blank()
        self._seconds["vision"] += session.vision_s
        self._seconds["prefill"] += session.prefill_s
        return session
