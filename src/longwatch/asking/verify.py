"""The probability that a claim holds in one picture.

A small language model says well whether something is there at all, but leans to yes, and takes a
man for a woman. The embedding model is better between things that look alike, and the detector
finds what is small. One fit weighs the three.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import scipy

from longwatch.asking import english
from longwatch.asking.calibration import calibration_of
from longwatch.asking.looking import Looking
from longwatch.asking.views import View
from longwatch.tracking.descriptions import Description

_WIDEST_MARGIN = 8.0  # logits; beyond this, the embedding model tells no more


@dataclass(frozen=True)
class Claim:
    """There is such a `thing`; and it is `doing` this, which may only be in some place."""

    thing: str | None
    doing: str | None = None
    is_of_place: bool = False

    @property
    def text(self) -> str:
        return " ".join(filter(None, [self.thing and english.with_article(self.thing), self.doing]))

    @property
    def rivals(self) -> list[str]:
        """What might be taken for it: a man for a woman, or someone who does nothing."""
        if self.doing:
            return [Claim(self.thing).text] if self.thing else []
        return Description.of(self.text).rivals


def description_of(thing: str | None) -> Description:
    """Its `noun` is what the thing is: a "sign on the car" is no car."""
    whole = Description.of(thing or "")
    return replace(whole, noun=Description.of(english.split_noun(thing or "")[1]).noun)


def noun_of(thing: str) -> str:
    return description_of(thing).noun or english.split_noun(thing)[1]


class Verifier:
    def __init__(self, looking: Looking) -> None:
        self.looking, self.calibration = looking, calibration_of(looking.model)

    def probability(self, claim: Claim, view: View) -> float:
        question = f"Is there {claim.text} in this image?"
        inputs = {"evidence": self.looking.log_odds(view, question)}
        if self.calibration.weights:
            inputs |= {"blank": self.looking.log_odds(None, question), "crop": bool(view.box)}
            inputs |= self._of_embedding(claim, view) | self._of_detector(claim, view)
            if claim.doing:
                sort = "place" if claim.is_of_place else "action"
                inputs |= {f"{name} of {sort}": value for name, value in inputs.items()} | {sort: 1}
        return self.calibration.probability("picture", inputs)

    def choose(self, view: View, question: str, captions: Mapping[str, str]) -> dict[str, float]:
        """The probability of each reply, likeliest first. `captions` puts each as a description."""
        logits = np.log(np.add(self.looking.likelihoods(view, question, tuple(captions)), 1e-9))
        if not self.looking.model.is_large:
            logits += self.looking.margins([view], list(captions.values()))[0]
        pairs = zip(captions, scipy.special.softmax(logits).tolist(), strict=True)
        return dict(sorted(pairs, key=lambda pair: -pair[1]))

    def _of_embedding(self, claim: Claim, view: View) -> dict[str, float]:
        own, *rivals = self.looking.margins([view], [claim.text, *claim.rivals])[0].tolist()
        margins = {"embedding": own, "rival": own - max(rivals, default=own)}
        return {name: max(min(x, _WIDEST_MARGIN), -_WIDEST_MARGIN) for name, x in margins.items()}

    def _of_detector(self, claim: Claim, view: View) -> dict[str, float]:
        """It knows nouns, so it speaks for a thing only if nothing more is said of that."""
        if claim.doing or not claim.thing:
            return {}
        noun = noun_of(claim.thing)
        if view.track:
            found, score = view.track.label == noun, 1.0
        elif (detections := self.looking.detections(replace(view, box=None), noun)) is None:
            return {}
        else:
            found, score = bool(detections), max((each.score for each in detections), default=0)
        if not found:
            return {} if view.track else {"undetected": 1}
        is_plain = claim.thing == noun or description_of(claim.thing).is_plain
        return {"detected" if is_plain else "noun detected": score**4}
