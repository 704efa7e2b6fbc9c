"""An open question: the model is shown several frames, and writes the answer."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from longwatch.asking.evidence import Evidence, Selection, speech_allowance
from longwatch.asking.looking import BRIEFLY
from longwatch.asking.notes import Notes, best_lines
from longwatch.asking.thinning import thinned
from longwatch.common.progress import Progress
from longwatch.errors import OptionError
from longwatch.library import Hit
from longwatch.llm import Model, Session, Turn
from longwatch.llm.interface import ContextFullError, NoAnswerError, Tool

CUT_OFF = "The answer was cut off. Raise --max-answer-tokens for the rest."

OnText = Callable[[str], object]


@dataclass(frozen=True)
class Request:
    question: str
    max_tokens: int
    on_text: OnText | None
    letters: str  # reply with the likeliest of these, from one forward pass
    brief: bool  # ask for a few words, and hold them back until they have been weighed
    alone: bool = False  # show exactly the frames that the question would get as the first


@dataclass(frozen=True)
class Written:
    """`certainty` is set if the text was held back, and the text is None if the model gave none.

    The time adapter's certainty `is_fitted` already.
    """

    text: str | None
    certainty: float | None
    warnings: list[str]
    is_fitted: bool = False


class Showing:
    """The model's work on its frames is kept for reuse. `seconds` adds up what it has cost."""

    def __init__(
        self, source: Evidence, model: Model, budget: int, speech: bool, progress: Progress
    ) -> None:
        self._source, self._model, self._budget = source, model, budget
        self._speech, self._progress = speech, progress
        self.seconds = defaultdict[str, float](float)
        self.shown: Selection | None = None
        self.session: Session
        self._shown_in: object = None  # the source's state at the time
        self._overview: tuple[object, Selection] | None = None

    def overview(self) -> Selection:
        """The frames that cover all the allowed footage, whatever the question."""
        state = self._source.state()
        if self._overview is None or self._overview[0] != state:
            self._overview = state, self._source.select([], self._model, self._budget)
        return self._overview[1]

    def still_allowed(self) -> Selection | None:
        """The frames that were last shown, unless another period or footage is now asked about."""
        return self.shown if self._shown_in == self._source.state() else None

    def show(
        self, hits: Sequence[Hit] = (), only: bool = False, exactly: bool = False
    ) -> Selection:
        """Show the frames of `hits` and, unless `only`, others that cover the rest.

        A model that has seen those frames is not shown them again, unless it must be `exactly` so.
        """
        source, budget = self._source, self._budget
        choose = source.focus if only else source.select
        wanted = choose(hits, self._model, budget) if hits else self.overview()
        if (shown := self.still_allowed()) and shown.serves(wanted, exactly or only):
            wanted = shown
        self.watch(wanted)
        return wanted

    def watch(self, selection: Selection) -> None:
        """Have the model read the frames, unless it just has."""
        self._shown_in = self._source.state()
        if selection is not self.shown:
            self.session = self._model.watch(selection.footage, self._progress)
            self.shown = selection
            self.seconds["vision"] += self.session.vision_s
            self.seconds["prefill"] += self.session.prefill_s

    def write(
        self, request: Request, history: list[Turn], hits: Sequence[Hit], tools: Sequence[Tool]
    ) -> Written:
        """Have the model answer from the frames that it was last shown, and add to `history`."""
        assert self.shown is not None
        if written := self._from_times(request, history):
            return written
        lines = self._source.speech(self.shown, hits) if self._speech else []
        notes = Notes(best_lines(lines, speech_allowance(self._model)))
        whole, left_out = self.shown, dict[str, str]()
        if len(notes.lines) < len(lines):
            left_out["speech"] = (
                f"The model was told {len(notes.lines):,} of the {len(lines):,} lines that are "
                "said or written: those nearest to the question, or to its frames."
            )
        while True:
            try:
                written = self._write(request, history, notes, tools)
            except NoAnswerError as error:
                written = Written(None, None, [*self.shown.warnings, str(error)])
            except ContextFullError as error:
                left_out |= self._shorten(error, whole, notes, history)
                continue
            return replace(written, warnings=[*written.warnings, *left_out.values()])

    def _from_times(self, request: Request, history: list[Turn]) -> Written | None:
        """The time adapter's answer, if it has one. The frames must cover one video."""
        assert self.shown is not None
        if not self.shown.covers_one_video:
            return None
        started = time.perf_counter()
        answers = self.session.answers_in_time(request.question)
        self.seconds["prefill"] += time.perf_counter() - started
        if not answers or (request.letters and {*answers} != {*request.letters}):
            return None
        history.append(Turn(request.question, text := max(answers, key=answers.__getitem__)))
        return Written(text, answers[text], self.shown.warnings, is_fitted=True)

    def _shorten(
        self, error: ContextFullError, whole: Selection, notes: Notes, history: list[Turn]
    ) -> dict[str, str]:
        """A server shows what its context holds only by failing. It returns warnings, by topic."""
        assert self.shown is not None
        count, left_out = len(self.shown.footage.pictures), {}
        if count <= 1 and not (notes.lines or history):
            raise error

        def fewer(count: int) -> int:
            return min(round(count * error.share), count - 1)

        if len(history) > 1 or (history and count <= 1):  # a follow-up needs the last turn most
            del history[: len(history) - max(fewer(len(history)), count > 1)]
            left_out["history"] = "The context is full: forgot the oldest questions."
        if notes.lines:
            del notes.lines[fewer(len(notes.lines)) :]
            left_out["speech"] = "The context is full: left out some speech."
        if count > 1:
            shown = thinned(whole, most := max(fewer(count), 1))
            warning = (
                f"The server's context holds only {most} of the {len(whole.footage.pictures)} "
                "pictures, so the answer rests on those. Give the server a longer context."
            )
            self.watch(replace(shown, warnings=[*whole.warnings, warning]))
        return left_out

    def _write(
        self, request: Request, history: list[Turn], notes: Notes, tools: Sequence[Tool]
    ) -> Written:
        assert self.shown is not None
        question, on_text = request.question, request.on_text
        ending = BRIEFLY if request.brief and not question.endswith(BRIEFLY) else ""
        warnings = self._make_room(notes, question + ending, history, request.max_tokens)
        told = notes.text(history)
        pieces = self._pieces(request, history, told + question + ending, tools)
        is_held = request.brief and self.session.certainty is not None
        text = self._timed(pieces, None if is_held else on_text)
        text = text.partition("\n")[0] if is_held else text  # it may go on to repeat itself
        history.append(Turn(question, text, told))
        warnings += [CUT_OFF] if self.session.cut_off else []
        certainty = self.session.certainty if is_held else None
        return Written(text, certainty, [*self.shown.warnings, *warnings, *self.session.warnings])

    def _pieces(
        self, request: Request, history: list[Turn], prompt: str, tools: Sequence[Tool]
    ) -> Iterable[str]:
        if request.letters:
            yield self.session.likeliest(prompt, request.letters)
        else:
            yield from self.session.reply_with_tools(history, prompt, request.max_tokens, tools)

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
                f"The question and its answer do not fit in the context of {self._model.name} "
                "beside the frames. Shorten it, or lower --max-answer-tokens or --max-tokens."
            )
        turns = len(history)
        while not fits(history):
            del history[0]
        if forgotten := turns - len(history):
            warnings.append(f"The context is full: forgot the oldest {forgotten} questions.")
        return warnings

    def _timed(self, pieces: Iterable[str], on_text: OnText | None) -> str:
        text, started, first = "", time.perf_counter(), None
        for piece in pieces:
            first = first or time.perf_counter()
            piece = piece if text else piece.lstrip()
            text += piece
            if on_text and piece:
                on_text(piece)
        ended = time.perf_counter()
        self.seconds["prefill"] += (first or ended) - started
        self.seconds["decode"] += ended - (first or ended)
        return text.strip()
