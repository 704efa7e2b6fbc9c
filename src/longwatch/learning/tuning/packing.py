"""One video and all its questions and answers as one sequence, so that the frames are read once.

It is a tree. Each question sees the video, and each answer sees the video and its own question.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from longwatch.learning.tuning.examples import Exchange
from longwatch.llm.local import Vocabulary
from longwatch.llm.smolvlm.prompt import Prompt, conversation_tokens

_SHARED = -1


@dataclass(frozen=True)
class Packed:
    """
    Attributes:
        positions: [3, N].
        visible: [N, N], which tokens each one attends to.
        rows, targets: for each token of each answer, the row that predicts it, and the token.
        lengths: of the answers, one exchange's after another's.
    """

    tokens: list[int]
    positions: Tensor
    visible: Tensor
    rows: Tensor
    targets: Tensor
    lengths: list[int]

    @classmethod
    def of(cls, prompt: Prompt, exchanges: Sequence[Exchange], vocabulary: Vocabulary) -> Self:
        tokens, positions = list(prompt.tokens), list(prompt.positions)
        branches = [(_SHARED, _SHARED)] * len(tokens)
        rows, targets, lengths = list[int](), list[int](), list[int]()

        def add(more: list[int], start: float, branch: tuple[int, int]) -> list[int]:
            tokens.extend(more)
            positions.extend((start + n,) * 3 for n in range(len(more)))
            branches.extend([branch] * len(more))
            return list(range(len(tokens) - len(more), len(tokens)))

        for number, exchange in enumerate(exchanges):
            question = conversation_tokens(vocabulary, [], exchange.question)
            last = add(question, prompt.next_position, (number, _SHARED))[-1]
            for which, text in enumerate(exchange.answers):
                answer = [*vocabulary.text(f" {text}"), vocabulary.token("<end_of_utterance>")]
                start = prompt.next_position + len(question)
                rows += [last, *add(answer[:-1], start, (number, which))]
                targets += answer
                lengths.append(len(answer))

        own = torch.tensor(branches)
        visible = ((own[:, None] == own) | (own == _SHARED)).all(-1).tril()
        places = torch.tensor(positions, dtype=torch.float64).T
        return cls(tokens, places, visible, torch.tensor(rows), torch.tensor(targets), lengths)
