"""Run VideoMamba over a video file, for its labels or its embedding."""

from longwatch.classifying.classify import Classification, Embedding, classify, embed

__all__ = ["Classification", "Embedding", "classify", "embed"]
