"""Remembering what an object's method returned, for no longer than the object lives."""

import functools
import weakref
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


def remembering(method: Callable[..., T], most: int) -> Callable[..., T]:
    """`lru_cache` alone would tie the object in a cycle, which stays until a rare collection."""
    reference: Any = weakref.WeakMethod(method)
    return functools.lru_cache(most)(lambda *arguments: reference()(*arguments))
