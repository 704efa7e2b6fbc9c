"""A small network that names a question's kind, and marks the words that fill in its plan.

It is a frozen multilingual sentence encoder, with small adapters between its layers and a head on
top. `make planner` trains those two.
"""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from longwatch.asking.plan import KINDS, SPEECH_KINDS
from longwatch.models import QUESTION_ENCODER, load
from longwatch.models.sentences import SentenceEncoder

WEIGHTS = Path(__file__).with_name("tagger.safetensors")

QUESTION_KINDS = (*KINDS, "same")  # `same` repeats the last question, of another thing
TAGS = (
    "thing", "anyone", "known", "he", "it", "or", "option", "topic", "object", "footage",
    "does", "in", "out", "by", "where", "falls", "sits", "rises", "lies", "opens", "closes",
    "puts", "takes", "stops", "parked", "left", "right", "up", "down", "towards", "away",
    "first", "last", "nth", "longest", "shortest", "least", "most", "over", "under", "exactly",
    "several", "nobody", "together", "distinct", "before", "after", "during",
    "at", "from", "until", "final", "start", "end", "early", "late", "clock",
    "stays", "longer", "shorter", "again", "no", "no_one", "not",
)  # fmt: skip
WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+(?:[-:.]\w+)*|\S")

_OF_WORDS = (*SPEECH_KINDS, "identity")
_ADAPTED = range(3, 8)  # of the encoder's layers. The last four only pool, and are left out.
_READ = (1, 4, 7)  # the early ones know the word, and the late ones its meaning here
_WIDTH, _BOTTLENECK, _HIDDEN = 384, 64, 112


@dataclass(frozen=True)
class Tagged:
    question: str
    kind: str
    spans: list[tuple[str, str]]  # a tag and its words, in the question's order
    kind_probability: float = 1.0
    certainty: float = 1.0  # the least probability of the kind, a span, or a word outside any
    of_words: float = 0.0  # the probability that no picture could answer it, but a talk might


class Tagger(nn.Module):
    """A word's class is 0 outside any span, 2n + 1 where `TAGS[n]` begins, and 2n + 2 within."""

    def __init__(self, encoder: SentenceEncoder) -> None:
        super().__init__()
        self._encoder = encoder
        self.down = nn.ModuleList(nn.Linear(_WIDTH, _BOTTLENECK) for _ in _ADAPTED)
        self.up = nn.ModuleList(nn.Linear(_BOTTLENECK, _WIDTH) for _ in _ADAPTED)
        for parameter in self.up.parameters():
            nn.init.zeros_(parameter)
        self.dropout = nn.Dropout(0.15)
        self.project = nn.Linear(len(_READ) * _WIDTH, 2 * _HIDDEN)
        self.context = nn.GRU(2 * _HIDDEN, _HIDDEN, 2, batch_first=True, bidirectional=True)
        self.kind = nn.Linear(4 * _HIDDEN, len(QUESTION_KINDS))
        self.classes = nn.Linear(4 * _HIDDEN, 1 + 2 * len(TAGS))

    def forward(self, questions: Sequence[str]) -> tuple[Tensor, Tensor]:
        """Logits [B, kinds] and [B, words, classes], for questions of as many `WORD`s each."""
        encoded = self._encoder.tokenizer.encode(questions)
        (x, tokens, mask), read = self._encoder.first_states(encoded), []
        for layer in range(_ADAPTED.stop):
            x = self._encoder.through(layer, x, mask)
            if layer in _ADAPTED:
                n = _ADAPTED.index(layer)
                x = x + self.up[n](F.gelu(self.down[n](x)))
            read += [F.layer_norm(x, [_WIDTH])] if layer in _READ else []
        words = torch.tensor([[word.span() for word in WORD.finditer(q)] for q in questions])
        inside = (words[..., :1] < tokens[:, None, :, 1]) & (tokens[:, None, :, 0] < words[..., 1:])
        x = (inside / inside.sum(2, keepdim=True).clamp(min=1)) @ torch.cat(read, dim=-1)
        x = F.gelu(self.project(self.dropout(x))).float()
        with torch.autocast("cpu", enabled=False):
            x = self.dropout(torch.cat([x, self.context(x)[0]], dim=-1))
            return self.kind(x.amax(dim=1)), self.classes(x)

    @torch.no_grad()
    def tag(self, question: str) -> Tagged:
        kinds, classes = self([question])
        kind_probability, kind = kinds[0].softmax(0).max(0)
        of_tags = classes[0].softmax(1)[:, 1:].unflatten(1, (-1, 2)).sum(2)  # [words, tags]
        spans: list[tuple[int, list[int]]] = []
        for place, number in enumerate(path := _best_path(classes[0])):
            if number % 2:
                spans.append((number // 2, [place]))
            elif number:
                spans[-1][1].append(place)
        words = [*WORD.finditer(question)]
        texts = [(TAGS[t], question[words[p[0]].start() : words[p[-1]].end()]) for t, p in spans]
        least = min((float(of_tags[places, tag].mean()) for tag, places in spans), default=1.0)
        # Words that were left out may have mattered.
        outside = 1 - of_tags.sum(1)[[place for place, number in enumerate(path) if not number]]
        certainty = min(float(kind_probability), least, *outside.tolist())
        of_words = float(kinds[0].softmax(0)[[*map(KINDS.index, _OF_WORDS)]].sum())
        name = QUESTION_KINDS[kind]
        return Tagged(question, name, texts, float(kind_probability), certainty, of_words)


@functools.cache
def load_tagger() -> Tagger:
    tagger = Tagger(load(SentenceEncoder, QUESTION_ENCODER))
    tagger.load_state_dict(load_file(WEIGHTS))
    return tagger.eval()


def _best_path(logits: Tensor) -> list[int]:
    """The likeliest classes in which every span has a beginning, by Viterbi's algorithm."""
    after, before = torch.arange(logits.shape[1])[:, None], torch.arange(logits.shape[1])
    allowed = (after == 0) | (after % 2 == 1) | (before == after) | (before == after - 1)
    scores = torch.where(before == 0, 0, -torch.inf)
    choices: list[Tensor] = []
    for row in logits.log_softmax(1):
        scores, choice = torch.where(allowed, scores, -torch.inf).max(1)
        scores, choices = scores + row, [choice, *choices]
    path = [int(scores.argmax())]
    for choice in choices[:-1]:
        path.insert(0, int(choice[path[0]]))
    return path
