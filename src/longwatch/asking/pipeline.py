"""From a question to its answer: parse, execute, reply."""

import functools
import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from longwatch.asking import replies
from longwatch.asking.answer import Answer, Cost, Seconds, events_of
from longwatch.asking.budget import frames_of
from longwatch.asking.calibration import calibration_of
from longwatch.asking.early import from_a_beginning, may_end_early
from longwatch.asking.evidence import Evidence
from longwatch.asking.finding import Finding
from longwatch.asking.looking import Looking, UnfitModelError
from longwatch.asking.periods import Periods
from longwatch.asking.plan import Plan, Subject
from longwatch.asking.planning import parse
from longwatch.asking.planning.places import with_zones
from longwatch.asking.planning.taught import with_taught
from longwatch.asking.replies import model_words, wording
from longwatch.asking.replies.from_words import FromWords
from longwatch.asking.replies.reply import Context, Reply
from longwatch.asking.retrieve import Retriever
from longwatch.asking.showing import OnText, Request, Showing
from longwatch.asking.tools import Tools
from longwatch.asking.verify import Verifier
from longwatch.asking.witness import Witness
from longwatch.common.progress import silent
from longwatch.common.text import valid_text
from longwatch.errors import ModelError, OptionError, ServerError
from longwatch.library import Library
from longwatch.library.results import unsearched_warning
from longwatch.library.zones import for_camera, named
from longwatch.llm import Model, Turn
from longwatch.options import AskKeywords
from longwatch.video.recordings import Recording, RecordingFilter

MAX_QUESTION_CHARS = 20_000
ANSWER_TOKENS = 256

_RECALLED_TURNS = 8


