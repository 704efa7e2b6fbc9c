"""An answer in the model's own words. It is given twice: from the key frames, and from close up."""

import re
from collections.abc import Sequence
from dataclasses import replace

from longwatch.asking.calibration import log_odds
from longwatch.asking.finding import Finding, Sighting, likeliest_first
from longwatch.asking.looking import BRIEFLY
from longwatch.asking.plan import Subject
from longwatch.asking.replies.reply import Context, Reply
from longwatch.asking.views import View
from longwatch.common.text import sentence
from longwatch.common.times import Interval
from longwatch.library import Hit
from longwatch.llm import Turn

_RELATED_S = 8.0  # how far "before" and "after" reach
_MOMENTS = 4
_STAMP = re.compile(r'\[?\d+:\d\d[\d:.]*\]?\s+(?=")|^\[\d+:\d\d[\d:.]*\]\s*')


def show(context: Context, reply: Reply, findings: list[Finding]) -> list[Hit]:
    """The whole video cannot tell the model who is "second", so then it sees only that one."""
    subject = findings[0].subject if findings else Subject()
    is_one_of_several = subject.nth or subject.stay or subject.relation or subject.among
    return context.witness.show(reply.sightings, bool(is_one_of_several))


def around(context: Context, relation: str, mark: Sighting) -> list[Sighting]:
    """The moments that "What did he do next?" is about."""
    retriever, time_s = context.retriever, mark.moment_s
    parts = {"before": (time_s - _RELATED_S, time_s), "during": mark.hit.interval}
    after_s = time_s if mark.track else mark.hit.end_s - 1e-3
    part = Interval(*parts.get(relation, (after_s, after_s + _RELATED_S)))
    hits = retriever.moments(
        mark.hit.video, _MOMENTS, part.within(retriever.window(mark.hit.video))
    )
    return [*map(retriever.sighting, hits)] or [mark]


def with_second_look(
    context: Context, reply: Reply, text: str, certainty: float, history: Sequence[Turn]
) -> Reply:
    """The surer of the two answers, with how well they agree."""
    question, looking = context.plan.question, context.verifier.looking
    last = [Turn(each.question, each.answer) for each in history[-1:]]  # for "What kind?"
    answers = [(text, certainty)]
    inputs = dict(reply.inputs)
    if context.is_calibrated and (view := _clearest(context, reply)):
        answers.append(looking.reply(view, question + BRIEFLY, last))
        words, other = (_telling_words(each, question) for each, _ in answers)
        inputs |= {"agreed": bool(words & other) or words == other}
        inputs["other"] = log_odds(min(p for _, p in answers)) * (1 if inputs["agreed"] else 0)
    text, certainty = max(answers, key=lambda each: each[1])
    inputs |= {"evidence": log_odds(certainty), "repeats": not _telling_words(text, question)}
    # It imitates the quotations that it has been shown, with words and times of its own.
    text = _STAMP.sub("", text).replace('"', "").strip()
    return replace(reply, text=sentence(text), basis="model", inputs=inputs)


def _clearest(context: Context, reply: Reply) -> View | None:
    if reply.sightings:
        best, retriever = likeliest_first(reply.sightings)[0], context.retriever
        return retriever.views(best, 1)[0] if context.plan.has_part else best.view
    return context.witness.middle()


def _telling_words(text: str, question: str) -> set[str]:
    """The stems of an answer's words, less short ones and those that the question has too."""
    own, asked = ({w[:4] for w in re.findall(r"\w{3,}|\d+", x.lower())} for x in (text, question))
    return own - {"the"} - (set() if " or " in question else asked)
