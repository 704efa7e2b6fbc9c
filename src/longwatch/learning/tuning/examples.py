"""What the model is shown and asked in one draw: an edit with its twin, or an ordinary clip."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from torch import Tensor

from longwatch.learning.evaluation.question import Question
from longwatch.learning.tuning import edits, wordings
from longwatch.learning.tuning.clips import Clip
from longwatch.learning.tuning.edits import Edit

Choice = TypeVar("Choice")

LEAST_CLIPS = 6  # with different captions: the most that one edit takes

_ORDINARY_SHARE = 0.22
# The rest have no times in their text, so that positions must carry them.
_STAMPED_SHARE, _STAMPED_SHARE_OF_PAUSES = 0.5, 0.15
_UNIFORM_SHARE, _UNIFORM_FRAMES = 0.05, (8, 13)
_QUESTIONS = 3  # about an edit
_ENDS_SHARE = 0.15  # of the edits of order, in which a question is "How does it begin?" or the like
_SHORTER_SHARE = 0.15  # of the questions about pauses
_POSTURE_SHARE, _WHOLE_CLIP_SHARE = 0.6, 0.4  # of the reversals
_ALL_KINDS = 0.3  # the level from which every edit and every form of question is used


@dataclass(frozen=True)
class Exchange:
    """A question with an answer for each video: the first for the edit, the next for its twin."""

    question: str
    answers: Sequence[str]


@dataclass(frozen=True)
class Example:
    """If `is_ordinary`, the answers only give the untuned model something to predict."""

    videos: Sequence[Edit[Tensor]]
    exchanges: Sequence[Exchange]
    stamps: bool
    is_ordinary: bool = False
    seed: int = 0


class Examples:
    """Everything that it makes follows from `seed`, and is harder as `level` goes from 0 to 1.

    Short videos come first, since they teach the same for less work.
    """

    def __init__(self, clips: Sequence[Clip], seed: int, level: float = 1.0) -> None:
        self._clips, self._rng, self._level = clips, np.random.default_rng(seed), level

    def about(self, clip: Clip, questions: Sequence[Question] = ()) -> Example:
        """With `questions`, the example is those, and otherwise an edit that includes `clip`."""
        rng = self._rng
        if rng.random() < _ORDINARY_SHARE * (1 if questions else 0.3 + 0.7 * self._level):
            return self._ordinary(clip)
        if questions:
            exchanges = [Exchange(each.prompt, [str(each.answer)]) for each in questions]
            return Example([_unedited(clip)], exchanges, stamps=True)
        shares = {self._order: 0.48, self._pauses: 0.32, self._reverse: 0.18, self._brief: 0.02}
        if self._level < _ALL_KINDS:
            shares = {self._order: 0.6, self._pauses: 0.4}
        make = list(shares)[rng.choice(len(shares), p=list(shares.values()))]
        videos, exchanges = make(clip)
        if make == self._order and rng.random() < _UNIFORM_SHARE * self._level**2:
            count = int(rng.integers(*_UNIFORM_FRAMES))
            videos = videos[0].uniform(count), videos[1].uniform(count)
        stamped = _STAMPED_SHARE_OF_PAUSES if make == self._pauses else _STAMPED_SHARE
        return Example(videos, exchanges, rng.random() < stamped, seed=int(rng.integers(2**62)))

    def _order(self, clip: Clip) -> tuple[edits.Twins[Tensor], list[Exchange]]:
        events, captions = self._events(clip, self._up_to(2, 5))
        pairs = (sorted(self._rng.choice(len(events), 2, replace=False)) for _ in range(_QUESTIONS))
        exchanges = [self._which_first(captions[a], captions[b]) for a, b in pairs]
        if self._rng.random() < _ENDS_SHARE:
            ends = [f"{captions[0].capitalize()}.", f"{captions[-1].capitalize()}."]
            questions, step = self._any([(wordings.OPENING, 1), (wordings.ENDING, -1)])
            exchanges[0] = Exchange(self._any(questions), ends[::step])
        return edits.reordered(events, self._rng), exchanges

    def _pauses(self, clip: Clip) -> tuple[edits.Twins[Tensor], list[Exchange]]:
        events = [frames[: self._up_to(1, 3)] for frames in self._events(clip, 3)[0]]
        # A letter depends on the pauses and on the order of the options, which gives no gradient
        # until one of those is understood. So the answer is given in words as well, and the
        # options are at first mostly in order.
        exchanges = [Exchange(self._any(wordings.LONGER_PAUSE), ["The first.", "The second."])]
        for _ in range(_QUESTIONS - 1):
            names, in_order = self._any(wordings.PAUSE_NAMES), max(0.85 - self._level / 2, 0.5)
            if self._level < _ALL_KINDS or self._rng.random() < 1 - _SHORTER_SHARE:
                exchanges.append(self._choice(wordings.LONGER_PAUSE, names, in_order))
            else:
                exchanges.append(self._choice(wordings.SHORTER_PAUSE, names[::-1]))
        return edits.stretched(events, self._rng), exchanges

    def _brief(self, clip: Clip) -> tuple[edits.Twins[Tensor], list[Exchange]]:
        brief, other, *rest = self._with_others(clip, int(self._rng.integers(4, 6)))
        events = [self._some_frames(each) for each in rest]
        exchanges = [
            self._yes_or_no(self._any(wordings.PRESENT).format(a=brief.opening), True),
            self._yes_or_no(self._any(wordings.PRESENT).format(a=other.opening), False),
            self._choice(wordings.WHICH_PRESENT, (brief.opening, other.opening)),
        ]
        return edits.inserted(events, brief.tokens[0], other.tokens[0], self._rng), exchanges

    def _reverse(self, clip: Clip) -> tuple[edits.Twins[Tensor], list[Exchange]]:
        """Someone changes posture, or comes into view. A clip that shows it is played backwards.

        Few clips do, so a frame of each state may be taken from any two clips instead.
        """
        if self._rng.random() < _POSTURE_SHARE:
            first, last = self._any(list(wordings.MOVEMENTS))
            before, after = (self._frames_of(wordings.POSTURES[each]) for each in (first, last))
            actions = [
                [*map(self._any, wordings.MOVEMENTS[first, last])] for _ in range(_QUESTIONS)
            ]
        else:
            before, after = (self._frames_of(wordings.PERSON, is_so) for is_so in (False, True))
            who, pairs = self._any(wordings.SOMEONE), wordings.COMES_AND_GOES
            actions = [[a.format(a=who) for a in self._any(pairs)] for _ in range(_QUESTIONS)]
        if not (before and after):
            return self._order(clip)
        exchanges = [self._choice(wordings.HAPPENS, each) for each in actions]
        later = set(after)
        whole = [(a, n) for a, n in before if (a, -1 - n) in later and len(a.tokens) > 1]
        if whole and self._rng.random() < _WHOLE_CLIP_SHARE:
            shown, end = self._any(whole)
            return edits.reversal(list(shown.tokens)[:: -1 if end else 1], shown.times_s), exchanges
        ends = self._any(before), self._any(after)
        events = [[each.tokens[end]] * self._up_to(1, 2) for each, end in ends]
        return edits.reordered(events, self._rng), exchanges

    def _frames_of(self, words: str, is_so: bool = True) -> list[tuple[Clip, int]]:
        """The clips' first (0) and last (-1) frames whose captions have one of `words`, or none."""
        return [
            (clip, end)
            for clip in self._clips
            for end, caption in ((0, clip.opening), (-1, clip.ending))
            if bool(re.search(rf"\b({words})\b", caption)) == is_so
        ]

    def _ordinary(self, clip: Clip) -> Example:
        others = self._rng.permutation(np.array(self._with_others(clip, 4)))
        captions = [each.caption for each in others]
        words = [self._any(caption.split()[1::2] or [caption]) for caption in captions]
        is_there = self._any(wordings.PRESENT).format(a=captions[0])
        exchanges = [
            Exchange(self._any(wordings.DESCRIBE), [f"{clip.caption.capitalize()}."]),
            Exchange(_lettered(self._any(wordings.WHICH_FITS), captions[:2]), ["A"]),
            Exchange(
                _lettered(self._any(wordings.ORDINARY + wordings.WHICH_FITS).lower(), words), ["A"]
            ),
            Exchange(f"{is_there} Answer yes or no.", ["Yes"]),
            Exchange(f"{self._any(wordings.ORDINARY)}\nAnswer briefly.", ["A"]),
        ]
        whole, count = _unedited(clip), self._up_to(2, 4)
        slower = self._any([1, 1, 40])  # as if the frames were from a long recording
        times_s = [slower * time_s for time_s in whole.times_s[:count]]
        video = Edit(whole.frames[:count], times_s, slower * whole.end_s)
        return Example([video], exchanges, stamps=True, is_ordinary=True)

    def _events(self, clip: Clip, count: int) -> tuple[list[list[Tensor]], list[str]]:
        """A caption of one frame is used only if that frame is shown."""
        events, captions = [], []
        for each in self._with_others(clip, count):
            frames = self._some_frames(each)
            way = self._rng.integers(0 if 2 * len(frames) >= len(each.tokens) else 1, 3)
            if way == 1:
                frames[0] = each.tokens[0]
            elif way == 2:
                frames[-1] = each.tokens[-1]
            events.append(frames)
            captions.append((each.caption, each.opening, each.ending)[way])
        return events, captions

    def _with_others(self, clip: Clip, count: int) -> list[Clip]:
        """`clip` and others, of which no two have the same caption if that can be helped."""
        chosen = {clip.caption: clip}
        for number in self._rng.permutation(len(self._clips)):
            if len(chosen) == count:
                break
            chosen.setdefault(self._clips[number].caption, self._clips[number])
        return list(chosen.values())

    def _some_frames(self, clip: Clip) -> list[Tensor]:
        most = len(clip.tokens)
        count = min(self._up_to(1, most), self._up_to(1, most))  # so mostly few
        return list(clip.tokens[np.sort(self._rng.choice(len(clip.tokens), count, replace=False))])

    def _which_first(self, earlier: str, later: str) -> Exchange:
        way = self._rng.random() if self._level >= _ALL_KINDS else self._rng.uniform(0.1, 1)
        if way < 0.1:
            is_so = bool(self._rng.integers(2))
            a, b = (earlier, later) if is_so else (later, earlier)
            return self._yes_or_no(self._any(wordings.BEFORE).format(a=a, b=b), is_so)
        if way < 0.62:
            return self._choice(wordings.FIRST, (earlier, later))
        return self._choice(wordings.LAST, (later, earlier))

    def _choice(
        self, questions: Sequence[str], answers: Sequence[str], in_order: float = 0.5
    ) -> Exchange:
        """`answers` are the video's and the twin's, and are offered `in_order` this often."""
        question, step = self._any(questions), 1 if self._rng.random() < in_order else -1
        options = answers[::step]
        if self._rng.random() < 1 - 0.2 * self._level:
            return Exchange(_lettered(question, options), ["A", "B"][::step])
        if " or " not in question:
            question = f"{question[:-1]}: {options[0]}, or {options[1]}?"
        return Exchange(f"{question}\nAnswer briefly.", [f"{a.capitalize()}." for a in answers])

    def _yes_or_no(self, question: str, is_so: bool) -> Exchange:
        return Exchange(f"{question} Answer yes or no.", ["Yes", "No"] if is_so else ["No", "Yes"])

    def _up_to(self, least: int, most: int) -> int:
        """The upper limit rises with the level."""
        return int(self._rng.integers(least, least + round((most - least) * self._level) + 1))

    def _any(self, choices: Sequence[Choice]) -> Choice:
        return choices[int(self._rng.integers(len(choices)))]


def _unedited(clip: Clip) -> Edit[Tensor]:
    return Edit(list(clip.tokens), clip.times_s, clip.times_s[-1] + 1)


def _lettered(text: str, options: Sequence[str]) -> str:
    return Question(id="", video=Path(), listed="", text=text, options=tuple(options)).prompt