class Pipeline:
    """One model and one source of evidence. What either has worked out is kept for reuse."""

    def __init__(
        self, source: Evidence, model: Model, budget: int, options: AskKeywords, scan_s: float
    ) -> None:
        self.source, self.model, self._budget, self._options = source, model, budget, options
        self._speech, self._progress = options.get("speech", True), options.get("progress", silent)
        self.showing = Showing(source, model, budget, self._speech, self._progress)
        self._plans = options.get("relevance", True)
        self._scan_s = scan_s  # it counts for the first answer
        self._warnings: list[str] = []  # of the question that is being answered
        self._words = FromWords(source, model, options, self._warnings)
        self.earlier: Plan | None = None  # what a follow-up refers to
        source.allowed = Periods(source.recordings, options).given

    def ask(
        self,
        question: str | Plan,
        history: list[Turn],
        max_tokens: int,
        on_text: OnText | None = None,
        *,
        alone: bool = False,
        letters: str = "",
    ) -> Answer:
        """Answer, and add the turn to `history`.

        Args:
            alone: show exactly the frames that the question would get as the first.
            letters: the model replies with the likeliest of these, from one forward pass.
        """
        asked = checked_question(question, max_tokens)
        self._warnings.clear()
        self._words.fallback = None
        if self.source.refresh():
            self.__dict__.pop("_verifier", None)  # what it has seen may be of another file
        started, earlier = time.perf_counter(), self.earlier if history else None
        periods = Periods(self.source.recordings, self._options)
        plan = self._plan(asked if isinstance(question, str) else question, earlier, periods)
        self.source.allowed = plan.filter
        is_free = self.model.is_large or plan.lettered or plan.kind == "describe"
        request = Request(asked, max_tokens, on_text, letters, self._plans and not is_free, alone)

        context, findings, reply = self._reply(plan, request, periods, isinstance(question, str))
        if self._words.fallback and reply.text and reply.found is False and plan.kind != "exists":
            reply = self._words.fallback  # what it takes for granted may be only spoken of
        for name in (each.taught for each in plan.subjects if each.taught):
            if context and (count := context.retriever.recalls(name).count(0)):
                self._warnings.append(unsearched_warning(name, count))
        places = [each.place for each in plan.subjects if each.place]
        if places and context and not (reply.sure and reply.found):
            self._warnings.append(
                f"No zone is named in {places[0]!r}, so it was looked for in the picture, and not "
                'surely found. Name it with `longwatch zone add`, or --zone "NAME=X,Y X,Y X,Y".'
            )
        is_written = reply.text is None
        if is_written:
            reply = self._write(plan, context, reply, request, history)
        else:
            reply = periods.with_gaps(reply, plan, self.source.unreadable(), self._warnings)
            history.append(Turn(asked, reply.in_words()))
            if on_text:
                on_text(reply.in_words())
        if reply.basis in ("speech", "text") and not plan.is_of_speech and plan.kind != "account":
            plan = replace(plan, kind="said", subjects=[Subject(thing=plan.question or None)])
        self.earlier = plan if plan.subjects and not plan.is_of_speech else earlier
        took_s = time.perf_counter() - started
        return self._answer(plan, context, findings, reply, is_written, took_s)

    def plan_to_settle(self, question: str | Plan) -> Plan | None:
        """The plan of a first question, if a beginning of the video might settle it."""
        if self.model.is_large and isinstance(question, str):
            return None  # it would be asked for the plan a second time
        periods = Periods(self.source.recordings, self._options)
        plan = self._plan(question, None, periods, is_scanned=False)
        is_of_pictures = may_end_early(plan) and not self._words.might_transcribe(plan)
        return plan if is_of_pictures and not self._warnings else None

    def settle(self, plan: Plan) -> Answer | None:
        """Its answer, if a beginning gives one."""
        started, periods = time.perf_counter(), Periods(self.source.recordings, self._options)
        early = from_a_beginning(plan, self.source, functools.partial(self._context, plan, periods))
        return early and self._answer(plan, *early, False, time.perf_counter() - started)

    def recall(self, history: Sequence[Turn]) -> None:
        """Take up a conversation that was held elsewhere. Its plans find the same sightings."""
        self.earlier, periods = None, Periods(self.source.recordings, self._options)
        for turn in history[-_RECALLED_TURNS:]:
            plan = self._plan(turn.question, self.earlier, periods)
            self.earlier = plan if plan.subjects and not plan.is_of_speech else self.earlier

    def _plan(
        self, question: str | Plan, earlier: Plan | None, periods: Periods, is_scanned: bool = True
    ) -> Plan:
        """Only a scan tells where the halves of a video meet, since its header may be wrong."""
        if isinstance(question, Plan):
            return self._with_names(periods.limited(question, RecordingFilter()))
        if not self._plans:
            return periods.limited(Plan(question=question), RecordingFilter())
        self._progress("Planning", 0, None)
        rest, wanted = periods.split(question)
        duration_s = (
            self.source.duration_s if is_scanned and len(self.source.recordings) == 1 else None
        )
        given = (earlier, self.model, duration_s, self._warnings)
        plan = parse(rest, *given)
        if plan.is_of_speech and len(self.source.recordings) == 1 and rest != question:
            plan, wanted = parse(question, *given), RecordingFilter()  # a topic: "Monday"
        return self._with_names(periods.limited(plan, wanted))

    def _with_names(self, plan: Plan) -> Plan:
        """Zones and taught events. Only the zones of the cameras that it asks about count."""
        every = [*self.source.scanned().zones, *self.source.zones]
        cameras = filter(plan.filter.has_camera, self.source.recordings if every else ())
        zones = [zone for each in cameras for zone in for_camera(every, each)]
        for subject in (each for each in plan.subjects if each.zone and not each.among):
            named(zones, subject.zone or "")
        return with_taught(with_zones(plan, {each.name for each in zones}), self.source.taught())

    def _reply(
        self, plan: Plan, request: Request, periods: Periods, is_typed: bool
    ) -> tuple[Context | None, list[Finding], Reply]:
        """The source is indexed only if need be."""
        reply = periods.unrecorded(plan) or self._words.reply(plan, is_typed)
        if reply and reply.text:
            return None, [], reply
        if reply and reply.moments:  # a large model reads the nearest lines itself
            return None, [], reply
        plan = replace(plan, kind="open", subjects=[]) if reply else plan  # no line answers it
        is_models = plan.lettered and not plan.pick and plan.kind not in ("count", "duration")
        is_unchecked = not (plan.subjects or plan.has_part or request.brief or plan.lettered)
        if (is_unchecked and plan.kind != "account") or (
            is_models and self.source.fits(self.model, self._budget)
        ):
            return None, [], Reply(None)
        source, context_of = self.source, functools.partial(self._context, plan, periods)
        try:
            if early := from_a_beginning(plan, source, context_of):
                return early
            context = context_of(source.tracked() if _needs_index(plan) else source.scanned())
            return context, *replies.from_pictures(context)
        except UnfitModelError as error:
            self._warnings.append(f"Nothing was checked. {error}")
        except ModelError as error:
            is_chosen = self._options.get("embedding_model") is not None
            if is_chosen or not self.source.is_one_file or isinstance(error, ServerError):
                raise
            # Someone offline with only a language model still gets an answer.
            self._warnings.append(f"The video was not searched for the question. {error}")
        return None, [], Reply(None)

    def _context(self, plan: Plan, periods: Periods, library: Library) -> Context:
        source = self.source
        given = periods.given, source.zones, source.need if _needs_index(plan) else None
        retriever = Retriever(library, source.videos, plan, *given)
        witness = Witness(self.showing, retriever, self._verifier.looking)
        return Context(retriever, self._verifier, witness, source.label)

    def _write(
        self,
        plan: Plan,
        context: Context | None,
        reply: Reply,
        request: Request,
        history: list[Turn],
    ) -> Reply:
        """The model answers in its own words, from the frames that it has been shown."""
        if (context and plan.lettered) or (reply.moments and not context):
            self.showing.show(reply.moments, exactly=request.alone)
        elif not (context and context.witness.was_shown):
            is_follow_up = history and plan.kind not in ("describe", "account")  # such as "Why?"
            shown = self.showing.still_allowed() if is_follow_up else None
            self.showing.watch(shown or self.showing.overview())
        tools = Tools(self.source, self.model, self._budget, self._speech)
        written = self.showing.write(request, history, reply.moments, tools.all() * self._plans)
        self._warnings += written.warnings
        citation = self.source.citation(reply.moments)
        reply = replace(
            reply, text=written.text, basis="model", moments=[*reply.moments, *tools.hits]
        )
        if written.text is None:
            reply = replace(reply, text=f"Not sure. {self._warnings.pop()}", sure=False)
        elif written.certainty is not None and context and not written.is_fitted:
            reply = model_words.with_second_look(
                context, reply, written.text, written.certainty, history[:-1]
            )
            reply = replies.weighed(context, reply)
            history[-1] = replace(history[-1], answer=reply.text or "")
        elif written.certainty is not None:
            reply = reply.weighed(written.certainty, calibration_of(self.model).sure_answer)
            reply = replace(reply, is_letter=written.is_fitted and len(written.text) == 1)
        was_held = written.text is None or written.certainty is not None
        if request.on_text and (rest := reply.in_words() * was_held + citation):
            request.on_text(rest)
        return replace(reply, text=f"{reply.text}{citation}")

    @functools.cached_property
    def _verifier(self) -> Verifier:
        library, device = self.source.scanned(), self._options.get("device")
        return Verifier(Looking(self.model, library, device, self._warnings, self._progress))

    def _answer(
        self,
        plan: Plan,
        context: Context | None,
        findings: list[Finding],
        reply: Reply,
        is_written: bool,
        took_s: float,
    ) -> Answer:
        source, showing = self.source, self.showing
        spent, tokens = Counter(showing.seconds), 0
        hits = [*reply.moments] if is_written else [each.hit for each in reply.sightings]
        evidence = frames_of(hits)
        if showing.shown and (is_written or (context and context.witness.was_shown)):
            tokens = showing.session.visual_tokens
            evidence = list(showing.shown.frames) if is_written or not hits else evidence
        recordings = {each.video: each for each in source.recordings}
        evidence = [replace(f, time=_clock(recordings, f.video, f.time_s)) for f in evidence]
        evidence = [replace(f, video=None) if source.is_one_file else f for f in evidence]
        hits = [replace(hit, time=_clock(recordings, hit.video, hit.time_s)) for hit in hits]
        if context:
            checked_tokens, checking_s = context.verifier.looking.take_costs()
            tokens += checked_tokens
            spent.update(checking_s)
        scan_s, self._scan_s = round(self._scan_s + max(took_s - spent.total(), 0), 2), 0.0
        showing.seconds.clear()
        at_1_fps = math.ceil(source.duration_s)
        return Answer(
            answer=reply.in_words(),
            evidence=evidence,
            visual_tokens=tokens,
            at_1_fps=Cost(at_1_fps, at_1_fps * self.model.tokens_per_picture),
            seconds=Seconds(scan=scan_s, **spent),
            duration_s=source.duration_s,
            model=self.model.name,
            warnings=list(dict.fromkeys([*self._warnings, *source.warnings()])),
            hits=hits,
            events=events_of(plan, findings),
            found=reply.found if reply.sure else None,
            sure=reply.sure,
            basis=reply.rests_on(),
            plan=plan,
            tracks=[each.track for each in reply.sightings if each.track],
            confidence=reply.confidence,
            understood=wording.understood(plan),
        )


def _needs_index(plan: Plan) -> bool:
    return bool(plan.subjects or plan.lettered or plan.kind == "account")


def _clock(recordings: dict[Path, Recording], video: Path | None, time_s: float) -> datetime | None:
    recording = video and recordings.get(video)
    return recording.time_at(time_s) if recording else None


def checked_question(question: str | Plan, answer_tokens: int = ANSWER_TOKENS) -> str:
    """The question in words."""
    if isinstance(question, Plan):
        question.check()
        question = question.question or wording.understood(question)
    if not question.strip():
        raise OptionError("The question is empty. Ask something, such as: What happens?")
    if len(question) > MAX_QUESTION_CHARS:
        raise OptionError(f"The question is over {MAX_QUESTION_CHARS:,} characters. Shorten it.")
    if answer_tokens < 1:
        raise OptionError(f"--max-answer-tokens must be at least 1, not {answer_tokens}.")
    return valid_text(question)
