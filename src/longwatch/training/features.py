"""The starting point of a model over an encoder's features."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from longwatch.classifying.keyframes import embedder_of
from longwatch.library.space import Space
from longwatch.nn import VideoModel
from longwatch.nn.architecture import Architecture

# The spread of a token's channels at the start: from the class names, and from everything else.
_NAMED, _UNNAMED = 1.0, 0.1


def over_features(
    architecture: Architecture,
    vectors: np.ndarray,
    classes: Sequence[str],
    encoder: str,
    device: str,
) -> VideoModel:
    """`vectors` [N, width] are a sample of its input, which it standardises.

    A few dozen clips cannot tell the action from the room that it was filmed in. But the encoder
    also reads text, so the model starts out looking mainly along the classes' own names.
    """
    width = vectors.shape[1]
    model = VideoModel(replace(architecture, features=width, image_size=2, patch_size=1))
    mean, scale = vectors.mean(0), 1 / (float(vectors.var(0).mean()) ** 0.5 + 1e-6)
    model.feature_mean[:], model.feature_scale[:] = torch.from_numpy(mean), scale
    if names := [words for name in classes if (words := _as_words(name))]:
        embedder = embedder_of(encoder, device)
        along = embedder.texts(names) - Space.of(embedder).everyday.mean(0)
        along /= (scale * vectors @ along.T).std(0)[:, None] + 1e-2
        mixing = torch.randn(architecture.width, len(names)) / len(names) ** 0.5
        weight = model.patch_embed.weight.data[:, :width, 0, 0, 0]
        weight *= _UNNAMED
        weight += _NAMED * mixing @ torch.from_numpy(along).float()
    return model


def _as_words(name: str) -> str:
    """`noFight` and `no_fight` are `no fight`. A number or a letter says nothing."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]+", " ", name).strip()
    return words if re.search(r"[^\W\d_]{2}", words) else ""
