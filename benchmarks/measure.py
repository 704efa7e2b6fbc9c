"""Shared measuring: a child process's time and memory, interleaved timing, and result tables."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LONGWATCH = [sys.executable, "-m", "longwatch"]


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    stdout: str


def run(command: Sequence[object], env: Mapping[str, str] | None = None) -> Run:
    """Run under GNU time, since a direct child would inherit this process's peak memory.

    It starts with an empty cache, unless `env` names one.
    """
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryDirectory() as cache:
        variables = {**os.environ, "LONGWATCH_CACHE": cache, **(env or {})}
        variables.pop("PYTHONDONTWRITEBYTECODE", None)  # or each start compiles torch's source
        timed = ["time", "-f", "%M", "-o", peak.name, *map(str, command)]
        start = time.perf_counter()
        done = subprocess.run(timed, capture_output=True, text=True, env=variables)
        seconds = time.perf_counter() - start
        if done.returncode:
            raise RuntimeError(f"{command} failed:\n{done.stderr}")
        return Run(seconds, int(peak.read()) * 1.024e-3, done.stdout)


def best_seconds(jobs: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each job's best time. Jobs take turns, so that a noisy moment cannot favour one."""
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(rounds):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, each row as soon as it is measured."""
    print("\n| " + " | ".join(header) + " |\n|" + " --- |" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def main(parts: Sequence[Callable[[], None]]) -> None:
    """Run the parts named on the command line, or all of them."""
    os.environ.setdefault("LONGWATCH_CACHE", str(ROOT / "build" / "cache"))
    by_name = {part.__name__: part for part in parts}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"No part named {', '.join(unknown)}. There are: {', '.join(by_name)}.")
    for name in sys.argv[1:] or by_name:
        by_name[name]()
