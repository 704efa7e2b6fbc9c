"""Reading a description such as "a man in a grey shirt", so that it can be put to a fair test.

An embedding model finds that "a red car" fits any car fairly well. It can be trusted to choose
between "a red car" and "a white car", so a description is compared with rivals like that.
"""

import re
from dataclasses import dataclass
from typing import Self

# The nouns of one kind look alike in a small picture, so each may confirm another.
_KINDS = {
    "person": "person",
    "vehicle": "car, van, truck, bus, tractor, train",
    "cycle": "bicycle, motorcycle, scooter",
    "animal": "cat, dog, bird, horse, sheep, cow, bear, deer, fox, squirrel, rabbit, raccoon",
    "bag": "backpack, handbag, suitcase, parcel",
    "other": "boat, airplane, bottle, cup, chair, umbrella, ball, pram, trolley, phone, hand",
    "scenery": "tree, shadow, light, wall, floor, road, door, curtain, puddle, field of grass",
}
KIND_OF = {noun: kind for kind, nouns in _KINDS.items() for noun in nouns.split(", ")}
# The detector seldom errs about these. Its trucks may be cars, and its dogs people who crouch.
TRUSTED = ("person", "car", "vehicle")

_SYNONYMS = {
    "person": "people persons someone somebody anyone anybody pedestrian pedestrians",
    "man": "men",
    "woman": "women lady ladies",
    "grey": "gray silver",
    "blonde": "blond",
    "truck": "lorry lorries",
    "bus": "buses",
    "bicycle": "bike bikes",
    "motorcycle": "motorbike motorbikes",
}
_PLAIN = {f"{noun}s": noun for noun in (*KIND_OF, *_KINDS)}
_PLAIN |= {word: plain for plain, words in _SYNONYMS.items() for word in words.split()}
_CONTRASTS = (
    "red blue green yellow white black grey",
    "dark light",
    "blonde dark-haired",
    "man woman",
    "car van truck bus",
)
# These say only where a colour is.
_NEUTRAL = "in with wearing dressed and clothes clothing shirt t-shirt top jacket coat dress hair"
_KNOWN = {*" ".join([*_CONTRASTS, _NEUTRAL]).split()}
_ARTICLES = {"a", "an", "the", "any", "all"}


@dataclass(frozen=True)
class Description:
    """A text in plain words, and the same text with one word at a time contradicted.

    Attributes:
        noun: the first thing that it names, if that is a known noun or kind.
        is_plain: it says nothing but that noun.
        is_decided_by_rivals: all else that it says is contradicted by one of `rivals`.
    """

    text: str
    rivals: list[str]
    noun: str | None
    is_plain: bool
    is_decided_by_rivals: bool

    @classmethod
    def of(cls, text: str) -> Self:
        words = [_PLAIN.get(word, word) for word in re.findall(r"[\w'-]+", text.casefold())]
        swaps = [
            (word, other)
            for group in map(str.split, _CONTRASTS)
            for word in set(group).intersection(words)
            for other in set(group).difference(words)
        ]
        rivals = [" ".join(new if w == old else w for w in words) for old, new in sorted(swaps)]
        said = [word for word in words if word not in _ARTICLES]
        nouns = ("person" if word in ("man", "woman") else word for word in said)
        noun = next((each for each in nouns if each in KIND_OF or each in _KINDS), None)
        is_decided = bool(rivals) and _KNOWN.issuperset(set(said) - {noun})
        return cls(" ".join(words) or text, rivals, noun, said == [noun], is_decided)

    def allows(self, label: str) -> bool:
        """Whether a thing with this label is of the kind that it names."""
        if self.noun in KIND_OF and label in KIND_OF:
            return kind_of(self.noun) == kind_of(label)
        return self.noun in (None, label, KIND_OF.get(label))


def kind_of(noun: str) -> str:
    return noun if KIND_OF[noun] == "other" else KIND_OF[noun]
