"""Whether some words name a class, in any of their forms: `fell` and `falling` name `Falls`."""

import re
from collections.abc import Iterable


def as_words(name: str) -> str:
    """`noFight` and `no_fight` are `no fight`. A number or a letter says nothing."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]+", " ", name).strip()
    return words if re.search(r"[^\W\d_]{2}", words) else ""


def as_action(words: str) -> str | None:
    """`fall` is `falling`. None if no word can be a verb."""
    from lemminflect import getAllInflections, getAllLemmas

    each = words.lower().split()
    if any(word.endswith("ing") for word in each):
        return " ".join(each)
    for number, word in enumerate(each):
        for verb in getAllLemmas(word, "VERB").get("VERB", ()):
            if forms := getAllInflections(verb, "VERB").get("VBG"):
                return " ".join([*each[:number], forms[0], *each[number + 1 :]])
    return None


def named_by(text: str, names: Iterable[str], spare: int = 0) -> str | None:
    """The longest name that `text` starts with, if at most `spare` other words follow it."""
    said = _forms(re.sub(r"(?i)^\s*(an?|the) ", "", text))
    for name in sorted(names, key=len, reverse=True):
        own = _forms(name)
        if own and 0 <= len(said) - len(own) <= spare and all(map(set.intersection, own, said)):
            return name
    return None


def _forms(text: str) -> list[set[str]]:
    from lemminflect import getAllLemmas

    words = re.findall(r"\w+", (as_words(text) or text).casefold())
    return [{word}.union(*getAllLemmas(word).values()) for word in words]
