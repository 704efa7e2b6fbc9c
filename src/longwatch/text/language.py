"""Whether a text is in English, which some of the models need."""

import functools
import re

from spellchecker import SpellChecker

_FEW = 20  # words; among so few, names and terms may well be half


@functools.cache
def speller() -> SpellChecker:
    return SpellChecker(distance=1)


def is_english(text: str) -> bool:
    words = re.findall(r"[^\W\d_]{3,}|[^\W\d_a-z]+", text.lower())
    least = 1 / 2 if len(words) < _FEW else 2 / 3
    return sum(word in speller() for word in words) >= least * len(words)
