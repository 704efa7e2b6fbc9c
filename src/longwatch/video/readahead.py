"""Run a generator on its own thread, a bounded distance ahead of its consumer."""

import itertools
import queue
import threading
from collections.abc import Generator
from contextlib import closing, suppress
from typing import TypeVar

T = TypeVar("T")

_BATCHES_AHEAD = 2
_STOP_WAIT_S = 1.0


def read_ahead(source: Generator[T, None, None], batch_size: int) -> Generator[T, None, None]:
    """Items cross in batches, since waking a thread costs as much as a small frame's analysis."""
    batches: queue.Queue[list[T] | BaseException] = queue.Queue(_BATCHES_AHEAD)
    stopped = threading.Event()

    def produce() -> None:
        try:
            with closing(source):
                while not stopped.is_set():
                    batches.put(batch := list(itertools.islice(source, batch_size)))
                    if not batch:
                        return
        except BaseException as error:
            batches.put(error)

    thread = threading.Thread(target=produce, name="longwatch-decode", daemon=True)
    thread.start()
    try:
        while batch := batches.get():
            if isinstance(batch, BaseException):
                raise batch
            yield from batch
    finally:
        stopped.set()
        with suppress(queue.Empty):
            for _ in range(_BATCHES_AHEAD):
                batches.get_nowait()
        if thread is not threading.current_thread():  # the garbage collector may run on any
            thread.join(_STOP_WAIT_S)
