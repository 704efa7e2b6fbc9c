"""`ask`, and the `Conversation` that it is one turn of."""

import math
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, fields, replace
from typing import Any

from longwatch.asking.fitting import fit, token_budget
from longwatch.asking.pictures import Pictures
from longwatch.cache import Cache
from longwatch.errors import OptionError
from longwatch.llm import Model, ModelOptions, Turn, load_model
from longwatch.progress import Progress, silent
from longwatch.sampling import KeyFrame, SamplingOptions
from longwatch.scanning import cached_scan, open_video

MAX_QUESTION_CHARS = 20_000
_ANSWER_TOKENS = 256


@dataclass(frozen=True)
class Seconds:
    """Where an answer's time went. Work shared by a conversation counts for its first answer."""

    scan: float = 0.0
    vision: float = 0.0
    prefill: float = 0.0
    decode: float = 0.0


@dataclass(frozen=True)
class Cost:
    frames: int
    visual_tokens: int


@dataclass(frozen=True)
class Answer:
    """`evidence` is every frame that the model saw; `at_1_fps` is what a fixed rate would cost."""

    answer: str
    evidence: list[KeyFrame]
    visual_tokens: int
    at_1_fps: Cost
    seconds: Seconds
    duration_s: float
    model: str
    warnings: list[str]


class Conversation:
    """A model that has watched a video. Only the first question pays for that.

    Args:
        model: a Hub name or folder, a server's name for a model, or one from `llm.load_model`.
        max_tokens: the budget of visual tokens. The default suits the device.
        close_ups: add an enlarged crop of each event that is too small for the model to see.
        options: the fields of `SamplingOptions` and `ModelOptions`.
    """

    def __init__(
        self,
        video: str | os.PathLike[str],
        *,
        model: str | os.PathLike[str] | Model | None = None,
        max_tokens: int | None = None,
        close_ups: bool = True,
        progress: Progress = silent,
        **options: Any,
    ) -> None:
        model_options = {
            f.name: options.pop(f.name) for f in fields(ModelOptions) if f.name in options
        }
        sampling = SamplingOptions(**options)
        source = open_video(video, sampling)
        loading = _load_in_background(model, model_options, max_tokens, sampling.max_frames)

        def scan_progress(stage: str, done: float, total: float | None) -> None:
            if loading.done():
                loading.result()  # a model that failed should not wait for an hour's scan
            progress(stage, done, total)

        started = time.perf_counter()
        scan = cached_scan(source, sampling, Cache(), scan_progress)
        scan_s = time.perf_counter() - started
        if not loading.done():
            progress("Loading the model", 0, None)
        self.model, budget = loading.result()

        pictures = Pictures(source, scan.end_s, close_ups, progress)
        self.frames, footage = fit(scan, pictures, self.model, budget, sampling.max_frames)
        self._session = self.model.watch(footage, progress)

        self.history: list[Turn] = []
        self.warnings = scan.warnings + scan.left_out(self.frames)
        self._duration_s = round(scan.end_s - scan.start_s, 6)
        self._unbilled = Seconds(scan_s, self._session.vision_s, self._session.prefill_s)

    def ask(
        self,
        question: str,
        *,
        max_answer_tokens: int = _ANSWER_TOKENS,
        on_text: Callable[[str], object] | None = None,
    ) -> Answer:
        """Answer in the light of `history`, and add to it. `on_text` gets the text as it comes."""
        _check_question(question, max_answer_tokens)
        warnings = self._make_room(question, max_answer_tokens)
        text, started, first = "", time.perf_counter(), None
        for piece in self._session.reply(self.history, question, max_answer_tokens):
            first = first or time.perf_counter()
            piece = piece if text else piece.lstrip()
            text += piece
            if on_text and piece:
                on_text(piece)
        ended = time.perf_counter()
        if self._session.cut_off:
            warnings.append("The answer was cut off. Raise --max-answer-tokens for the rest.")

        self.history.append(Turn(question, text.strip()))
        seconds, self._unbilled, first = self._unbilled, Seconds(), first or ended
        at_1_fps = math.ceil(self._duration_s)
        return Answer(
            answer=text.strip(),
            evidence=list(self.frames),
            visual_tokens=self._session.visual_tokens,
            at_1_fps=Cost(at_1_fps, at_1_fps * self.model.tokens_per_picture),
            seconds=replace(
                seconds, prefill=seconds.prefill + first - started, decode=ended - first
            ),
            duration_s=self._duration_s,
            model=self.model.name,
            warnings=[*self.warnings, *self._session.warnings, *warnings],
        )

    def _make_room(self, question: str, answer_tokens: int) -> list[str]:
        if not self._session.fits([], question, answer_tokens):
            raise OptionError(
                f"The question and its answer do not fit in the context of {self.model.name} "
                "beside the frames. Shorten it, or lower --max-answer-tokens or --max-tokens."
            )
        turns = len(self.history)
        while not self._session.fits(self.history, question, answer_tokens):
            del self.history[0]
        forgotten = turns - len(self.history)
        return [f"The context is full: forgot the oldest {forgotten} questions."] * bool(forgotten)


def ask(
    video: str | os.PathLike[str],
    question: str,
    *,
    max_answer_tokens: int = _ANSWER_TOKENS,
    on_text: Callable[[str], object] | None = None,
    **options: Any,
) -> Answer:
    """Answer one question about a video. `options` are those of `Conversation`."""
    _check_question(question, max_answer_tokens)
    conversation = Conversation(video, **options)
    return conversation.ask(question, max_answer_tokens=max_answer_tokens, on_text=on_text)


def _check_question(question: str, answer_tokens: int) -> None:
    if not question.strip():
        raise OptionError("The question is empty. Ask something, such as: What happens?")
    if len(question) > MAX_QUESTION_CHARS:
        raise OptionError(f"The question is over {MAX_QUESTION_CHARS:,} characters. Shorten it.")
    if answer_tokens < 1:
        raise OptionError(f"--max-answer-tokens must be at least 1, not {answer_tokens}.")


def _load_in_background(
    model: str | os.PathLike[str] | Model | None,
    options: dict[str, Any],
    max_tokens: int | None,
    max_frames: int | None,
) -> Future[tuple[Model, int]]:
    """The model and its token budget, made ready while the video is scanned."""
    if isinstance(model, Model) and options:
        raise OptionError(f"The model is loaded already: give {', '.join(options)} to load_model.")
    future: Future[tuple[Model, int]] = Future()

    def load() -> None:
        try:
            name = os.fspath(model) if isinstance(model, os.PathLike) else model
            loaded = name if isinstance(name, Model) else load_model(name, **options)
            future.set_result((loaded, token_budget(loaded, max_tokens, max_frames)))
        except BaseException as error:
            future.set_exception(error)

    # A daemon, unlike an executor's worker, does not make Ctrl-C wait for a download.
    threading.Thread(target=load, name="longwatch-load", daemon=True).start()
    return future
