"""A title and main points from a talk's own words, so that nothing in them is invented."""

import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from lemminflect import getAllLemmas

from longwatch.library import Hit, meanings
from longwatch.text.language import is_english, speller

_CANDIDATES, _LONGEST_PHRASE = 24, 3
_FUNCTION_WORD = 2e-4  # of all English text: a commoner word names no topic
_NAME = 1e-5  # a rarer word that has no inflections is a name or a term
_LIKE_THE_REST = 0.4  # how much it counts against a phrase or a line that it fits the whole talk
_REPEATS = 0.5  # and that it is like one already chosen
_LEAST_CHARS = 50  # a shorter sentence seldom stands alone


def title_of(lines: Sequence[Hit], vectors: np.ndarray, of_talk: np.ndarray) -> str:
    """The two phrases that best tell these lines from the rest of the talk."""
    text = " ".join(line.text or "" for line in lines)
    counts = Counter(_phrases(text)) if is_english(text) else Counter()
    phrases = sorted(counts, key=lambda each: -counts[each] * _rarity(each))[:_CANDIDATES]
    if not phrases:
        (central,) = main_lines(lines, vectors, of_talk, 1)
        return textwrap.shorten(central.text or "", 60, placeholder="…", break_long_words=True)
    own = meanings.embed(phrases)
    scores = _centrality(own, vectors, of_talk) + 0.05 * np.log([counts[p] for p in phrases])
    first, *rest = (phrases[n] for n in np.argsort(-scores))
    stems = {word[:4].lower() for word in first.split()}
    others = [p for p in rest if not stems & {word[:4].lower() for word in p.split()}]
    title = " and ".join([first, *others[:1]])
    return title[0].upper() + title[1:]


def main_lines(
    lines: Sequence[Hit], vectors: np.ndarray, of_talk: np.ndarray | None, count: int
) -> list[Hit]:
    """The most central that do not repeat each other, in time order."""
    scores = _centrality(vectors, vectors, of_talk)
    scores *= np.minimum([len(line.text or "") / _LEAST_CHARS for line in lines], 1)
    chosen, repeats = list[int](), np.zeros(len(lines))
    while len(chosen) < min(count, len(lines)):
        left = scores - _REPEATS * repeats
        left[chosen] = -np.inf
        chosen.append(int(left.argmax()))
        repeats = np.maximum(repeats, meanings.cosines(vectors, vectors[chosen[-1]]))
    return [lines[n] for n in sorted(chosen)]


def _centrality(own: np.ndarray, vectors: np.ndarray, of_talk: np.ndarray | None) -> np.ndarray:
    scores = meanings.cosines(own, meanings.pooled([vectors])[0])
    return scores if of_talk is None else scores - _LIKE_THE_REST * meanings.cosines(own, of_talk)


def _phrases(text: str) -> Iterator[str]:
    """Runs of nouns, names and adjectives that end in a noun."""
    run: list[str] = []
    for before, word in re.findall(r"([^\w'’-]*)([\w'’-]+)", f". {text}"):
        kinds = getAllLemmas(plain := word.lower())
        is_telling = word.isalpha() and len(word) > 2
        is_telling = is_telling and speller().word_usage_frequency(plain) < _FUNCTION_WORD
        is_noun = "NOUN" in kinds if kinds else speller().word_usage_frequency(plain) < _NAME
        run = run if before == " " else []
        word = plain if kinds and word.istitle() and before != " " else word
        run = [*run, word][-_LONGEST_PHRASE:] if is_telling and (is_noun or "ADJ" in kinds) else []
        yield from (" ".join(run[n:]) for n in range(len(run)) if is_noun)


def _rarity(phrase: str) -> float:
    each = [-math.log(speller().word_usage_frequency(word) + 1e-7) for word in phrase.split()]
    return sum(each) / len(each) ** 0.5
