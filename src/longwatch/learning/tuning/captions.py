"""The model's own captions for frames, all written at once."""

import re

import torch
from torch import Tensor

from longwatch.llm.smolvlm.model import SmolVLM
from longwatch.llm.smolvlm.prompt import conversation_tokens, picture_prompt

_QUESTION = "Describe this image in one short sentence."
_MOST_TOKENS, _MOST_WORDS = 18, 12
_OPENING = re.compile(
    r"^((in )?(the|this) (video|image|picture|clip|scene)"
    r"( (shows|showcases|features|depicts|captures|displays|is about|is of|is|begins with))?,? )?"
    r"((we|i) can see |there (is|are) )?"
)
_LOOSE_END = re.compile(
    r"( (a|an|the|and|with|in front|in|on|of|to|at|is|are|for|by|his|her|that|who))+$"
)


@torch.inference_mode()
def captions_of(frames: Tensor, model: SmolVLM) -> list[str]:
    """`frames` is the tower's tokens, [frames, places, width]."""
    vocabulary, decoder = model.vocabulary, model.decoder
    prompt, stop = (
        picture_prompt(vocabulary, model.tower.side),
        vocabulary.token("<end_of_utterance>"),
    )
    asked = [*prompt.tokens, *conversation_tokens(vocabulary, [], _QUESTION, prompt.lead)]
    x, start = torch.stack([model.embed(asked, [each]) for each in frames]), 0
    cache, written = decoder.new_cache(len(x), len(asked) + _MOST_TOKENS), []
    for _ in range(_MOST_TOKENS):
        positions = start + torch.arange(x.shape[1]).expand(3, -1)
        written.append(decoder.forward(x, positions, cache, start).argmax(-1).tolist())
        x, start = decoder.embed(written[-1])[:, None], start + x.shape[1]
    replies = ([*each, stop] for each in zip(*written, strict=True))
    return [shortened(vocabulary.tokenizer.decode(each[: each.index(stop)])) for each in replies]


def shortened(text: str) -> str:
    """A caption as someone would use it in a question: "a man in a red hat"."""
    text = _OPENING.sub("", " ".join(text.lower().split()))
    words = re.split(r"[.,:;] ", text + " ")[0].split()[:_MOST_WORDS]
    return _LOOSE_END.sub("", " ".join(words)) or "something"
