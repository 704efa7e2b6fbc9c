"""`--keep`: deleting the oldest of the files that `watch` itself saved, and no others.

It knows them from a list in their folder, which has a line for each with its size and time. A file
that is not listed, or that has changed since, is never touched.
"""

import json
import math
import re
import threading
import time
from contextlib import suppress
from pathlib import Path

from longwatch.common.files import write_text
from longwatch.errors import OptionError

VERSION = 1

_HEADER = json.dumps({"format": "longwatch-saved", "version": VERSION})
_SECONDS = {"min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_SECONDS |= {"minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_BYTES = {"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12}


def parse_limit(text: str | None) -> tuple[float, float]:
    """The most seconds, and the most bytes."""
    if text is None:
        return math.inf, math.inf
    if match := re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]+?)s?", str(text).strip().lower()):
        number, unit = float(match[1]), match[2]
        if number and unit in _SECONDS | _BYTES:
            return number * _SECONDS.get(unit, math.inf), number * _BYTES.get(unit, math.inf)
    raise OptionError(f"--keep takes an age or a size, such as 7d, 12h or 20GB, not {text!r}.")


class Saved:
    """One camera's files in one folder."""

    def __init__(self, folder: Path, camera: str, limit: tuple[float, float]) -> None:
        self._list, self._limit, self._lock = folder / f".{camera}.saved", limit, threading.Lock()

    def add(self, path: Path) -> None:
        with self._lock, self._list.open("a", encoding="utf-8") as file:
            file.write(f"{_HEADER}\n" * (not file.tell()) + f"{_line(path)}\n")

    def trim(self) -> list[Path]:
        """Delete what is beyond the limit, and return it. The newest stays, whatever its size."""
        if self._limit == (math.inf, math.inf) or not self._list.exists():
            return []
        (most_s, most_bytes), total, kept, gone = self._limit, 0, list[str](), list[Path]()
        with self._lock:
            header, *lines = self._list.read_text("utf-8", "replace").splitlines() or [""]
            for line in reversed(lines) if header == _HEADER else ():
                with suppress(OSError, ValueError, TypeError):
                    name, size, changed_ns = json.loads(line)
                    if _line(path := self._list.with_name(name)) == line:
                        total += size
                        if time.time() - changed_ns / 1e9 > most_s or (kept and total > most_bytes):
                            path.unlink()
                            gone.append(path)
                        else:
                            kept.append(line)
            if gone:
                write_text(self._list, "\n".join([_HEADER, *reversed(kept), ""]))
        return gone


def _line(path: Path) -> str:
    state = path.lstat()
    return json.dumps([path.name, state.st_size, state.st_mtime_ns])
