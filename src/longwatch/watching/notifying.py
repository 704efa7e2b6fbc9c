"""Sending alerts through Apprise. A receiver that is down holds up nothing, and gets them later."""

import logging
import queue
import threading
import time
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any

from longwatch.common.times import format_clock
from longwatch.errors import OptionError
from longwatch.watching.notice import Notice

_MOST_WAITING = 10_000
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.5, 30.0
_WITH_PICTURE_S = 4.0  # later tries leave it out, in case that is what is refused
_AT_THE_END_S = 10.0


class Receiver:
    """An address may be a secret from end to end, so messages give only its number and scheme."""

    def __init__(self, url: str, number: int, warn: Callable[[str], None]) -> None:
        if not find_spec("apprise"):
            raise OptionError("--notify needs Apprise. Run: pip install 'longwatch[notify]'")
        logging.getLogger("apprise").disabled = True  # it quotes addresses
        import apprise

        self._service: Any = apprise.Apprise.instantiate(url.strip())
        if self._service is None:
            raise OptionError(
                f"--notify address {number} is not one that Apprise knows. Write it like "
                "ntfys://host/topic, mqtt://host/topic or json://host/path."
            )
        self._apprise = apprise.Apprise(self._service)
        self._name, self._warn = f"Receiver {number} ({self._service.service_name})", warn
        self._waiting = queue.Queue[Notice](_MOST_WAITING)
        self._closed = threading.Event()
        threading.Thread(None, self._deliver, "longwatch-notify", daemon=True).start()

    def send(self, alert: Notice) -> None:
        try:
            self._waiting.put_nowait(alert)
        except queue.Full:
            self._warn(
                f"{self._name} has {_MOST_WAITING:,} alerts waiting, and will miss this one."
            )

    def finish(self, until: float) -> None:
        while self._waiting.unfinished_tasks and time.monotonic() < until:
            time.sleep(0.05)
        self._closed.set()
        if count := self._waiting.unfinished_tasks:
            self._warn(f"{self._name} did not get the last {count:,} of the alerts.")

    def _deliver(self) -> None:
        while not self._closed.is_set():
            try:
                alert, wait_s = self._waiting.get(timeout=1), _FIRST_WAIT_S
            except queue.Empty:
                continue
            while not self._notify(alert, with_picture=wait_s <= _WITH_PICTURE_S):
                if wait_s == _FIRST_WAIT_S:
                    self._warn(
                        f"{self._name} did not take an alert. It will be tried until it does."
                    )
                if self._closed.wait(wait_s):
                    return
                wait_s = min(2 * wait_s, _LONGEST_WAIT_S)
            self._waiting.task_done()

    def _notify(self, alert: Notice, with_picture: bool) -> bool:
        doubt = "" if alert.sure else " (not sure)"
        body = f"{alert.camera}: {alert.rule}{doubt}, at {format_clock(alert.start)}"
        has_picture = self._service.attachment_support and alert.picture and alert.picture.exists()
        picture = str(alert.picture) if has_picture and with_picture else None
        return bool(self._apprise.notify(body, "longwatch", body_format="text", attach=picture))


def finish(receivers: Sequence[Receiver]) -> None:
    until = time.monotonic() + _AT_THE_END_S
    for each in receivers:
        each.finish(until)
