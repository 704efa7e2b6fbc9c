"""A subject's words as claims that can be tested against a picture."""

from dataclasses import replace

from longwatch.asking import english
from longwatch.asking.views import View
from longwatch.tracking.descriptions import KIND_OF, Description

COLOURS = (
    "black", "white", "grey", "silver", "red", "blue", "green", "yellow", "orange", "brown",
    "pink", "purple",
)  # fmt: skip
SLIDES = ("slide", "page")
SCENES = ("scene", "shot", *SLIDES)
# A detector that was trained on COCO knows these, and seldom misses one that is plain to see.
DETECTABLE = {"bus", "train", "motorcycle", "cat", "dog", "horse", "cow", "umbrella", "suitcase"}

_DETECTORS_NOUNS = {"sofa": "couch", "table": "dining table", "plant": "potted plant"}
_DETECTORS_NOUNS |= {"television": "tv", "phone": "cell phone", "ball": "sports ball"}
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
        return _without_twins(wanted)
    before, noun, after = english.split_noun(thing)
    words = [word for word in before.split() if Description.of(word).rivals]
    clothes = after if whole.noun == "person" and Description.of(after).rivals else ""
    core = Description.of(english.with_article(" ".join([*words, noun]) + clothes))
    others = [each for each in _MISTAKEN_FOR.get(noun, []) if each != english.with_article(noun)]
    return [*_without_twins(core), *others]


def _without_twins(wanted: Description) -> list[str]:
    """One person's van is another's truck, so neither counts against the other."""
    twin = {"van": "truck", "truck": "van"}.get(wanted.noun or "")
    return [wanted.text, *(each for each in wanted.rivals if twin not in each.split())]


def crops_of(thing: str, detected: dict[str, list[View]], whole_kind: bool = False) -> list[View]:
    """The detections of a thing's noun or, with `whole_kind`, of all that look like it."""
    noun = description_of(thing).noun or english.split_noun(thing)[1]
    kind = KIND_OF.get(noun) if whole_kind and KIND_OF.get(noun) == "vehicle" else noun
    names = (noun, _DETECTORS_NOUNS.get(noun))
    fitting = (label for label in detected if label in names or KIND_OF.get(label) == kind)
    return [crop for label in fitting for crop in detected[label]]
