"""Following things: from changed regions to tracks. Torch is imported only to label them."""

from longwatch.tracking.types import Track

__all__ = ["Track"]
