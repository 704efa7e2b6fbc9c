"""Videos with all their questions and answers as one sequence, so that the frames are read once.

Each question, with its answer, sees its own video and nothing else.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from longwatch.llm.local import Vocabulary
from longwatch.llm.smolvlm.prompt import Prompt, conversation_tokens


@dataclass
class Packed:
    """
    Attributes:
        visible: for each video, what the tokens after its frames attend to: [those, all its own].
        rows, targets: for each token of each answer, the row that predicts it, and the token.
        lengths: of the answers.
    """

    vocabulary: Vocabulary
    device: torch.device
    tokens: list[int] = field(default_factory=list)
    positions: list[tuple[float, float, float]] = field(default_factory=list)
    visible: list[Tensor] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    targets: list[int] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)

    def add(self, prompt: Prompt, answered: Sequence[tuple[str, str]]) -> None:
        self.tokens += prompt.tokens
        self.positions += prompt.positions
        branches, stop = [-1] * len(prompt.tokens), self.vocabulary.token("<end_of_utterance>")
        for number, (question, text) in enumerate(answered):
            answer = self.vocabulary.text(f" {text}")
            own = [*conversation_tokens(self.vocabulary, [], question), *answer]
            self.tokens += own
            self.positions += [(prompt.next_position + n,) * 3 for n in range(len(own))]
            self.rows += range(len(self.tokens) - len(answer) - 1, len(self.tokens))
            self.targets += [*answer, stop]
            self.lengths.append(len(answer) + 1)
            branches += [number] * len(own)
        branch, shared = torch.tensor(branches, device=self.device), len(prompt.tokens)
        self.visible.append(((branch[shared:, None] == branch) | (branch < 0)).tril(shared))
