"""Results on stdout; progress, warnings and errors on stderr. Users' text is never markup."""

import json
import logging
import re
import time
from collections.abc import Iterable
from pathlib import Path

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from longwatch.common.results import as_json

stdout = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

_LOG_EVERY_S = 10.0


def print_json(result: object) -> None:
    progress.clear()
    print(json.dumps(as_json(result)), flush=True)


def show(line: str, style: str | None = None) -> None:
    """Print a line that holds users' text."""
    progress.clear()
    stdout.print(_printable(line), style=style)


def short_path(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _printable(text: str) -> str:
    """A file's name may be any bytes, and a subtitle may hold a terminal's control codes."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda m: ascii(m[0])[1:-1], text)


def note(line: str) -> None:
    progress.clear()
    stderr.print(_printable(line))


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        progress.clear()
        stderr.print(Text.assemble(("warning: ", "yellow"), _printable(warning)))


class Notices(logging.Handler):
    """Prints what is logged on stderr, above the bar if there is one."""

    def emit(self, record: logging.LogRecord) -> None:
        stderr.print(record.getMessage(), style="dim")


def fail(message: str) -> int:
    """Print a user's error, and return its exit status."""
    progress.clear()
    stderr.print(Text.assemble(("error: ", "bold red"), _printable(message)))
    return 2


class ProgressBar:
    """A `Progress` callback: one bar on a terminal, an occasional line in a log."""

    def __init__(self) -> None:
        self._bars = bars.Progress(
            bars.SpinnerColumn(),
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeRemainingColumn(),
            console=stderr,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
        )
        self._stage: str | None = None
        self._logged_at = 0.0

    def __call__(self, stage: str, done: float, total: float | None) -> None:
        stage = _printable(stage)
        new, self._stage = stage != self._stage, stage
        if stderr.is_terminal:
            if new:
                for task in self._bars.task_ids:
                    self._bars.remove_task(task)
                self._bars.add_task(stage, total=total)
                self._bars.start()
            self._bars.update(self._bars.task_ids[0], completed=done, total=total)
        elif new or time.monotonic() - self._logged_at >= _LOG_EVERY_S:
            self._logged_at = time.monotonic()
            stderr.print(f"{stage}: {done / total:.0%}" if total and not new else f"{stage}…")

    def clear(self) -> None:
        """Take the bar down, as before printing to the same terminal."""
        if self._stage is not None and stderr.is_terminal:
            self._bars.stop()
        self._stage = None


progress = ProgressBar()  # there is one stderr, so there is one bar; printing takes it down
