"""Which frames to keep: streaming samplers, and a budget over what they pick."""

from longwatch.sampling.adaptive import AdaptiveSampler
from longwatch.sampling.baselines import CosineSampler, UniformSampler
from longwatch.sampling.options import SamplingOptions
from longwatch.sampling.types import Box, KeyFrame, Pick, Picture, Sampler

__all__ = [
    "AdaptiveSampler", "Box", "CosineSampler", "KeyFrame", "Pick", "Picture", "Sampler",
    "SamplingOptions", "UniformSampler",
]  # fmt: skip
