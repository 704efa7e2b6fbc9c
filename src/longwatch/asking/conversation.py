"""`ask`, and the `Conversation` that it is one turn of."""

import math
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from longwatch.asking.answer import Answer, Cost, Seconds
from longwatch.asking.archive import Archive
from longwatch.asking.gist import gist_of
from longwatch.asking.loading import load_in_background
from longwatch.asking.material import Leads, Material, View, speech_allowance
from longwatch.asking.notes import Notes, best_lines, findings, verdict
from longwatch.asking.one_video import OneVideo
from longwatch.cache import Cache
from longwatch.errors import OptionError
from longwatch.library import Library
from longwatch.library.indexing import IndexOptions
from longwatch.library.queries import Name, listed, refuse_with_library
from longwatch.llm import Model, ModelOptions, Session, Turn
from longwatch.progress import Progress, silent
from longwatch.sampling import KeyFrame
from longwatch.scanning import cached_scan, open_video
from longwatch.speech import Cue
from longwatch.speech.subtitles import read_subtitles

MAX_QUESTION_CHARS = 20_000
_ANSWER_TOKENS = 256


class Conversation:
    """A model that has watched a video. It looks again only if a question needs other frames.

    Args:
        video: a file; or a `Library`, to ask across all its videos, or those in `videos`.
        model: a Hub name or folder, a server's name for a model, or one from `llm.load_model`.
        max_tokens: the budget of visual tokens. The default suits the device.
        close_ups: add an enlarged crop of each event that is too small for the model to see.
        relevance: search the video for each question, with `embedding_model`, where that helps.
        speech: give the model the subtitles or transcript near its frames.
        subtitles: a file of them, or cues, in place of the video's own.
        eager: watch the video now, rather than when the first question is known.
        options: the fields of `SamplingOptions`, `ModelOptions` and `IndexOptions`.
    """

    def __init__(
        self,
        video: str | os.PathLike[str] | Library,
        *,
        model: str | os.PathLike[str] | Model | None = None,
        max_tokens: int | None = None,
        close_ups: bool = True,
        relevance: bool = True,
        speech: bool = True,
        subtitles: Name | Sequence[Cue] | None = None,
        videos: Name | Sequence[Name] = (),
        embedding_model: Name | None = None,
        eager: bool = True,
        progress: Progress = silent,
        **options: Any,
    ) -> None:
        model_options = {
            f.name: options.pop(f.name) for f in fields(ModelOptions) if f.name in options
        }
        device = model_options.get("device")
        if isinstance(model, Model):  # it has its device, but the embedding model needs one too
            model_options.pop("device", None)
        reading = IndexOptions.of(options)
        max_frames = reading.sampling.max_frames
        self._relevance, self._speech, self._progress = relevance, speech, progress
        self._unbilled: dict[str, float] = defaultdict(float)  # the fields of `Seconds`
        self._material: Material
        if isinstance(video, Library):
            refuse_with_library(options, but=["max_frames"])
            if subtitles is not None:
                raise OptionError("--subtitles is for one video. A library has its own.")
            self._material = Archive(video, listed(videos), max_frames, close_ups, progress)
            loading = load_in_background(model, model_options, max_tokens, max_frames)
        elif videos:
            raise OptionError(
                "`videos` chooses among a library's. Pass a Library, or leave it out."
            )
        else:
            source = open_video(video, reading.sampling)
            if isinstance(subtitles, str | os.PathLike):
                subtitles = read_subtitles(Path(subtitles))
            loading = load_in_background(model, model_options, max_tokens, max_frames)

            def scan_progress(stage: str, done: float, total: float | None) -> None:
                if loading.done():
                    loading.result()  # a model that failed should not wait for an hour's scan
                progress(stage, done, total)

            with self._billing("scan"):
                scan = cached_scan(source, reading.sampling, Cache(), scan_progress)
            embedding = {"embedding_model": embedding_model, "device": device}
            cues = subtitles if speech else []
            self._material = OneVideo(source, scan, reading, embedding, cues, close_ups, progress)
        if not loading.done():
            progress("Loading the model", 0, None)
        self.model, self._budget = loading.result()

        self.history: list[Turn] = []
        self.frames: list[KeyFrame] = []
        self.warnings: list[str] = []
        self._troubles: list[str] = []  # of the last question, apart from what budgets left out
        self._view: View | None = None
        self._session: Session
        if eager and not isinstance(video, Library):
            self._look(Leads())

    def ask(
        self,
        question: str,
        *,
        max_answer_tokens: int = _ANSWER_TOKENS,
        on_text: Callable[[str], object] | None = None,
    ) -> Answer:
        """Answer in the light of `history`, and add to it. `on_text` gets the text as it comes."""
        check_question(question, max_answer_tokens)
        gist, leads = gist_of(question), Leads()
        if self._relevance:
            with self._billing("scan"):
                leads = self._material.leads(gist, self.model, self._budget)
        view = self._look(leads)
        lines = self._material.speech(view, leads) if self._speech else []
        label = self._material.label
        found = (
            verdict(leads.choice, label) if leads.choice else findings(leads.events, gist, label)
        )
        notes = Notes(best_lines(lines, speech_allowance(self.model)), found)
        warnings = self._make_room(notes, question, max_answer_tokens)
        told = notes.text(self.history)
        text = self._reply(told + question, max_answer_tokens, on_text)
        self.history.append(Turn(question, text, told))

        if (citation := self._material.citation(view, leads)) and on_text:
            on_text(citation)
        self._troubles = [*leads.warnings, *warnings, *self._session.warnings]
        if self._session.cut_off:
            warnings.append("The answer was cut off. Raise --max-answer-tokens for the rest.")
        warnings = [*self.warnings, *self._material.warnings(), *leads.warnings, *warnings]
        seconds, self._unbilled = Seconds(**self._unbilled), defaultdict(float)
        at_1_fps = math.ceil(self._material.duration_s)
        return Answer(
            answer=text + citation,
            evidence=list(self.frames),
            visual_tokens=self._session.visual_tokens,
            at_1_fps=Cost(at_1_fps, at_1_fps * self.model.tokens_per_picture),
            seconds=seconds,
            duration_s=self._material.duration_s,
            model=self.model.name,
            warnings=list(dict.fromkeys([*warnings, *self._session.warnings])),
            hits=leads.hits,
            events=leads.events,
        )

    def _look(self, leads: Leads) -> View:
        """Show the model other frames, unless those that it has seen hold what is wanted."""
        if self._view is not None and self.history and not leads.hits:
            return self._view  # "And then?" is about the same frames
        view = self._material.view(leads, self.model, self._budget)
        if self._view is None or not self._serves(self._view, view):
            self._session = self.model.watch(view.footage, self._progress)
            self._view, self.frames, self.warnings = view, view.frames, view.warnings
            self._unbilled["vision"] += self._session.vision_s
            self._unbilled["prefill"] += self._session.prefill_s
        return self._view

    def _serves(self, seen: View, wanted: View) -> bool:
        return seen.shows(wanted.wanted or wanted.frames)

    @contextmanager
    def _billing(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self._unbilled[stage] += time.perf_counter() - started

    def _make_room(self, notes: Notes, question: str, answer_tokens: int) -> list[str]:
        def fits(history: Sequence[Turn]) -> bool:
            return self._session.fits(history, notes.text(history) + question, answer_tokens)

        warnings = []
        while notes.lines and not fits([]):
            del notes.lines[len(notes.lines) * 3 // 4 :]
            warnings = ["The context is full: left out some speech. Lower --max-tokens for more."]
        if not fits([]):
            raise OptionError(
                f"The question and its answer do not fit in the context of {self.model.name} "
                "beside the frames. Shorten it, or lower --max-answer-tokens or --max-tokens."
            )
        turns = len(self.history)
        while not fits(self.history):
            del self.history[0]
        if forgotten := turns - len(self.history):
            warnings.append(f"The context is full: forgot the oldest {forgotten} questions.")
        return warnings

    def _reply(self, prompt: str, max_tokens: int, on_text: Callable[[str], object] | None) -> str:
        text, started, first = "", time.perf_counter(), None
        for piece in self._session.reply(self.history, prompt, max_tokens):
            first = first or time.perf_counter()
            piece = piece if text else piece.lstrip()
            text += piece
            if on_text and piece:
                on_text(piece)
        ended = time.perf_counter()
        self._unbilled["prefill"] += (first or ended) - started
        self._unbilled["decode"] += ended - (first or ended)
        return text.strip()


def ask(
    video: str | os.PathLike[str] | Library,
    question: str,
    *,
    max_answer_tokens: int = _ANSWER_TOKENS,
    on_text: Callable[[str], object] | None = None,
    **options: Any,
) -> Answer:
    """Answer one question about a video or a library. `options` are those of `Conversation`."""
    check_question(question, max_answer_tokens)
    conversation = Conversation(video, eager=False, **options)
    return conversation.ask(question, max_answer_tokens=max_answer_tokens, on_text=on_text)


def check_question(question: str, answer_tokens: int = _ANSWER_TOKENS) -> None:
    if not question.strip():
        raise OptionError("The question is empty. Ask something, such as: What happens?")
    if len(question) > MAX_QUESTION_CHARS:
        raise OptionError(f"The question is over {MAX_QUESTION_CHARS:,} characters. Shorten it.")
    if answer_tokens < 1:
        raise OptionError(f"--max-answer-tokens must be at least 1, not {answer_tokens}.")
