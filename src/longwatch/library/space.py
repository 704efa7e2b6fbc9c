"""An embedding model as a library knows it, and the yardstick that its scores are measured by.

A raw cosine says little: some pictures are near to every text, and each model has its own range.
So a query's score for a picture is how far it beats everyday descriptions of the same picture.
"""

from dataclasses import dataclass
from importlib import resources
from typing import TYPE_CHECKING, Self

import numpy as np
from PIL import Image

from longwatch.cache import Cache
from longwatch.errors import OptionError

if TYPE_CHECKING:
    from longwatch.embedder import Embedder

_SAME_MODEL = 0.999  # the cosine between two devices' probes is far nearer to 1 than this
# At the model's own temperature, only the best description would count, and it is too erratic.
_SOFTENING = 0.5


@dataclass(frozen=True, eq=False)
class Space:
    """Attributes:
    scale: from a cosine to a logit.
    probe: [2, width]: a fixed picture and text, which tell the weights from any others.
    everyday: [N, width]: the descriptions in `everyday.txt`.
    """

    model: str
    scale: float
    probe: np.ndarray
    everyday: np.ndarray

    @classmethod
    def of(cls, embedder: "Embedder") -> Self:
        texts = resources.files(__package__).joinpath("everyday.txt").read_text().splitlines()
        probe, cache = probe_of(embedder), Cache()
        entry = cache.get(key := ("everyday", embedder.name, texts))
        if entry is None or not _alike(entry["probe"], probe):
            cache.put(entry := {"probe": probe, "everyday": embedder.texts(texts)}, key)
        return cls(embedder.name, embedder.scale, probe, entry["everyday"])

    def check(self, model: str, probe: np.ndarray | None) -> None:
        """Refuse another model. A copy of the same weights under another name will do."""
        if probe is None or not _alike(probe, self.probe):
            other = "whose weights have changed since" if model == self.model else f"not {model}"
            raise OptionError(
                f"This library was built with the embedding model {self.model}, {other}, and "
                "models cannot be mixed. Use the first, or index into a new library."
            )

    def baseline(self, vectors: np.ndarray) -> np.ndarray:
        """For each picture, the cosine that an everyday description gets: a soft maximum."""
        sharpness = _SOFTENING * self.scale
        cosines = (vectors.astype(np.float32) @ self.everyday.T).astype(np.float64)
        return (np.log(np.exp(sharpness * cosines).mean(axis=-1)) / sharpness).astype(np.float32)


def probe_of(embedder: "Embedder") -> np.ndarray:
    picture = Image.radial_gradient("L").convert("RGB")
    return np.concatenate([embedder.pictures([picture]), embedder.texts(["a grey disc"])])


def _alike(probe: np.ndarray, other: np.ndarray) -> bool:
    return probe.shape == other.shape and bool((probe * other).sum(axis=1).min() > _SAME_MODEL)
