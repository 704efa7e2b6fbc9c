"""Text as search terms. Scripts that are written without spaces go by pairs of characters."""

import itertools
import re
import unicodedata

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"  # kana, Han, Hangul
_CHARACTER = re.compile(f"[{_UNSPACED}]")
_TERM = re.compile(rf"([{_UNSPACED}]+)|([^ {_UNSPACED}]+)")
# A small library is too small for its own counts to show that these say nothing.
_COMMON = frozenset(
    """a about an and are as at be been by can could d did do does for from had has have he her his
    how i if in into is it its ll m me my of on or our re s she so t than that the their them then
    there these they this those to us ve was we were what when where which who why will with would
    you your""".split()  # noqa: SIM905
)
# A particle alone may be half of a word, as in 酒吧, so it goes only after two other characters.
_COMMON_CHINESE = re.compile(
    "为什么|什么时候|是什么|什么是|什么|怎么|如何|哪里|关于"
    f"|(?<=[{_UNSPACED}]{{2}})[的了是和吗呢吧](?![{_UNSPACED}](?![{_UNSPACED}]))"
)


def spaced(text: str) -> str:
    """As the full-text index stores it. Libraries hold the result, so it must never change."""
    return _CHARACTER.sub(r" \g<0> ", unicodedata.normalize("NFKC", text).casefold())


def terms(text: str, *, common: bool = False) -> list[str]:
    """Words and character pairs."""
    text = _plain(text)
    found: list[str] = []
    for run, word in _TERM.findall(text if common else _COMMON_CHINESE.sub(" ", text)):
        if run:
            found += [" ".join(pair) for pair in itertools.pairwise(run)] or [run]
        elif common or word not in _COMMON:
            found.append(word)
    return list(dict.fromkeys(found))


def phrase(text: str) -> str:
    """All of its words, in order."""
    return spaced(_plain(text))


def _plain(text: str) -> str:
    """Only letters, their marks and digits, so that nothing is an operator."""
    text = unicodedata.normalize("NFKC", text).casefold()
    return "".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in text)
