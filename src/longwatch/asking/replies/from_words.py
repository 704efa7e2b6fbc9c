"""The replies that need no picture: from speech, from the screen's text, or from the plan alone.

Every question is tried against the words. The planner's opinion is only one input of the fit that
decides whether it was meant for them.
"""

from dataclasses import replace

from longwatch.asking.evidence import Evidence
from longwatch.asking.finding import EVEN
from longwatch.asking.plan import Plan
from longwatch.asking.replies import wording
from longwatch.asking.replies.quotes import of_slides, quoted, written
from longwatch.asking.replies.reply import Reply
from longwatch.asking.retrieve import Retriever
from longwatch.asking.talks import fits
from longwatch.asking.talks.reading import ASKING_WHERE, Reading, question_inputs, read
from longwatch.asking.talks.summary import summary
from longwatch.common.text import sentence
from longwatch.errors import ModelError
from longwatch.library import Hit
from longwatch.library.search.words import ALL_WORDS
from longwatch.llm import Model
from longwatch.options import AskKeywords

_UNTOLD = "Not sure. The video does not tell that."
_NO_REQUESTS = (
    "Not done. A question changes nothing and saves nothing. To cut out a clip, use "
    "`longwatch search --clips` or `longwatch track --clips`."
)
_POSSIBLE = 0.15  # from this probability on, it is worth transcribing, or quoting the nearest line
_UNSAID = 0.8  # below this, "not said" is only "not sure"
_SAME_MEANING = 0.6  # a cosine; below it, a line may only be on a related topic
_MOST_MATCHES = 1000


