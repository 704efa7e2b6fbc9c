"""Something that answers questions about a video: the interface, and `ask` behind it."""

import functools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from longwatch.asking.opening import Opening, check_options, with_model_loaded
from longwatch.asking.pipeline import Pipeline
from longwatch.asking.showing import CUT_OFF
from longwatch.errors import OptionError, VideoError
from longwatch.learning.evaluation.journal import Reply
from longwatch.learning.evaluation.question import Question
from longwatch.learning.evaluation.transcripts import cues_of
from longwatch.llm import Model
from longwatch.llm.options import check_model_options
from longwatch.models import LANGUAGE_MODEL
from longwatch.options import AnswerKeywords, AskKeywords, ServerKeywords, only, refuse_unknown
from longwatch.video import Video
from longwatch.video.container import check_file

_LETTER_TOKENS, _OPEN_TOKENS = 24, 64
_OF_THE_MACHINE = (*ServerKeywords.__annotations__, "hardware")  # shards may differ in these


class Answerer(Protocol):
    settings: dict[str, Any]  # stored replies are reused only if these are the same

    def answer_all(self, questions: Sequence[Question]) -> Iterator[Reply]:
        """A reply to each of one video's questions, in turn."""


class ModelAnswerer:
    """Answers each question as `ask` would alone, so that their order cannot change a score.

    The model is loaded only if a question is asked. `adjust` gives further options for one video.
    """

    def __init__(
        self,
        options: AnswerKeywords,
        subtitles: bool,
        likelihood: bool,
        adjust: Callable[[Any, Sequence[Question]], Mapping[str, object]] = lambda *_: {},
    ) -> None:
        refuse_unknown(AnswerKeywords, options)
        given = {name: value for name, value in options.items() if value is not None}
        self._options, self._adjust = only(AskKeywords, given), adjust
        self._subtitles, self._likelihood = subtitles, likelihood
        check_model_options(options)
        check_options(self._options)
        if likelihood and given.get("base_url"):
            raise OptionError("A server gives no likelihoods. Leave out --likelihood.")
        if given.get("transcribe") and not subtitles:
            raise OptionError("--transcribe makes subtitles. Give --subtitles too.")
        model = options.get("model") or LANGUAGE_MODEL
        name = model.name if isinstance(model, Model) else os.fspath(model)
        self.settings: dict[str, Any] = {k: v for k, v in given.items() if k not in _OF_THE_MACHINE}
        self.settings |= {"model": name, "subtitles": subtitles, "likelihood": likelihood}

    @functools.cached_property
    def _loaded(self) -> AskKeywords:
        return with_model_loaded(self._options)

    def answer_all(self, questions: Sequence[Question]) -> Iterator[Reply]:
        """A bad video or question fails alone. A model that fails stops the run."""
        video, notes = questions[0].video, []
        try:
            check_file(video)
        except VideoError as error:
            yield from (Reply(key=each.key, error=str(error)) for each in questions)
            return
        adjusted = {**self._loaded, **self._adjust(self._loaded["model"], questions)}
        options = only(AskKeywords, adjusted) | {"speech": self._subtitles}
        try:
            options["subtitles"] = cues_of(questions[0]) if self._subtitles else None
        except OptionError as error:
            options["subtitles"], notes = [], [f"Subtitles were left out: {error}"]
        try:
            if (end_s := questions[0].end_s) and (Video(video).stated_duration_s or 0) > end_s + 1:
                options["end"] = options.get("end") or end_s
            pipeline = Opening(video, options).pipeline()
        except (VideoError, OptionError) as error:
            yield from (Reply(key=each.key, error=str(error)) for each in questions)
            return
        for question in questions:
            try:
                yield self._reply(pipeline, question, notes)
            except (VideoError, OptionError) as error:
                yield Reply(key=question.key, error=f"Question {question.id}: {error}")

    def _reply(self, pipeline: Pipeline, question: Question, notes: list[str]) -> Reply:
        tokens = _LETTER_TOKENS if question.options else _OPEN_TOKENS
        showing = pipeline.showing
        before = showing.session if showing.shown else None
        letters = question.letters if self._likelihood else ""
        answer = pipeline.ask(question.prompt, [], tokens, alone=True, letters=letters)
        vision_s, prefill_s, expected = answer.seconds.vision, answer.seconds.prefill, {CUT_OFF}
        if answer.basis == "model" and showing.shown:
            vision_s = showing.session.encoding_s
            prefill_s += showing.session.prefill_s if showing.session is before else 0.0
            prefill_s += showing.session.spared_prefill_s
            # What a budget leaves out is part of what is measured, and so no cause for a warning.
            expected |= set(showing.shown.warnings) - set(pipeline.source.warnings())
        return Reply(
            key=question.key,
            text=answer.answer,
            duration_s=answer.duration_s,
            frames=len(answer.evidence),
            visual_tokens=answer.visual_tokens,
            vision_s=vision_s,
            prefill_s=prefill_s,
            warnings=[*notes, *(each for each in answer.warnings if each not in expected)],
        )
