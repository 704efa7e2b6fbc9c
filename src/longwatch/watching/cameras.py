"""Several cameras from one TOML file. Its keys are the options of `watch`."""

import queue
import threading
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from pydantic import BaseModel, ConfigDict, ValidationError

from longwatch.common.files import read_text
from longwatch.errors import LongwatchError, OptionError
from longwatch.options import WatchKeywords
from longwatch.watching.notice import Notice

_MOST_CAMERAS = 32
_SINGULAR = {"alerts": "alert", "zones": "zone", "region": "regions"}


class _Camera(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    url: str
    alert: str | list[str] | None = None
    notify: str | list[str] | None = None
    zone: str | list[str] | dict[str, str] | None = None
    clips: str | None = None
    keep: str | None = None
    duration: float | str | None = None
    sensitivity: float | None = None
    regions: str | list[str | list[float]] | None = None
    ignore: str | list[str | list[float]] | None = None
    source_fps: float | None = None
    tracks: bool | None = None
    trust_certificate: str | None = None


def read_cameras(
    path: Path, given: WatchKeywords
) -> tuple[Path | None, dict[str, tuple[str, WatchKeywords]]]:
    """The library, and each camera's address and options. Paths count from the file's folder.

    A camera's own keys come before the options that are `given`, and those before the file's.
    """
    try:
        shared = _plain(tomllib.loads(read_text(path, 1)))
    except tomllib.TOMLDecodeError as error:
        raise OptionError(f"{path} is not valid TOML: {error}.") from None
    tables, library = shared.pop("cameras", None), shared.pop("library", None)
    is_tables = isinstance(tables, dict) and all(isinstance(t, dict) for t in tables.values())
    if not (is_tables and 1 <= len(tables) <= _MOST_CAMERAS):
        raise OptionError(
            f'{path} needs 1 to {_MOST_CAMERAS} tables like [cameras.door], each with a url = "…".'
        )
    cameras = {}
    for name, table in tables.items():
        own = _plain(table)
        try:
            values = _Camera.model_validate(shared | own).model_dump(exclude_none=True)
        except ValidationError as error:
            key, cause = error.errors()[0]["loc"][0], error.errors()[0]["msg"]
            raise OptionError(f"{path}, camera {name!r}, key {key!r}: {cause}.") from None
        if isinstance(zones := values.get("zone"), dict):
            values["zone"] = [f"{zone}={points}" for zone, points in zones.items()]
        values |= {
            k: [v] for k, v in values.items() if k in ("regions", "ignore") and isinstance(v, str)
        }
        values |= {"clips": _beside(path, values["clips"])} if "clips" in values else {}
        values |= {key: value for key, value in given.items() if key not in own} | {"name": name}
        cameras[name] = values.pop("url"), cast(WatchKeywords, values)
    return None if library is None else _beside(path, str(library)), cameras


def merged(streams: Mapping[str, Iterator[Notice]], stopped: threading.Event) -> Iterator[Notice]:
    """Each camera is read by a thread of its own. One that cannot start stops them all."""
    notices = queue.SimpleQueue[Notice | BaseException | None]()

    def read(name: str) -> None:
        try:
            for notice in streams[name]:
                notices.put(replace(notice, camera=name))
        except BaseException as error:
            is_ours = isinstance(error, LongwatchError)
            notices.put(type(error)(f"Camera {name!r}: {error}") if is_ours else error)
        finally:
            notices.put(None)

    threads = [threading.Thread(None, read, "longwatch-job", [n], daemon=True) for n in streams]
    for thread in threads:
        thread.start()
    try:
        for _ in threads:
            while (notice := notices.get()) is not None:
                if isinstance(notice, BaseException):
                    raise notice
                yield notice
    except BaseException:
        stopped.set()
        for thread in threads:
            thread.join()
        raise


def _plain(table: Mapping[str, Any]) -> dict[str, Any]:
    keys = (key.strip().lower().replace("-", "_") for key in table)
    return {_SINGULAR.get(key, key): value for key, value in zip(keys, table.values(), strict=True)}


def _beside(file: Path, path: str) -> Path:
    return file.parent / Path(path).expanduser()
