"""Slow work, done off the event loop, in turn, with a bound on how much may wait."""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from typing import Any

from longwatch.common.cancelling import check_cancelled
from longwatch.errors import LongwatchError, is_out_of_memory

Update = dict[str, Any]
"""Its `type` is waiting, progress or text; or, last of all, result or error."""

_REPORT_EVERY_S = 0.1
_HEARTBEAT_S = 0.5  # a client that has left is noticed only when something is sent to it
_log = logging.getLogger(__name__)


class BusyError(LongwatchError):
    """A queue is full."""


class PastTheEndError(LongwatchError):
    """A time is after a video's last frame."""


class _CancelledError(Exception):
    """Unwinds a job's work from inside one of its callbacks."""


class Job:
    """Work that reports through its own `progress` and `text`, where it can also be stopped."""

    def __init__(self, work: Callable[["Job"], Any]) -> None:
        self._work, self._loop = work, asyncio.get_running_loop()
        self._updates: asyncio.Queue[Update] = asyncio.Queue()
        self.cancelled, self._reported = False, ("", 0.0)
        self.latest: Update = {"type": "waiting"}

    def cancel(self) -> None:
        self.cancelled = True

    def progress(self, stage: str, done: float, total: float | None) -> None:
        self._check()
        if stage != self._reported[0] or time.monotonic() >= self._reported[1] + _REPORT_EVERY_S:
            self._reported = stage, time.monotonic()
            self._send({"type": "progress", "stage": stage, "done": done, "total": total})

    def text(self, text: str) -> None:
        self._check()
        self._send({"type": "text", "text": text})

    async def updates(self) -> AsyncGenerator[Update, None]:
        """Until the last. A listener that goes away cancels the job."""
        try:
            update: Update = {"type": "waiting"}
            while update["type"] not in ("result", "error"):
                try:
                    update = await asyncio.wait_for(self._updates.get(), _HEARTBEAT_S)
                except TimeoutError:
                    update = update if update["type"] != "text" else {"type": "text", "text": ""}
                yield update
        finally:
            self.cancel()

    def run(self) -> None:
        check_cancelled.set(self._check)
        try:
            self._check()
            self._send({"type": "result", "result": self._work(self)})
        except _CancelledError:
            self._send({"type": "error", "status": 499, "error": "Cancelled."})
        except (LongwatchError, OSError) as error:
            status = 416 if isinstance(error, PastTheEndError) else 400
            self._send({"type": "error", "status": status, "error": str(error)})
        except Exception as error:
            _log.exception("A job failed.")
            cause = "Out of memory." if is_out_of_memory(error) else "It failed. See the log."
            self._send({"type": "error", "status": 500, "error": cause})

    def _check(self) -> None:
        if self.cancelled:
            raise _CancelledError

    def _send(self, update: Update) -> None:
        self.latest = update
        with suppress(RuntimeError):  # the server has stopped
            self._loop.call_soon_threadsafe(self._updates.put_nowait, update)


class JobQueue:
    """Runs `width` jobs at a time, and lets `room` more wait."""

    def __init__(self, what: str, *, room: int, width: int = 1) -> None:
        self._what, self._room, self._idle = what, room, width
        self._waiting: deque[Job] = deque()
        self._lock = threading.Lock()

    def submit(self, work: Callable[[Job], Any]) -> Job:
        job = Job(work)
        with self._lock:
            if self._idle:
                self._idle -= 1
                # A daemon, so that Ctrl-C does not wait for a model.
                threading.Thread(None, self._serve, "longwatch-job", [job], daemon=True).start()
                return job
            self._waiting = deque(each for each in self._waiting if not each.cancelled)
            if len(self._waiting) >= self._room:
                raise BusyError(f"The server is busy with other {self._what}. Try again shortly.")
            self._waiting.append(job)
        return job

    def _serve(self, job: Job) -> None:
        while True:
            job.run()
            with self._lock:
                if not self._waiting:
                    self._idle += 1
                    return
                job = self._waiting.popleft()
