"""Putting questions to a model, video by video, and keeping each reply."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from longwatch.asking.fitting import token_budget
from longwatch.errors import OptionError, VideoError
from longwatch.evaluation.candidate import Candidate
from longwatch.evaluation.journal import Journal, Reply
from longwatch.evaluation.question import Question
from longwatch.evaluation.transcripts import cues_of
from longwatch.library.indexing import IndexOptions
from longwatch.llm import DEFAULT_MODEL, Model, ModelOptions, load_model
from longwatch.progress import Progress
from longwatch.speech import Cue
from longwatch.video.container import check_file

_OF_CONVERSATION = ("max_tokens", "close_ups", "relevance", "embedding_model")
_OF_THE_MACHINE = ("device", "base_url", "timeout_s", "hardware")  # shards may differ in these


@dataclass(frozen=True)
class Shard:
    """Every `count`th video from the `number`th on. Twins stay together."""

    number: int = 1
    count: int = 1

    @classmethod
    def of(cls, text: str | None) -> "Shard":
        match = re.fullmatch(r"\s*(\d{1,6})\s*(?:/|of)\s*(\d{1,6})\s*", text or "1/1")
        if not (match and 1 <= int(match[1]) <= int(match[2])):
            raise OptionError(f"--shard takes K/N, from 1/N to N/N, not {text!r}.")
        return cls(int(match[1]), int(match[2]))

    @property
    def suffix(self) -> str:
        return f"-{self.number}-of-{self.count}" * (self.count > 1)

    def take(self, questions: Sequence[Question]) -> list[Question]:
        groups = {question.listed: [question.listed] for question in questions}
        firsts: dict[str, str] = {}
        for question in (each for each in questions if each.twin):
            home = groups[firsts.setdefault(question.twin, question.listed)]
            if (other := groups[question.listed]) is not home:
                home += other
                groups |= dict.fromkeys(other, home)
        leaders = list(dict.fromkeys(group[0] for group in groups.values()))
        own = set(leaders[self.number - 1 :: self.count])
        if not own:
            raise OptionError(f"There are too few videos for {self.count} shards. Use fewer.")
        return [question for question in questions if groups[question.listed][0] in own]


class Exam:
    """One way of asking. Its model is loaded only if a question is still to be asked.

    Args:
        options: those of `Conversation`.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Model | None,
        subtitles: bool,
        likelihood: bool,
        options: dict[str, Any],
    ) -> None:
        self._named, self._subtitles, self._likelihood = model, subtitles, likelihood
        options = {name: value for name, value in options.items() if value is not None}
        self._loading = {f.name: options[f.name] for f in fields(ModelOptions) if f.name in options}
        self._asking = {name: value for name, value in options.items() if name not in self._loading}
        ModelOptions(**self._loading)
        IndexOptions.of({k: v for k, v in self._asking.items() if k not in _OF_CONVERSATION})
        if isinstance(model, Model) and self._loading:
            raise OptionError(
                f"The model is loaded: give {', '.join(self._loading)} to load_model."
            )
        if likelihood and options.get("base_url"):
            raise OptionError("A server gives no likelihoods. Leave out --likelihood.")
        if options.get("transcribe") and not subtitles:
            raise OptionError("--transcribe makes subtitles. Give --subtitles too.")
        self.name = model.name if isinstance(model, Model) else os.fspath(model or DEFAULT_MODEL)
        self.settings = {"model": self.name, "subtitles": subtitles, "likelihood": likelihood}
        self.settings |= {k: v for k, v in options.items() if k not in _OF_THE_MACHINE}

    @functools.cached_property
    def model(self) -> Model:
        named = self._named
        if not isinstance(named, Model):
            named = load_model(named, **self._loading)
        token_budget(named, self._asking.get("max_tokens"), self._asking.get("max_frames"))
        return named

    def sit(
        self,
        questions: Sequence[Question],
        folder: Path,
        shard: Shard,
        progress: Progress,
        adjust: Callable[[list[Question]], dict[str, Any]] = lambda _: {},
    ) -> dict[str, Reply]:
        """Every reply by its key. `adjust` gives further options for one video's questions."""
        journal, waiting = Journal(folder, shard.suffix, self.settings), defaultdict(list)
        unique = {question.key: question for question in questions}
        for key, question in unique.items():
            if key not in journal.replies or journal.replies[key].error:
                waiting[question.video, question.subtitles].append(question)
        done = len(unique) - sum(map(len, waiting.values()))
        for own in waiting.values():
            progress("Answering", done, len(unique))
            for reply in self._replies(own, adjust):
                journal.add(reply)
                progress("Answering", done := done + 1, len(unique))
        return journal.replies

    def _replies(
        self, questions: list[Question], adjust: Callable[[list[Question]], dict[str, Any]]
    ) -> Iterator[Reply]:
        """A bad video or question fails alone. A model that fails stops the run."""

        def failed(question: Question, error: Exception) -> Reply:
            return Reply(key=question.key, error=str(error))

        try:
            check_file(questions[0].video)
        except VideoError as error:
            yield from (failed(question, error) for question in questions)
            return
        options = {"model": self.model, **self._asking, **adjust(questions)}
        cues, notes = self._speech(questions[0])
        try:
            candidate = Candidate(
                questions[0].video,
                eager=False,
                speech=self._subtitles,
                subtitles=cues,
                device=self._loading.get("device"),
                **options,
            )
        except (VideoError, OptionError) as error:
            yield from (failed(question, error) for question in questions)
            return
        for question in questions:
            try:
                reply = candidate.sit(question, likelihood=self._likelihood)
                yield replace(reply, warnings=[*notes, *reply.warnings])
            except (VideoError, OptionError) as error:
                yield failed(question, OptionError(f"Question {question.id}: {error}"))

    def _speech(self, question: Question) -> tuple[list[Cue] | None, list[str]]:
        try:
            return cues_of(question) if self._subtitles else None, []
        except OptionError as error:
            return [], [f"Subtitles were left out: {error}"]
