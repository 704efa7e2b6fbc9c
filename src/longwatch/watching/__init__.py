"""The `watch` use case: the streaming sampler on a live camera."""

from longwatch.watching.following import follow
from longwatch.watching.notice import Notice
from longwatch.watching.watch import watch

__all__ = ["Notice", "follow", "watch"]
