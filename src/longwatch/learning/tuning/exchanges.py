"""Questions about an edit, each with an answer for the video and one for its twin."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from longwatch.asking.looking import BRIEFLY, YES_OR_NO
from longwatch.learning.evaluation.question import LETTERS, Question
from longwatch.learning.tuning import wordings
from longwatch.learning.tuning.edits import Story

Choice = TypeVar("Choice")
Captions = Sequence[str]
"""Wordings of one thing."""

_CLEARLY_LONGER, _CLEARLY_LONG = 1.8, 1.5  # against another event; and against the median
_UNLETTERED_SHARE, _MANY_OPTIONS_SHARE = 0.12, 0.15
_MOST_TOLD = 5  # events in an account of a whole video


@dataclass(frozen=True)
class Exchange:
    """A question with an answer for each video: the first for the edit, the next for its twin."""

    question: str
    answers: Sequence[str]


class Asker:
    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng

    def of_story(
        self, story: Story[Any], events: Sequence[Captions], absent: Sequence[Captions]
    ) -> Exchange:
        """A choice between two events is hard to learn alone: it needs both found, and compared,
        and the question's sense. So the simpler questions that it builds on are asked too.
        """
        said = [self.any(each) for each in events]
        shares = {
            self._which_first: 0.38, self._which_longer: 0.2, self._in_what_order: 0.06,
            self._whether_before: 0.04, self._what_next: 0.03, self._when: 0.08,
            self._how_long: 0.04, self._account: 0.05, self._early_or_late: 0.06,
        }  # fmt: skip
        way = np.searchsorted(np.cumsum([*shares.values()]), self._rng.random())
        if way < len(shares):
            return [*shares][way](story, said)
        if not absent:
            return self._which_first(story, said)
        others = [self.any(each) for each in self._some(absent, self.any([1, 3]))]
        return self._choice(wordings.WHICH_PRESENT, [self.any(said), *others], twins=0)

    def of_twins(self, captions: Captions, of_twin: Captions) -> Exchange:
        """Wordings at one place in the two lists go together."""
        return self._choice(wordings.HAPPENS, self.any([*zip(captions, of_twin, strict=False)]))

    def of_steps(self, steps: Sequence[Captions], gone: int) -> Exchange:
        said = [self.any(each) for each in steps]
        return self._choice(wordings.HAPPENS, self._in_turn(said, said[:gone] + said[gone + 1 :]))

    def of_pauses(self) -> Exchange:
        names = self.any(wordings.PAUSE_NAMES)
        return self._either(wordings.LONGER_PAUSE, wordings.SHORTER_PAUSE, names)

    def ordinary(self, own: Captions, others: Sequence[str]) -> Exchange:
        """It has no known answer. The adapter is held to what the untuned model says."""
        caption, other, way = self.any(own), self.any(others), self._rng.integers(7)
        words, changed = caption.split(), caption.split()
        changed[self._rng.integers(len(words))] = self.any(other.split())
        word, *rivals = (self.any(each.split()[1::2] or [each]) for each in (caption, *others))
        question = self.any(wordings.ORDINARY).format(a=word)
        fits = wordings.WHICH_FITS + wordings.HAPPENS
        if way == 0:
            told = " ".join(_sentences(self._some(own, 2)))
            return Exchange(self.any(wordings.DESCRIBE), [told])
        if way == 1:
            asked = self.any(wordings.PRESENT).format(a=self.any([caption, other, f"a {word}"]))
            return Exchange(asked + YES_OR_NO, ["Yes"])
        if way == 2:
            return Exchange(
                question + self.any([BRIEFLY, ""]), _sentences([self.any([word, caption])])
            )
        if way == 3:
            return self._choice(
                [question.lower()], [word, *self._some(rivals, self.any([1, 3]))], 0
            )
        more = self._some(others, self.any([0, 0, 3]))
        return self._choice(fits, [caption, " ".join(changed), *more], twins=0)

    def any(self, choices: Sequence[Choice]) -> Choice:
        return choices[int(self._rng.integers(len(choices)))]

    def _which_first(self, _: Story[Any], said: list[str]) -> Exchange:
        count = self.any([3, 4]) if self._rng.random() < _MANY_OPTIONS_SHARE else 2
        return self._either(wordings.FIRST, wordings.LAST, self._some(said, count))

    def _which_longer(self, story: Story[Any], said: list[str]) -> Exchange:
        lengths_s = np.array(story.lengths_s)
        unequal = np.argwhere(lengths_s[:, None] > _CLEARLY_LONGER * lengths_s).tolist()
        if not unequal:
            return self._which_first(story, said)
        return self._either(wordings.LONGER, wordings.SHORTER, [said[n] for n in self.any(unequal)])

    def _in_what_order(self, _: Story[Any], said: list[str]) -> Exchange:
        some = self._some(said, self.any([2, 2, 3]))
        return self._choice(wordings.ORDER + wordings.HAPPENS, self._in_turn(some, some[::-1]))

    def _whether_before(self, _: Story[Any], said: list[str]) -> Exchange:
        a, b = self._some(said, 2)[:: (step := self.any([1, -1]))]
        question = self.any(wordings.BEFORE).format(a=a, b=b)
        return Exchange(question + YES_OR_NO, ["Yes", "No"][::step])

    def _what_next(self, story: Story[Any], said: list[str]) -> Exchange:
        if len(said) < 3:
            return self._in_what_order(story, said)
        before, asked, after = said[(first := self._rng.integers(len(said) - 2)) : first + 3]
        previous, next_ = (
            [x.format(a=asked) for x in xs] for xs in (wordings.PREVIOUS, wordings.NEXT)
        )
        return self._either(previous, next_, (before, after))

    def _when(self, story: Story[Any], said: list[str]) -> Exchange:
        number = self.any(range(len(said)))
        starts = (divmod(int(each[number]), 60) for each in story.starts_s)
        question = self.any(wordings.WHEN).format(a=said[number])
        return Exchange(question + BRIEFLY, [f"At {m:02}:{s:02}." for m, s in starts])

    def _early_or_late(self, _: Story[Any], said: list[str]) -> Exchange:
        number, step = self.any(range(max(len(said) // 3, 1))), self.any([1, -1])
        question = self.any(wordings.EARLY_OR_LATE).format(a=said[::step][number])
        return Exchange(question + BRIEFLY, ["Early.", "Late."][::step])

    def _how_long(self, story: Story[Any], said: list[str]) -> Exchange:
        ratios = np.log(story.lengths_s) - np.median(np.log(story.lengths_s))
        if not (clear := np.flatnonzero(abs(ratios) > np.log(_CLEARLY_LONG)).tolist()):
            return self._when(story, said)
        question = self.any(wordings.LONG_OR_BRIEF).format(a=said[number := self.any(clear)])
        return Exchange(question + BRIEFLY, ["Long.", "Brief."][:: 1 if ratios[number] > 0 else -1])

    def _account(self, _: Story[Any], said: list[str]) -> Exchange:
        if len(said) <= _MOST_TOLD and self._rng.random() < 0.5:
            return Exchange(self.any(wordings.ACCOUNT), _sentences(self._in_turn(said, said[::-1])))
        questions, step = self.any([(wordings.OPENING, 1), (wordings.ENDING, -1)])
        return Exchange(self.any(questions), _sentences([said[0], said[-1]][::step]))

    def _either(
        self, questions: Sequence[str], opposites: Sequence[str], options: Sequence[str]
    ) -> Exchange:
        """The first option answers `questions` of the video, and the last one `opposites`."""
        if self._rng.random() < 0.55:
            return self._choice(questions, options)
        return self._choice(opposites, options[::-1])

    def _choice(
        self, questions: Sequence[str], options: Sequence[str], twins: int = -1
    ) -> Exchange:
        """The first option is the video's answer, and the one at `twins` the twin's."""
        question, order = self.any(questions), self._rng.permutation(len(options)).tolist()
        offered, answers = tuple(options[n] for n in order), (0, twins % len(options))
        if len(options) == 2 and self._rng.random() < _UNLETTERED_SHARE:
            question = f"{question[:-1]}{self.any(':,')} {offered[0]} or {offered[1]}?"
            return Exchange(question + BRIEFLY, _sentences([options[n] for n in answers]))
        prompt = Question(id="", video=Path(), listed="", text=question, options=offered).prompt
        return Exchange(prompt, [LETTERS[order.index(n)] for n in answers])

    def _in_turn(self, *sequences: Sequence[str]) -> list[str]:
        then = self.any(wordings.THEN)
        return [then.join(each) for each in sequences]

    def _some(self, choices: Sequence[Choice], most: int) -> list[Choice]:
        """In the order that they are in."""
        return [choices[n] for n in sorted(self._rng.permutation(len(choices))[:most])]


def _sentences(captions: Sequence[str]) -> list[str]:
    return [f"{each.capitalize()}." for each in captions]
