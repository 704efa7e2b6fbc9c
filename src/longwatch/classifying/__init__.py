"""The `classify` and `embed` use cases: VideoMamba over a video file."""

from longwatch.classifying.classify import (
    Classification,
    Embedding,
    Label,
    Segment,
    classify,
    embed,
)

__all__ = ["Classification", "Embedding", "Label", "Segment", "classify", "embed"]
