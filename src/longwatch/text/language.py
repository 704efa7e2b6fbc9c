"""Whether a text is in English, which some of the models need."""

import functools
import re

from spellchecker import SpellChecker


@functools.cache
def speller() -> SpellChecker:
    return SpellChecker(distance=1)


def is_english(text: str) -> bool:
    words = re.findall(r"[^\W\d_]{3,}|[^\W\d_a-z]+", text.lower())
    return 2 * sum(word in speller() for word in words) >= len(words)
