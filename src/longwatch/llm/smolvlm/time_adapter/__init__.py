"""The default model's time adapter. `make adapter` fits it.

A rotary position changes only where a head looks, so what the head brings back says nothing of
when it was. The adapter attends from the events that a question names to the frames, and what it
brings back is their true times. It reads the decoder's values and changes none of them, so every
other question gets exactly the untuned model's answer.
"""

import functools
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from longwatch.llm.local import Vocabulary
from longwatch.llm.smolvlm.language import Decoder
from longwatch.llm.smolvlm.time_adapter.frames import PictureLayout
from longwatch.llm.smolvlm.time_adapter.matching import Matcher
from longwatch.llm.smolvlm.time_adapter.reading import Comparison, QuestionReader
from longwatch.llm.smolvlm.time_adapter.timing import Timing

WEIGHTS = Path(__file__).with_name("weights.safetensors")
LAYERS = (8, 10, 12, 15)  # where a word's values are most like those of what it names

_WIDTH = 320 * len(LAYERS)
_LONGEST = 512  # tokens of a question
_EVENT_LEAD = "The video shows"


class TimeAdapter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.reader, self.matcher, self.timing = QuestionReader(_WIDTH), Matcher(_WIDTH), Timing()

    def read(self, question: str, vocabulary: Vocabulary, decoder: Decoder) -> Comparison | None:
        if len(tokens := vocabulary.text(question)) > _LONGEST or not tokens:
            return None
        (values,) = values_after("", [tokens], vocabulary, decoder)
        return self.reader.read(values, tokens, vocabulary.tokenizer.decode)

    def answer(
        self, asked: Comparison, events: list[Tensor], frames: Tensor, layout: PictureLayout
    ) -> dict[str, float]:
        """`events` are the values of `asked.events`, and `frames` those of the image tokens."""
        likeness, distances = self.matcher(events, frames, layout.rows)
        probabilities = self.timing(asked, likeness, distances, layout)
        return dict(zip(asked.answers, probabilities.tolist(), strict=True))


def values_of_events(events: list[str], vocabulary: Vocabulary, decoder: Decoder) -> list[Tensor]:
    """Each is read alone, so that neither the question nor another event colours it."""
    texts = [vocabulary.text(f" {each}") for each in events]
    return values_after(_EVENT_LEAD, texts, vocabulary, decoder)


def values_after(
    lead: str, texts: list[list[int]], vocabulary: Vocabulary, decoder: Decoder
) -> list[Tensor]:
    start = [vocabulary.token("<|im_start|>"), *vocabulary.text(lead)]
    return [each[len(start) :] for each in decoder.values_of([start + t for t in texts], LAYERS)]


@functools.cache
def load_time_adapter() -> TimeAdapter:
    with torch.random.fork_rng([]):
        adapter = TimeAdapter()
    adapter.load_state_dict(load_file(WEIGHTS))
    return adapter.eval()
