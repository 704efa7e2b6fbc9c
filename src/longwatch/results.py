"""Typed results as JSON."""

import dataclasses
from datetime import datetime
from pathlib import Path
from typing import Any


def as_json(value: Any) -> Any:
    """A result as the dicts, lists and strings that `--json` prints."""
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat(timespec="milliseconds")
    return str(value) if isinstance(value, Path) else value
