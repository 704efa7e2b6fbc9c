"""Sharing a function's `**options` among the parts that take them. Each kind is a TypedDict."""

from collections.abc import Mapping
from typing import TypeVar, cast

Keywords = TypeVar("Keywords")


def only(kind: type[Keywords], options: Mapping[str, object]) -> Keywords:
    """The options that `kind` declares."""
    return cast(Keywords, {k: v for k, v in options.items() if k in kind.__annotations__})


def refuse_unknown(kind: type, options: Mapping[str, object]) -> None:
    if unknown := options.keys() - kind.__annotations__.keys():
        raise TypeError(f"There is no keyword argument {min(unknown)!r}.")
