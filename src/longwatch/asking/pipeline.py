"""From a question to its answer: plan, retrieve, show the model the frames, and let it reply."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from longwatch.asking.answer import Answer, Cost, Seconds
from longwatch.asking.evidence import Candidates, EvidenceSource, Selection, speech_allowance
from longwatch.asking.notes import Notes, best_lines, findings, verdict
from longwatch.asking.plan import plan_question
from longwatch.errors import OptionError
from longwatch.llm import Model, Session, Turn
from longwatch.progress import Progress

MAX_QUESTION_CHARS = 20_000
ANSWER_TOKENS = 256
CUT_OFF = "The answer was cut off. Raise --max-answer-tokens for the rest."


class Pipeline:
    """One model and one source of evidence. The model's work on its frames is kept for reuse."""

    def __init__(
        self,
        source: EvidenceSource,
        model: Model,
        budget: int,
        relevance: bool,
        speech: bool,
        scan_s: float,
        progress: Progress,
    ) -> None:
        self.source, self.model, self._budget = source, model, budget
        self._relevance, self._speech, self._progress = relevance, speech, progress
        self._seconds = defaultdict(float, scan=scan_s)  # spent since the last answer
        self.shown: Selection | None = None
        self.session: Session

    def ask(
        self,
        question: str,
        history: list[Turn],
        max_tokens: int,
        on_text: Callable[[str], object] | None = None,
        *,
        alone: bool = False,
        letters: str = "",
    ) -> Answer:
        """Answer, and add the turn to `history`.

        Args:
            alone: show exactly the frames that the question would get as the first.
            letters: reply with the likeliest of these, from one forward pass.
        """
        check_question(question, max_tokens)
        source, plan, found = self.source, plan_question(question), Candidates()
        if self._relevance:
            started, found = time.perf_counter(), source.retrieve(plan, self.model, self._budget)
            self._seconds["scan"] += time.perf_counter() - started
        # "And then?" finds nothing of its own, and is about the same frames.
        shown = self.shown if self.shown and history and not found.hits else self.show(found, alone)

        lines = source.speech(shown, found) if self._speech else []
        notes = Notes(best_lines(lines, speech_allowance(self.model)))
        if found.choice:
            notes.findings = verdict(found.choice, source.label)
        else:
            notes.findings = findings(found.events, plan, source.label)
        warnings = self._make_room(notes, question, history, max_tokens)
        told = notes.text(history)
        text = self._timed(self._reply(history, told + question, max_tokens, letters), on_text)
        history.append(Turn(question, text, told))

        if (citation := source.citation(shown, found)) and on_text:
            on_text(citation)
        return self._answer(text + citation, shown, found, warnings)

    def show(self, found: Candidates, exactly: bool = False) -> Selection:
        """Show the model the frames for what was found, unless it has seen them already."""
        wanted = self.source.select(found, self.model, self._budget)
        if self.shown is None or not self.shown.serves(wanted, exactly):
            self.session, self.shown = self.model.watch(wanted.footage, self._progress), wanted
            self._seconds["vision"] += self.session.vision_s
            self._seconds["prefill"] += self.session.prefill_s
        return self.shown

    def _make_room(
        self, notes: Notes, question: str, history: list[Turn], tokens: int
    ) -> list[str]:
        def fits(turns: Sequence[Turn]) -> bool:
            return self.session.fits(turns, notes.text(turns) + question, tokens)

        warnings = []
        while notes.lines and not fits([]):
            del notes.lines[len(notes.lines) * 3 // 4 :]
            warnings = ["The context is full: left out some speech. Lower --max-tokens for more."]
        if not fits([]):
            raise OptionError(
                f"The question and its answer do not fit in the context of {self.model.name} "
                "beside the frames. Shorten it, or lower --max-answer-tokens or --max-tokens."
            )
        turns = len(history)
        while not fits(history):
            del history[0]
        if forgotten := turns - len(history):
            warnings.append(f"The context is full: forgot the oldest {forgotten} questions.")
        return warnings

    def _reply(self, history: list[Turn], prompt: str, tokens: int, letters: str) -> Iterable[str]:
        if letters:
            yield self.session.likeliest(prompt, letters)
        else:
            yield from self.session.reply(history, prompt, tokens)

    def _timed(self, pieces: Iterable[str], on_text: Callable[[str], object] | None) -> str:
        text, started, first = "", time.perf_counter(), None
        for piece in pieces:
            first = first or time.perf_counter()
            piece = piece if text else piece.lstrip()
            text += piece
            if on_text and piece:
                on_text(piece)
        ended = time.perf_counter()
        self._seconds["prefill"] += (first or ended) - started
        self._seconds["decode"] += ended - (first or ended)
        return text.strip()

    def _answer(self, text: str, shown: Selection, found: Candidates, notes: list[str]) -> Answer:
        warnings = [*shown.warnings, *self.source.warnings(), *found.warnings, *notes]
        warnings += [CUT_OFF] if self.session.cut_off else []
        seconds, self._seconds = Seconds(**self._seconds), defaultdict(float)
        at_1_fps = math.ceil(self.source.duration_s)
        return Answer(
            answer=text,
            evidence=list(shown.frames),
            visual_tokens=self.session.visual_tokens,
            at_1_fps=Cost(at_1_fps, at_1_fps * self.model.tokens_per_picture),
            seconds=seconds,
            duration_s=self.source.duration_s,
            model=self.model.name,
            warnings=list(dict.fromkeys([*warnings, *self.session.warnings])),
            hits=found.hits,
            events=found.events,
        )


def check_question(question: str, answer_tokens: int = ANSWER_TOKENS) -> None:
    if not question.strip():
        raise OptionError("The question is empty. Ask something, such as: What happens?")
    if len(question) > MAX_QUESTION_CHARS:
        raise OptionError(f"The question is over {MAX_QUESTION_CHARS:,} characters. Shorten it.")
    if answer_tokens < 1:
        raise OptionError(f"--max-answer-tokens must be at least 1, not {answer_tokens}.")
