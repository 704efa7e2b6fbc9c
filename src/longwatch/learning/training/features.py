"""The starting point of a model over an encoder's features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from longwatch.classifying.keyframes import embedder_of
from longwatch.events import flow, motion
from longwatch.events.names import as_words
from longwatch.learning.training.clips import Clips
from longwatch.learning.training.examples import Example
from longwatch.learning.training.probe import fit_probe
from longwatch.library.embedding import EmbeddingSpace
from longwatch.nn import VideoModel
from longwatch.nn.architecture import Architecture

_MAX_PROBED = 1000  # clips
_SIGNAL, _CONFIDENCE = 2.0, 3.0  # from the probe's outputs to tokens, and from those to logits


def model_over_features(
    architecture: Architecture,
    examples: Sequence[Example],
    clips: Clips,
    classes: Sequence[str],
    encoder: str,
    device: str,
) -> VideoModel:
    """The model starts as a linear probe. Training adds what a probe cannot see, such as order."""
    examples = examples[:: len(examples) // _MAX_PROBED + 1]
    tokens = [np.hstack([*clips[each].frames[:, :, 0]]).T for each in examples]
    every = np.concatenate(tokens)
    mean, variance, width = every.mean(0), every.var(0), every.shape[1]
    visual = np.arange(width) < width - motion.CHANNELS
    spread = np.where(visual, variance[visual].mean(), variance[~visual].mean()) ** 0.5 + 1e-4
    pooled = (np.stack([each.mean(0) for each in tokens]) - mean) / spread

    axes = np.eye(width)
    cues = np.hsplit(axes[:, ~visual], [-flow.CHANNELS])
    if names := [f"a photo of {words}." for name in classes if (words := as_words(name))]:
        embedder = embedder_of(encoder, device)
        along = embedder.texts(names) - EmbeddingSpace.of(embedder).background_prompts.mean(0)
        cues.append(axes[:, visual] @ along.T)
    labels = np.eye(len(classes))[[classes.index(each.label) for each in examples]]
    probe = fit_probe(pooled, cues, axes[:, visual], labels, [e.group or e for e in examples])

    # Adam moves every weight at one pace, so a feature's size sets how fast it is learnt.
    sizes = np.where(visual, probe.trust, 1)
    model = VideoModel(replace(architecture, features=width, image_size=2, patch_size=1))
    model.feature_mean[:] = torch.from_numpy(mean)
    model.feature_scale[:] = torch.from_numpy(sizes / spread)
    codes = torch.nn.init.orthogonal_(torch.empty(architecture.width, len(classes)))
    weights = codes @ torch.from_numpy(probe.weights.T / sizes).float()
    with torch.no_grad():
        model.patch_embed.weight[:, :width, 0, 0, 0] += _SIGNAL * len(codes) ** 0.5 * weights
        model.get_parameter("head.weight")[:] = _CONFIDENCE / len(codes) ** 0.5 * codes.T
    return model
