"""The pretrained models: which are the defaults, and `load`, which loads each once in a process.

The vision-language models are in `llm`, and are loaded through here too.
"""

from longwatch.models.defaults import (
    DETECTOR,
    EMBEDDING_MODEL,
    LANGUAGE_MODEL,
    MEANING_ENCODER,
    QUESTION_ENCODER,
    READER,
    SPEECH_MODEL,
)
from longwatch.models.loading import load

__all__ = [
    "DETECTOR", "EMBEDDING_MODEL", "LANGUAGE_MODEL", "MEANING_ENCODER", "QUESTION_ENCODER",
    "READER", "SPEECH_MODEL", "load",
]  # fmt: skip
