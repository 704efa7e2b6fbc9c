"""What a question compares, read from the decoder's values by a small recurrent network."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from longwatch.common.text import sentence

PICKS = ("first", "last", "longest", "shortest")
# `before` and `after` ask whether the first event that is named comes so. `sequence` asks which
# account is true, or else for the order itself.
KINDS = ("other", *PICKS, "before", "after", "sequence")
OUTSIDE, LETTER, BEGINNING, INSIDE = TAGS = range(4)  # the last two are of an event's words

# The replies that put two events in the order in which they are named, and in the other.
_REPLIES = {"before": ("Yes.", "No."), "after": ("No.", "Yes."), "sequence": ("Before.", "After.")}
_HIDDEN = 96
_LEAST_CERTAINTY = 0.5  # of the kind; a misreading is worse than leaving it to the model
_MOST_SORTED = 5  # events; every order of them is weighed

_Answers = dict[str, Sequence[str]]  # each with its events, in its own order


@dataclass(frozen=True)
class Comparison:
    """Each of `answers` has the numbers of its `events`, in the order in which it has them happen.

    With a `pick`, an answer has one event, and is true if that is the first, the longest and so on.
    """

    events: list[str]
    answers: dict[str, list[int]]
    pick: str | None = None


class QuestionReader(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mean, self.scale = nn.Buffer(torch.zeros(width)), nn.Buffer(torch.ones(width))
        self.project, self.dropout = nn.Linear(width, 2 * _HIDDEN), nn.Dropout(0.25)
        self.context = nn.GRU(2 * _HIDDEN, _HIDDEN, batch_first=True, bidirectional=True)
        self.kind, self.tags = nn.Linear(4 * _HIDDEN, len(KINDS)), nn.Linear(4 * _HIDDEN, len(TAGS))

    def forward(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Logits [B, kinds] and [B, tokens, tags], for [B, tokens, width]."""
        x = F.gelu(self.project(self.dropout((values - self.mean) / self.scale)))
        x = self.dropout(torch.cat([x, self.context(x)[0]], -1))
        return self.kind(x.amax(1)), self.tags(x)

    def read(
        self, values: Tensor, tokens: list[int], decode: Callable[[list[int]], str]
    ) -> Comparison | None:
        kinds, tags = self(values[None])
        if kinds[0].softmax(0).max() < _LEAST_CERTAINTY:
            return None
        spans: list[tuple[int, list[int]]] = []
        pairs = itertools.pairwise([OUTSIDE, *tags[0].argmax(1).tolist()])
        for token, (before, tag) in zip(tokens, pairs, strict=True):
            if tag == INSIDE and before in (BEGINNING, INSIDE):
                spans[-1][1].append(token)
            elif tag != OUTSIDE:
                spans.append((tag, [token]))
        texts = [(tag == LETTER, decode(span).strip(" ().\n")) for tag, span in spans]
        return comparison(KINDS[kinds[0].argmax()], [each for each in texts if each[1]])


def comparison(kind: str, spans: Sequence[tuple[bool, str]]) -> Comparison | None:
    """None unless the spans suit the kind. Each says whether it is a letter, or else an event."""
    lettered: dict[str, list[str]] = {}
    named = own = list[str]()
    for is_letter, text in spans:
        if is_letter:
            own = lettered[text.upper()] = []
        else:
            own.append(text)
    answers = _lettered_answers(kind, named, lettered) if lettered else _free_answers(kind, named)
    if len({*map(tuple, answers.values())}) < max(len(answers), 2):
        return None
    events = [*dict.fromkeys(each for own in answers.values() for each in own)]
    numbered = {answer: [*map(events.index, own)] for answer, own in answers.items()}
    return Comparison(events, numbered, kind if kind in PICKS else None)


def _free_answers(kind: str, events: list[str]) -> _Answers:
    if kind in PICKS:
        return {sentence(each): [each] for each in events}
    if kind == "sequence" and len(events) <= _MOST_SORTED:
        return {sentence(", then ".join(each)): each for each in itertools.permutations(events)}
    return _replies(kind, events)


def _lettered_answers(kind: str, events: list[str], options: dict[str, list[str]]) -> _Answers:
    """The options are replies about the `events` or, if there are none, hold events themselves."""
    if events:
        replies = _replies(kind, events)
        said = {letter: sentence(" ".join(words).lower()) for letter, words in options.items()}
        return {a: replies[said[a]] for a in said} if {*said.values()} == {*replies} else {}
    if kind not in (*PICKS, "sequence") or not all(options.values()):
        return {}
    # A pick is among whole options, however many steps each has.
    return {a: [" ".join(steps)] if kind in PICKS else steps for a, steps in options.items()}


def _replies(kind: str, events: list[str]) -> _Answers:
    if kind not in _REPLIES or len(events) != 2:
        return {}
    return dict(zip(_REPLIES[kind], (events, events[::-1]), strict=True))
