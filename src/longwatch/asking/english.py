"""The English that plans and answers need: spelling, singular and plural, and forms of verbs.

Only lemminflect's dictionary is used, and not its model for unknown words, which is pickled.
"""

import re
from collections.abc import Sequence

from lemminflect import getAllInflections, getAllLemmas

from longwatch.text.language import is_english, speller

_COMMON = 1e-6  # the share of all text that a word must make up for a typo to be read as it
# The first of these ends the noun of a phrase, as in "woman in a red coat".
_AFTER_NOUN = re.compile(r" (?:in|with|on|at|of|about|by|near|from|who|that|\w{3,}ing|dressed) ")
_IRREGULAR = {"person": "people", "child": "children", "man": "men", "woman": "women"}
_UNCOUNTED = frozenset(
    """glasses sunglasses stairs clothes shorts trousers jeans pants scissors snow rain ice fog
    smoke water grass sand blood text food traffic litter rubbish graffiti luggage furniture money
    wind hair""".split()  # noqa: SIM905
)


def is_word(word: str) -> bool:
    return word in speller() or bool(getAllLemmas(word))


def corrected(text: str) -> str:
    """A word that is one slip away from a common word with the same initial becomes that word.

    A negative contraction comes first, so "wasnt" becomes "wasn't" and not "want".
    """
    if not is_english(text):
        return text

    def mend(match: re.Match[str]) -> str:
        word, words = match[0], speller()
        near = () if is_word(word) else words.candidates(word) or ()
        alike = sorted(each for each in near if each[0] == word[0])
        alike = [each for each in alike if each.replace("n't", "nt") == word] or alike
        best = max(alike, key=words.word_usage_frequency, default=word)
        return best if words.word_usage_frequency(best) >= _COMMON else word

    return re.sub(r"\b[a-z]{4,20}\b(?!['’])", mend, text)


def split_noun(phrase: str) -> tuple[str, str, str]:
    """("tall ", "man", " in a hat")"""
    end = match.start() if (match := _AFTER_NOUN.search(phrase)) else len(phrase)
    start = phrase.rfind(" ", 0, end) + 1
    return phrase[:start], phrase[start:end], phrase[end:]


def singular(phrase: str) -> str:
    before, noun, after = split_noun(phrase)
    irregular = {many: one for one, many in _IRREGULAR.items()}
    if noun not in _UNCOUNTED:
        noun = irregular.get(noun) or getAllLemmas(noun, "NOUN").get("NOUN", [noun])[0]
    return before + noun + after


def plural(phrase: str) -> str:
    before, noun, after = split_noun(phrase)
    if noun not in _UNCOUNTED:
        noun = _IRREGULAR.get(noun) or getAllInflections(noun, "NOUN").get("NNS", [f"{noun}s"])[0]
    return before + noun + after


def with_article(phrase: str) -> str:
    if split_noun(phrase)[1] in _UNCOUNTED or singular(phrase) != phrase:
        return phrase
    return f"{'an' if phrase[0] in 'aeiou' else 'a'} {phrase}"


def counted(number: int, phrase: str) -> str:
    return f"{number:,} {phrase if number == 1 else plural(phrase)}"


def continuous(action: str) -> str:
    """ "sat down" is "sitting down", "knocked over" too; "asleep" stays as it is."""
    first, space, rest = action.partition(" ")
    lemmas = getAllLemmas(first)
    if not rest and first in lemmas.get("ADJ", ()) and lemmas.get("VERB", [first])[0] == first:
        return action  # such as "empty" or "open"
    for verb in lemmas.get("VERB", ()):
        return getAllInflections(verb, "VERB").get("VBG", [first])[0] + space + rest
    return action


def is_participle(action: str) -> bool:
    """True of "knocked over" and "left", but not of "put", which is also the present tense."""
    first = action.partition(" ")[0]
    forms = (getAllInflections(v, "VERB") for v in getAllLemmas(first, "VERB").get("VERB", ()))
    return any(first in f.get("VBN", f.get("VBD", ())) and first not in f["VB"] for f in forms)


def listed(items: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if len(items) > 1 else "".join(items)
