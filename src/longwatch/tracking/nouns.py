"""Judging a track's picture by its embedding: which noun it is, and whether a text describes it."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from longwatch.models.precomputed import Precomputed
from longwatch.tracking.descriptions import KIND_OF, Description, kind_of

if TYPE_CHECKING:
    from longwatch.models.embedder import Embedder

_DETECTORS_NAMES = {"cell phone": "phone", "sports ball": "ball", "motorbike": "motorcycle"}
_EVERYDAY = [
    *(f"a {who} {doing}" for who in ("man", "woman") for doing in ("walking", "standing")),
    *("a person seen from behind", "a person in a room", "a pedestrian in a street"),
    *(f"a {vehicle} on a road" for vehicle in ("car", "van", "truck")),
    *("a car seen from above", "a parked car"),
]

_CONFIRMS, _SURE = 0.1, 0.7  # the embedding model's probability of a kind
# The detector's mean score over the views, times how well its box fits.
_SURE_VOTE, _CERTAIN_VOTE = 0.5, 0.85
# A true description may fit this many logits worse than a plain noun, or an everyday description.
_BELOW_NOUNS, _BELOW_EVERYDAY = 2.0, 2.7


class Nouns:
    def __init__(self, embedder: "Embedder") -> None:
        self._embedder = embedder

    def label(self, votes: Mapping[str, float], vector: np.ndarray) -> str | None:
        """The detector's noun if the embedding bears it out, or else the embedding's if sure."""
        nouns = dict(zip(KIND_OF, self._probabilities(vector).tolist(), strict=True))
        kinds: dict[str, float] = defaultdict(float)
        for noun, probability in nouns.items():
            kinds[kind_of(noun)] += probability
        likeliest = max(nouns, key=nouns.__getitem__)
        is_sure = kinds[kind_of(likeliest)] >= _SURE and KIND_OF[likeliest] != "scenery"
        for name in sorted(votes, key=lambda each: -votes[each]):
            noun = _DETECTORS_NAMES.get(name, name)
            if noun not in nouns:  # such as a zebra
                confirmed = self.fit(noun, vector[None], [None])[0] >= 0.5
            else:
                confirmed = kinds[kind_of(noun)] >= _CONFIRMS
                # The detector does not know a deer or a van, and takes it for a horse or a truck.
                if confirmed and nouns[likeliest] >= _SURE and kind_of(likeliest) == kind_of(noun):
                    return likeliest
            # The detector is at its best on people, and the embedding is drawn to their props.
            needed = _CERTAIN_VOTE if is_sure and KIND_OF[likeliest] != "other" else _SURE_VOTE
            if confirmed or (noun == "person" and votes[name] >= needed):
                return noun
        return likeliest if is_sure and nouns[likeliest] >= 0.5 else None

    @property
    def width(self) -> int:
        return int(self._prompts.shape[1])

    def is_scenery(self, vector: np.ndarray) -> bool:
        scenery = [kind == "scenery" for kind in KIND_OF.values()]
        return bool(self._probabilities(vector)[scenery].sum() >= _SURE)

    def fit(self, text: str, vectors: np.ndarray, labels: Sequence[str | None]) -> list[float]:
        """How well `text` describes each picture, from 0 to 1. From 0.5 on, it is believed."""
        wanted = Description.of(text)
        texts = self._embedder.texts(map(_prompt, [wanted.text, *wanted.rivals]))
        logits, known = self._logits(vectors, texts), self._logits(vectors, self._prompts)
        nouns, everyday = (each.max(axis=1) for each in np.split(known, [len(KIND_OF)], axis=1))
        scores = []
        for n, label in enumerate(labels):
            own, *bars = logits[n].tolist()
            if not (wanted.is_decided_by_rivals and wanted.noun and label):
                bars.append(nouns[n] - _BELOW_NOUNS)
            if not (wanted.is_decided_by_rivals or wanted.is_plain):
                bars.append(everyday[n] - _BELOW_EVERYDAY)
            score = round(0.5 + 0.5 * math.tanh((own - max(bars)) / 4), 3)
            if label and wanted.is_plain and wanted.noun in (label, KIND_OF.get(label)):
                score = 1.0
            elif label and (wanted.is_plain or not wanted.allows(label)):
                score = min(score, 0.49)  # it is known to be something else
            scores.append(score)
        return scores

    def _logits(self, vectors: np.ndarray, texts: np.ndarray) -> np.ndarray:
        return self._embedder.scale * (vectors.astype(np.float32) @ texts.T)

    def _probabilities(self, vector: np.ndarray) -> np.ndarray:
        logits = self._logits(vector, self._prompts[: len(KIND_OF)])
        return (weights := np.exp(logits - logits.max())) / weights.sum()

    @cached_property
    def _prompts(self) -> np.ndarray:
        return noun_prompts(self._embedder).load()


def noun_prompts(embedder: "Embedder") -> Precomputed:
    """Those of the nouns, and then of the everyday descriptions."""
    nouns = [f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}" for noun in KIND_OF]
    texts = [*map(_prompt, [*nouns, *_EVERYDAY])]
    return Precomputed("noun_prompts", (embedder.fingerprint, texts), lambda: embedder.texts(texts))


def _prompt(text: str) -> str:
    return f"a photo of {text.strip().rstrip('.')}."
