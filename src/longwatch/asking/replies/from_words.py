"""The replies that need no picture: from speech, from the screen's text, or from the plan alone."""

from longwatch.asking.evidence import Evidence
from longwatch.asking.plan import Plan
from longwatch.asking.replies import wording
from longwatch.asking.replies.quotes import introductions, quote
from longwatch.asking.replies.reply import Reply
from longwatch.asking.replies.screen_text import is_of_writing, read_out, with_speech
from longwatch.asking.retrieve import Retriever
from longwatch.options import AskKeywords

_UNTOLD = "Not sure. The video does not tell that."
_NO_REQUESTS = (
    "Not done. A question changes nothing and saves nothing. To cut out a clip, use "
    "`longwatch search --clips` or `longwatch track --clips`."
)


class FromWords:
    def __init__(
        self, source: Evidence, options: AskKeywords, sure: float, warnings: list[str]
    ) -> None:
        self._source, self._options, self._sure, self._warnings = source, options, sure, warnings

    def reply(self, plan: Plan, question: str) -> Reply | None:
        """None if it is a question for the pictures. With no text, it is one for the model."""
        source = self._source
        if plan.lettered:
            return None
        if plan.kind == "request":
            return Reply(_NO_REQUESTS, sure=False, basis="search")
        if plan.is_of_speech:
            return with_speech(question, self._read_out(question, plan), self._quote(plan))
        if written := self._read_out(question, plan):
            return written
        if plan.kind == "identity":
            named = introductions(Retriever(source.searchable(), source.videos, plan), source.label)
            return named or Reply(_UNTOLD, sure=False, basis="search")
        if plan.kind == "duration" and not (plan.subjects or plan.has_window):
            return Reply(f"The video lasts {wording.length(source.duration_s)}.", basis="search")
        return None

    def _read_out(self, question: str, plan: Plan) -> Reply | None:
        source = self._source
        if not self._options.get("relevance", True):
            return None
        if not source.has_text:
            if is_of_writing(question):
                when = "" if source.can_transcribe else " when you index"
                self._warnings.append(f"The screen was not read. Give --read-text{when}.")
            return None
        retriever = Retriever(source.searchable(), source.videos, plan)
        return read_out(question, plan, retriever, source.label)

    def _quote(self, plan: Plan) -> Reply:
        source, reply = self._source, None
        if self._options.get("speech", True):
            reply = quote(plan, Retriever(source.transcribed(), source.videos, plan), source.label)
        if reply is None and plan.kind == "said" and (plan.subjects or plan.certainty < self._sure):
            return Reply(None)  # a lecture's slides may still tell
        advice = "" if source.can_transcribe else " Index it with --transcribe."
        return reply or Reply(f"Not sure. No speech was found.{advice}", sure=False, basis="speech")
