"""From evidence to a probability, by logistic fits that `make calibration` makes.

    picture   a claim holds in one picture
    exists    the answer to a yes-or-no question is yes
    premise   what a question takes for granted is there
    computed  a count, a time or a direction is right
    written   an answer in the model's own words is right

Every fit has the input `evidence`, in log-odds. Where nothing was fitted, that alone decides.
"""

import functools
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import scipy

from longwatch.llm import Model

FILE = Path(__file__).with_name("calibration.json")

Fit = Literal[
    "picture", "exists", "premise", "computed", "written", "excerpt", "right", "spoken", "said"
]
Inputs = Mapping[str, float]

_LEAST = 0.01  # no single piece of evidence is surer than this
_NINE_IN_TEN = 0.9


@dataclass(frozen=True)
class Calibration:
    """From a probability of `sure` on, a thing is taken as so; below `1 - sure`, as not so."""

    sure: float = 0.8
    weights: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def sure_answer(self) -> float:
        """On new scenes a fit is overconfident, so an answer needs more than a sighting does."""
        return max(self.sure, _NINE_IN_TEN) if self.weights else self.sure

    def probability(self, fit: Fit, inputs: Inputs) -> float:
        weights = self.weights.get(fit, {"evidence": 1.0})
        total = sum(weights.get(name, 0) * value for name, value in {"bias": 1, **inputs}.items())
        return float(scipy.special.expit(total))


def calibration_of(model: Model) -> Calibration:
    """The fits are for SmolVLM2. A large model's word is taken as it is."""
    return Calibration() if model.is_large else fitted()


@functools.cache
def fitted() -> Calibration:
    return Calibration(**json.loads(FILE.read_bytes()))


def log_odds(probability: float) -> float:
    return float(scipy.special.logit(min(max(probability, _LEAST), 1 - _LEAST)))
