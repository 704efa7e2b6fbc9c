"""What the code that words an answer is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from longwatch.asking.calibration import Inputs
from longwatch.asking.finding import EVEN, Sighting
from longwatch.asking.plan import Plan
from longwatch.asking.retrieve import Retriever
from longwatch.asking.verify import Verifier
from longwatch.asking.witness import Witness
from longwatch.library import Hit

Basis = Literal["tracks", "search", "speech", "text", "event", "model"]

_MOST_CONFIDENCE = 0.99  # a fit on a few hundred answers cannot vouch for more


@dataclass(frozen=True)
class Context:
    retriever: Retriever
    verifier: Verifier
    witness: Witness
    name_of: Callable[[Path], str]  # a video's name, or nothing if there is only one

    @property
    def plan(self) -> Plan:
        return self.retriever.plan

    @property
    def is_well_read(self) -> bool:
        return self.plan.certainty >= self.verifier.calibration.sure

    @property
    def is_calibrated(self) -> bool:
        """Otherwise a second opinion could not be weighed, and is not asked for."""
        return bool(self.verifier.calibration.weights)


@dataclass(frozen=True)
class Reply:
    """
    Attributes:
        text: the answer or, if it is not `sure`, the best guess. None leaves it to the model.
        confidence: the probability that `text` is right, where a fit gives one.
        inputs: what that probability is still to be worked out from.
        doubt: why it cannot be sure, however good the evidence is.
        moments: what the model was shown, if that was not the whole video.
        rests_on_absence: it is right only if there is nothing more in footage that is missing.
        is_letter: it is given bare, however unsure it is, since that is what was asked for.
    """

    text: str | None
    sightings: Sequence[Sighting] = ()
    found: bool | None = None
    sure: bool = True
    basis: Basis | None = None  # if the sightings do not tell
    confidence: float | None = None
    inputs: Inputs = field(default_factory=dict)
    doubt: str | None = None
    moments: Sequence[Hit] = ()
    rests_on_absence: bool = False
    is_letter: bool = False

    def rests_on(self) -> Basis:
        if not self.basis and any(each.hit.source == "event" for each in self.sightings):
            return "event"
        return self.basis or ("tracks" if any(each.track for each in self.sightings) else "search")

    def weighed(self, confidence: float, sure: float) -> "Reply":
        confidence = min(confidence, (EVEN + sure) / 2 if self.doubt else _MOST_CONFIDENCE)
        return replace(self, confidence=round(confidence, 3), sure=confidence >= sure)

    def in_words(self) -> str:
        text = self.text or ""
        if self.sure or self.is_letter or text.startswith("Not "):
            return text
        return " ".join(filter(None, ["Not sure.", self.doubt, "Best guess:", text]))