class FromWords:
    """`fallback` is the reply to the last question, should the pictures have nothing for it."""

    def __init__(
        self, source: Evidence, model: Model, options: AskKeywords, warnings: list[str]
    ) -> None:
        self._source, self._model, self._options, self._warnings = source, model, options, warnings
        self.fallback: Reply | None = None

    def reply(self, plan: Plan, is_typed: bool) -> Reply | None:
        """None if it is a question for the pictures. With no text, it is one for the model."""
        source = self._source
        if plan.lettered or not self._options.get("relevance", True):
            return None
        if plan.kind == "request":
            return Reply(_NO_REQUESTS, sure=False, basis="search")
        if plan.kind == "duration" and not (plan.subjects or plan.has_window):
            return Reply(f"The video lasts {wording.length(source.duration_s)}.", basis="search")
        try:
            reply = self._from_words(plan) if is_typed or plan.is_of_speech else None
        except ModelError as error:  # someone offline with only a language model gets an answer
            self._warnings.append(f"What is said or written was not searched. {error}")
            return Reply(None) if plan.is_of_speech else None
        is_for_words = plan.is_of_speech or plan.kind == "identity"
        if not source.has_text and (
            not reply.found and plan.kind != "account" if reply else is_for_words
        ):
            when = "" if source.can_transcribe else " when you index"
            self._warnings.append(f"The screen was not read. Give --read-text{when}.")
        if reply or not is_for_words:
            return reply
        if plan.kind == "identity":
            return Reply(_UNTOLD, sure=False, basis="search")
        if plan.kind == "said" and (plan.subjects or plan.certainty < fits.fitted().sure):
            return Reply(None)  # the model may still read it off the picture
        advice = "" if source.can_transcribe else " Index it with --transcribe."
        return Reply(f"Not sure. No speech was found.{advice}", sure=False, basis="speech")

    def might_transcribe(self, plan: Plan) -> bool:
        return self._options.get("speech", True) and self._of_words(plan) > _POSSIBLE

    def _from_words(self, plan: Plan) -> Reply | None:
        source, hears = self._source, self._options.get("speech", True)
        of_words = self._of_words(plan)
        is_of_all = plan.kind == "account" and not plan.subjects
        if is_of_all and (len(source.recordings) > 1 or plan.is_of_instant):
            return None
        library = source.with_words(transcribe=hears and (of_words > _POSSIBLE or is_of_all))
        retriever = Retriever(library, source.videos, plan)
        entries = retriever.entries.values()
        sources = ["speech"] * (hears and any(each.lines for each in entries))
        sources += ["text"] * (source.has_text and any(each.screens for each in entries))
        if not sources:
            return None
        if is_of_all:
            return summary(retriever, sources, self._model, self._warnings)
        if "text" in sources and (reply := of_slides(plan, retriever, source.label)):
            return reply
        topic = " ".join(each.thing for each in plan.subjects if each.thing) * plan.is_of_speech
        if (
            plan.is_of_speech
            and not topic
            and (plan.has_window or plan.certainty >= fits.fitted().sure)
        ):
            return self._all_of_it(retriever, sources)
        matches = _matches(topic, retriever, sources)
        if plan.kind == "mentions" and matches:
            is_heard = any(each.source == "speech" for each in matches)
            opening = "Yes." if is_heard else "It was not found in the speech, but it is shown."
            return quoted(opening, matches, source.label, is_heard or None)
        if not (plan.question or topic) or (plan.kind == "describe" and of_words < EVEN):
            return None
        asks_where = plan.kind in ASKING_WHERE
        try:
            readings = read(plan.question or topic, retriever, sources, asks_where)
        except ModelError as error:
            if not matches:
                raise
            self._warnings.append(f"Only exact words were looked for. {error}")
            return quoted("", matches, source.label)
        reply = self._weighed(plan, readings, matches, of_words) if readings else None
        is_unheard = not source.can_transcribe and any(not each.lines for each in entries)
        if reply and reply.found is False and (is_unheard or not hears):
            text = (
                "Not sure. It was not found, but some speech is missing. Index with --transcribe."
            )
            return Reply(text, sure=False, basis="speech")
        return reply

    def _of_words(self, plan: Plan) -> float:
        least = plan.certainty * (plan.is_of_speech or plan.kind == "identity")
        if not plan.question or plan.kind == "account":
            return least
        from longwatch.asking.planning import tagger  # torch is imported while the scan runs

        return max(tagger.load_tagger().tag(plan.question.lower()[:400]).of_words, least)

    def _all_of_it(self, retriever: Retriever, sources: list[str]) -> Reply:
        """With no topic, it asks what is said or written at some time, or at all."""
        lines = retriever.lines() if "speech" in sources else []
        if "text" in sources and (retriever.plan.has_window or not lines):
            lines += [line for each in retriever.screens() for line in written(*each)]
        if not lines:
            return Reply("Not sure. No words were found then.", sure=False, basis="speech")
        is_yes = retriever.plan.kind == "mentions" and lines[0].source == "speech"
        return quoted("Yes." * is_yes, lines, self._source.label, is_yes or None)

    def _weighed(
        self, plan: Plan, readings: list[Reading], matches: list[Hit], of_words: float
    ) -> Reply | None:
        calibration, best, name_of = fits.fitted(), readings[0], self._source.label
        inputs = question_inputs(best, of_words)
        spoken = calibration.probability("spoken", inputs)
        is_spoken = spoken > EVEN or plan.is_of_speech or plan.kind == "identity"
        if not is_spoken and spoken < _POSSIBLE:
            return None
        right, unsaid = (calibration.probability(fit, inputs) for fit in ("right", "said"))
        unsaid = 1 - unsaid
        if is_spoken and right < calibration.sure and self._model.is_large:
            return Reply(None, moments=[line for each in readings for line in each.excerpt.lines])
        if not best.was_read:  # in another language, likeness is all that there is
            right, unsaid = float(best.excerpt.cosines.max() >= _SAME_MEANING) * calibration.sure, 0
        right = right if plan.is_of_speech or plan.kind == "identity" else min(right, spoken)
        if unsaid >= _UNSAID and not matches:
            text = "No. That is not said." if plan.kind == "mentions" else "Not said."
            text += " Nothing was found that answers it." * (plan.kind != "mentions")
            reply = Reply(text, found=False, basis="speech", rests_on_absence=True)
            self.fallback = None if is_spoken else Reply(_UNTOLD, sure=False, basis="speech")
            return reply.weighed(unsaid, _UNSAID) if is_spoken else None
        fact, lines = best.fact_and_lines()
        if lines[0].source == "text":  # the rest of the screen follows
            lines += [each for each in best.excerpt.lines if each not in lines]
        lines += [m for m in matches if all(m.interval.gap_s(e.interval) >= 0 for e in lines)]
        opening = sentence(fact) if fact and plan.kind not in ASKING_WHERE else ""
        if is_spoken and right >= calibration.sure:
            reply = quoted("Yes." if plan.kind == "mentions" else opening, lines, name_of)
            reply = replace(reply, found=None) if plan.kind == "exists" else reply
            return reply.weighed(right, calibration.sure)
        opening = f"Best guess: {opening}" if opening else "This comes nearest:"
        reply = quoted(f"Not sure. {opening}", lines, name_of, None)
        reply = replace(reply, sure=False, confidence=round(min(right, spoken), 3))
        self.fallback = None if is_spoken else reply
        return reply if is_spoken else None


def _matches(topic: str, retriever: Retriever, sources: list[str]) -> list[Hit]:
    """The lines that have every word of the topic, in time order."""
    each_source = (retriever.search(f'"{topic}"', s, _MOST_MATCHES) for s in sources if topic)
    hits = [hit for own in each_source for hit in own if hit.score >= ALL_WORDS - 1e-6]
    return sorted(hits, key=lambda hit: (hit.video, hit.start_s))
