"""Something that answers questions about a video: the interface, and `ask` behind it."""

import functools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from longwatch.asking.opening import check_options, open_pipeline, with_model_loaded
from longwatch.asking.options import AnswerKeywords, AskKeywords
from longwatch.asking.pipeline import CUT_OFF, Pipeline
from longwatch.errors import OptionError, VideoError
from longwatch.evaluation.journal import Reply
from longwatch.evaluation.question import Question
from longwatch.evaluation.transcripts import cues_of
from longwatch.keywords import only, refuse_unknown
from longwatch.llm import DEFAULT_MODEL, Model, ModelOptions
from longwatch.llm.options import ModelKeywords
from longwatch.video.container import check_file

_LETTER_TOKENS, _OPEN_TOKENS = 24, 64
_OF_THE_MACHINE = ("device", "base_url", "timeout_s", "hardware")  # shards may differ in these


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
        ModelOptions(**only(ModelKeywords, given))
        check_options(self._options)
        if likelihood and given.get("base_url"):
            raise OptionError("A server gives no likelihoods. Leave out --likelihood.")
        if given.get("transcribe") and not subtitles:
            raise OptionError("--transcribe makes subtitles. Give --subtitles too.")
        model = options.get("model") or DEFAULT_MODEL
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
            pipeline = open_pipeline(video, options)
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
        before, letters = pipeline.shown, question.letters if self._likelihood else ""
        answer = pipeline.ask(question.prompt, [], tokens, alone=True, letters=letters)
        assert pipeline.shown is not None
        shared_s = pipeline.session.prefill_s if pipeline.shown is before else 0.0
        # What a budget leaves out is part of what is measured, and so is no cause for a warning.
        expected = {CUT_OFF, *pipeline.shown.warnings} - set(pipeline.source.warnings())
        return Reply(
            key=question.key,
            text=answer.answer,
            duration_s=answer.duration_s,
            frames=len(answer.evidence),
            visual_tokens=answer.visual_tokens,
            vision_s=pipeline.session.encoding_s,
            prefill_s=answer.seconds.prefill + shared_s,
            warnings=[*notes, *(each for each in answer.warnings if each not in expected)],
        )
