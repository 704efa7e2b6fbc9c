"""The embedding model as a library knows it, and the baseline that its scores are measured from.

A raw cosine says little: some pictures are near to every text, and each model has its own range.
So a query's score for a picture is how far it beats a fixed list of background prompts.
"""

import functools
import os
import threading
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from PIL import Image

from longwatch.common.files import AnyPath, absolute
from longwatch.common.remembering import remembering
from longwatch.errors import OptionError
from longwatch.models import load
from longwatch.models.precomputed import Precomputed

if TYPE_CHECKING:
    from longwatch.models.embedder import Embedder


_SAME_MODEL = 0.999  # the cosine between two devices' probes is far nearer to 1 than this
# At the model's own temperature only the best prompt would count, which is too erratic.
_SOFTENING = 0.5
_REMEMBERED_TEXTS = 256


@dataclass(frozen=True, eq=False)
class EmbeddingSpace:
    model: str
    scale: float  # from a cosine to a logit
    probe: np.ndarray  # [2, width]: a fixed picture and text, which identify the weights
    background_prompts: np.ndarray  # [N, width]

    @classmethod
    def of(cls, embedder: "Embedder") -> Self:
        probe, prompts = probe_of(embedder).load(), background_prompts(embedder).load()
        return cls(embedder.name, embedder.scale, probe, prompts)

    def check(self, model: str, probe: np.ndarray | None) -> None:
        """Refuse another model. A copy of the same weights under another name will do."""
        if probe is None or not _alike(probe, self.probe):
            other = "whose weights have changed since" if model == self.model else f"not {model}"
            raise OptionError(
                f"This library was built with the embedding model {self.model}, {other}, and "
                "models cannot be mixed. Use the first, or index into a new library."
            )

    def baseline(self, vectors: np.ndarray) -> np.ndarray:
        """For each picture, the soft maximum of its cosines with the background prompts."""
        sharpness = _SOFTENING * self.scale
        cosines = (vectors.astype(np.float32) @ self.background_prompts.T).astype(np.float64)
        return (np.log(np.exp(sharpness * cosines).mean(axis=-1)) / sharpness).astype(np.float32)


class EmbeddingModel:
    """An `Embedder` that is loaded when it is first needed, and remembers the latest queries."""

    def __init__(self, name: str, device: str | None) -> None:
        self.name, self.device, self._lock = name, device, threading.Lock()
        self._text = remembering(self._embed_text, _REMEMBERED_TEXTS)

    @functools.cached_property
    def embedder(self) -> "Embedder":
        from longwatch.models.embedder import Embedder

        return load(Embedder, self.name, device=self.device)

    @functools.cached_property
    def space(self) -> EmbeddingSpace:
        return EmbeddingSpace.of(self.embedder)

    @functools.cached_property
    def _probe(self) -> np.ndarray:
        return probe_of(self.embedder).load()

    def check(self, space: EmbeddingSpace) -> None:
        space.check(self.name, self._probe)

    def embed(self, query: str | Image.Image, space: EmbeddingSpace) -> np.ndarray:
        with self._lock:
            self.check(space)
            if isinstance(query, str):
                return self._text(query)
            return self.embedder.pictures([query])[0]

    def _embed_text(self, text: str) -> np.ndarray:
        return self.embedder.texts([text])[0]


def model_name(model: AnyPath | None) -> str | None:
    """A folder is named in full, so that it is found from any other."""
    if model is None:
        return None
    return str(absolute(model)) if Path(model).expanduser().is_dir() else os.fspath(model)


def probe_of(embedder: "Embedder") -> Precomputed:
    def compute() -> np.ndarray:
        picture = Image.radial_gradient("L").convert("RGB")
        return np.concatenate([embedder.pictures([picture]), embedder.texts(["a grey disc"])])

    return Precomputed("probe", embedder.fingerprint, compute)


def background_prompts(embedder: "Embedder") -> Precomputed:
    file = resources.files(__package__).joinpath("background_prompts.txt")
    texts = file.read_text("utf-8").splitlines()
    key = embedder.fingerprint, texts
    return Precomputed("background_prompts", key, lambda: embedder.texts(texts))


def _alike(probe: np.ndarray, other: np.ndarray) -> bool:
    return probe.shape == other.shape and bool((probe * other).sum(axis=1).min() > _SAME_MODEL)
