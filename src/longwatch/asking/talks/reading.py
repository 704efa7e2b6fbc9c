"""Reading: which excerpt answers a question, in which words, and how likely that is."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from longwatch.asking.calibration import Inputs, log_odds
from longwatch.asking.retrieve import Retriever
from longwatch.asking.talks import fits
from longwatch.asking.talks.excerpts import Excerpt, best_excerpts
from longwatch.library import Hit
from longwatch.models import READER, load
from longwatch.text.language import is_english

ASKING_WHERE = ("mentions", "exists")  # the kinds that a line answers, and no few words of it

_EXCERPTS = 6
_SETTLED = 0.85  # after an excerpt that is this likely, the rest are not read
_UNREAD = -2.0  # about the reader's log-odds for a passage that is beside the point


@dataclass(frozen=True)
class Reading:
    excerpt: Excerpt
    answer: Callable[[], str | None]
    inputs: Inputs
    probability: float

    @property
    def was_read(self) -> bool:
        return self.inputs["evidence"] != _UNREAD / 2

    def fact_and_lines(self) -> tuple[str | None, list[Hit]]:
        """The reader's words count only as the excerpt has them, so that it can invent none."""
        excerpt, words = self.excerpt, (self.answer() or "").rstrip(".")
        text = "".join(excerpt.parts)
        start = text.lower().find(words.lower(), len(excerpt.heading)) if words else -1
        own = [excerpt.lines[int(excerpt.cosines.argmax())]]
        own += (
            [excerpt.line_at(start), excerpt.line_at(start + len(words) - 1)] if start >= 0 else []
        )
        fact = text[start : start + len(words)] if start >= 0 else None
        return fact, [each for each in excerpt.lines if each in own]


def read(
    question: str, retriever: Retriever, sources: Sequence[str], asks_where: bool
) -> list[Reading]:
    """Likeliest first. The reader knows only English, so other languages go by likeness alone."""
    from longwatch.models.reader import Opinion, Reader

    excerpts, readings = best_excerpts(question, retriever, sources, _EXCERPTS), list[Reading]()
    for excerpt in excerpts:
        text, opinion = "".join(excerpt.parts), Opinion(_UNREAD, lambda: None)
        if is_english(question) and is_english(text):
            opinion = load(Reader, READER).read(question, text.rstrip())
        inputs = {
            "evidence": opinion.log_odds / 2,
            "line": 4 * float(excerpt.cosines.max()),
            "whole": 4 * excerpt.whole,
            "words": 2 * excerpt.words,
            "behind": 4 * (excerpts[0].likeness - excerpt.likeness),
            "written": float(excerpt.lines[0].source == "text"),
        }
        inputs |= {f"{name} of where": value for name, value in inputs.items() if asks_where}
        probability = fits.fitted().probability("excerpt", inputs)
        readings.append(Reading(excerpt, opinion.answer, inputs, probability))
        if probability >= _SETTLED:
            break
    return sorted(readings, key=lambda each: -each.probability)


def question_inputs(best: Reading, of_words: float) -> Inputs:
    """For the fits that judge the question as a whole. `of_words` is the planner's opinion."""
    prior = min(max(of_words, 1e-4), 1 - 1e-4)  # most of what it tells lies below a hundredth
    return {
        "evidence": log_odds(best.probability),
        "reader": best.inputs["evidence"],
        "where": float("evidence of where" in best.inputs),
        "planner": math.log(prior / (1 - prior)),
        "likeness": best.excerpt.likeness,
    }
