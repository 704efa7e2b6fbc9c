"""A subject's words as claims that can be tested against a picture."""

from dataclasses import replace

from longwatch.asking import english
from longwatch.tracking.descriptions import KIND_OF, Description

COLOURS = (
    "black", "white", "grey", "silver", "red", "blue", "green", "yellow", "orange", "brown",
    "pink", "purple",
)  # fmt: skip
SLIDES = ("slide", "page")
SCENES = ("scene", "shot", *SLIDES)

_ANIMALS = [english.with_article(noun) for noun, kind in KIND_OF.items() if kind == "animal"]
_MISTAKEN_FOR = {
    "child": ["a man", "a woman"],
    "boy": ["a man", "a girl"],
    "girl": ["a boy"],
    **{noun: [*_ANIMALS, "a rodent"] for noun, kind in KIND_OF.items() if kind == "animal"},
}


def description_of(thing: str | None) -> Description:
    """Its `noun` is what the thing is: a "sign on the car" is no car."""
    whole = Description.of(thing or "")
    return replace(whole, noun=Description.of(english.split_noun(thing or "")[1]).noun)


def with_rivals(thing: str | None) -> list[str]:
    """The part of a description that has clear alternatives, and then those alternatives."""
    if thing is None:
        return []
    whole = description_of(thing)
    if whole.is_decided_by_rivals and whole.noun:
        wanted = Description.of(english.with_article(thing))
        return [wanted.text, *wanted.rivals]
    before, noun, after = english.split_noun(thing)
    words = [word for word in before.split() if Description.of(word).rivals]
    clothes = after if whole.noun == "person" and Description.of(after).rivals else ""
    core = Description.of(english.with_article(" ".join([*words, noun]) + clothes))
    others = [each for each in _MISTAKEN_FOR.get(noun, []) if each != english.with_article(noun)]
    return [core.text, *core.rivals, *others]
