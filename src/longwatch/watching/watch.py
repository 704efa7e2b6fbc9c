"""`watch`: connect, report, and connect again."""

import io
import itertools
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Unpack, cast

import numpy as np

from longwatch.common.files import AnyPath, writable_folder
from longwatch.common.times import parse_time
from longwatch.errors import OptionError, VideoError
from longwatch.library import Library
from longwatch.options import AdaptiveKeywords, AlertKeywords, WatchKeywords, only, refuse_unknown
from longwatch.sampling import AdaptiveSampler, SamplingOptions
from longwatch.tracking.regions import kernels
from longwatch.tracking.regions.tracker import Tracker
from longwatch.video.addresses import URL, with_password, without_secrets
from longwatch.video.certificates import CertificateError, parse_fingerprint
from longwatch.video.live import LiveStream
from longwatch.video.recordings.cameras import plain_name
from longwatch.watching.cameras import merged, read_cameras
from longwatch.watching.connection import Connection
from longwatch.watching.following import has_alerts, zones_for
from longwatch.watching.keeping import parse_limit
from longwatch.watching.lookout import Lookout
from longwatch.watching.notice import Notice
from longwatch.watching.recorder import Recorder

_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.25, 5.0


def watch(
    source: AnyPath | io.BufferedIOBase,
    *,
    library: AnyPath | Library | None = None,
    stop: threading.Event | None = None,
    **options: Unpack[WatchKeywords],
) -> Iterator[Notice]:
    """Report a stream's events and tracks as they end, until `duration` passes or `stop` is set.

    Args:
        source: an RTSP or HTTP address; `-` for standard input; an open binary file; or a `.toml`
            file that lists several cameras.
        library: add each event to it, as a clip. Without `clips`, those are kept beside it.
    """
    refuse_unknown(WatchKeywords, options)
    stopped = stop or threading.Event()
    source = (
        source
        if isinstance(source, str) or not isinstance(source, os.PathLike)
        else os.fspath(source)
    )
    if isinstance(source, str) and source.lower().endswith(".toml") and not URL.match(source):
        file, cameras = read_cameras(Path(source).expanduser(), options)
        opened = _opened(library or file)
        streams = {name: _camera(url, opened, stopped, own) for name, (url, own) in cameras.items()}
        yield from merged(streams, stopped)
    else:
        yield from _camera(source, _opened(library), stopped, options)


def _camera(
    source: str | io.BufferedIOBase,
    library: Library | None,
    stopped: threading.Event,
    options: WatchKeywords,
) -> Iterator[Notice]:
    sampling, tracks = (
        SamplingOptions(**only(AdaptiveKeywords, options)),
        options.get("tracks") is not False,
    )
    source_fps, duration = options.get("source_fps"), options.get("duration")
    if source_fps is not None and not 0.02 <= source_fps <= 1000:
        raise OptionError(f"--source-fps must be from 0.02 to 1000, not {source_fps}.")
    end_s = float("inf") if duration is None else parse_time(duration)
    source, limit = _checked(source), parse_limit(options.get("keep"))
    trusted = parse_fingerprint(options.get("trust_certificate"))
    if trusted and not (isinstance(source, str) and source.startswith(("rtsps:", "https:"))):
        raise OptionError("--trust-certificate needs an rtsps:// or https:// address.")
    if options.get("keep") and not (library or options.get("clips")):
        raise OptionError("--keep is for saved clips. Give --clips or --library too.")
    name = options.get("name") or _host(source)
    recorder = _recorder(library, options.get("clips"), name, limit)
    _warm_up(tracks)
    track_ids = itertools.count(1)

    def connect(before: Notice | None) -> Generator[Notice, None, tuple[Notice, bool]]:
        sampler, opened = cast(AdaptiveSampler, sampling.sampler()), time.time()
        tracker = Tracker(sampler, options.get("sensitivity") or 1.0) if tracks else None
        with closing(LiveStream(source, source_fps, bool(recorder or lookout), trusted)) as live:
            connection = Connection(
                live, opened, sampler, tracker, track_ids, recorder, lookout, before
            )
            lost = yield from connection.notices(lambda t: t >= end_s or stopped.is_set())
        return lost, isinstance(source, str) and not live.has_end

    lookout, lost = None, None
    try:
        if lookout := _lookout(options, name, library, recorder):
            yield from lookout.alerts.notices()
        lost = yield from _until_over(connect, end_s, stopped, lookout)
    finally:
        if lookout:
            lookout.finish(wait=lost is not None and not stopped.is_set())
        if recorder:
            recorder.finish()
    if lookout:
        yield from lookout.alerts.notices()
    if recorder:
        yield from (replace(lost, type="warning", message=each) for each in recorder.warnings())


def _until_over(
    connect: Callable[[Notice | None], Generator[Notice, None, tuple[Notice, bool]]],
    end_s: float,
    stopped: threading.Event,
    lookout: Lookout | None,
) -> Generator[Notice, None, Notice]:
    """A first connection that fails is a mistake. Any later one is tried again for ever."""
    try:
        lost, endless = yield from connect(None)
    except CertificateError:
        raise
    except VideoError as error:
        raise VideoError(
            f"{error} Check the address, the password and that the camera is on. Through a pipe, "
            "send MPEG-TS or Matroska."
        ) from None
    while lost.end_s < end_s and not stopped.is_set():
        if not endless:
            if lost.message:
                yield lost
            break
        yield (lost := replace(lost, message=lost.message or "The server closed the stream."))
        since, wait_s, told = time.monotonic(), _FIRST_WAIT_S, None
        while not stopped.wait(wait_s) and lost.end_s + time.monotonic() - since < end_s:
            yield from lookout.alerts.notices() if lookout else ()
            try:
                lost, endless = yield from connect(lost)
                break
            except VideoError as error:
                if isinstance(error, CertificateError) and str(error) != told:
                    yield replace(lost, type="warning", message=(told := str(error)))
                wait_s = min(2 * wait_s, _LONGEST_WAIT_S)
        else:
            until_s = round(lost.end_s + time.monotonic() - since, 3)
            yield replace(lost, type="gap", end=datetime.now().astimezone(), end_s=until_s)
            break
    return lost


def _checked(source: str | io.BufferedIOBase) -> str | io.BufferedIOBase:
    if source == "-":
        if sys.stdin is None:
            raise OptionError("Standard input is closed. Pipe a stream in, or give its address.")
        if sys.stdin.isatty():
            raise OptionError("Pipe a stream in, as with: ffmpeg … -f mpegts - | longwatch watch -")
        return cast(io.BufferedIOBase, sys.stdin.buffer)
    if not isinstance(source, str):
        return source
    if not (scheme := URL.match(source := source.strip())):
        raise OptionError(
            f"{without_secrets(source)} is not an rtsp:// or http:// address, nor - for standard "
            "input. For a file, use `longwatch sample`."
        )
    url = scheme[1].lower() + source[len(scheme[1]) :]
    return with_password(url, os.environ.get("LONGWATCH_CAMERA_PASSWORD"))


def _warm_up(tracks: bool) -> None:
    """The kernels take seconds to compile or load, and a live stream will not wait."""
    sampler = AdaptiveSampler()
    for second, grey in enumerate((60, 60, 60, 200)):
        picture = np.full((90, 160, 3), 120, np.uint8)
        picture[:40, :40] = grey
        sampler.push(second, picture)
    if tracks:
        kernels.compile_all()


def _host(source: str | io.BufferedIOBase) -> str:
    """What follows an @ in a query may be the rest of a password."""
    is_plain = isinstance(source, str) and not re.search(r"\?.*=.*@", source, re.S)
    found = is_plain and re.match(r"\w+://(?:.*@)?([^/?]*)", str(source), re.S)
    return found[1] if found else "camera"


def _opened(library: AnyPath | Library | None) -> Library | None:
    return library if library is None or isinstance(library, Library) else Library(library)


def _lookout(
    options: WatchKeywords, camera: str, library: Library | None, recorder: Recorder | None
) -> Lookout | None:
    if not has_alerts(options):
        return None
    from longwatch.watching.alerts import Alerts

    names = {plain_name(camera), plain_name(recorder.name if recorder else camera)}
    every = library.zones if library else ()
    stored = (z for z in every if plain_name((z.camera or "").rpartition("/")[2]) in names)
    zones = [replace(each, camera=None) for each in zones_for(stored, options)]
    folder = (recorder.folder, recorder.saved.add) if recorder else (None,)
    alerts = Alerts(only(AlertKeywords, options), zones, library, *folder)
    return Lookout(alerts, camera, only(AdaptiveKeywords, options))


def _recorder(
    opened: Library | None, clips: AnyPath | None, name: str, limit: tuple[float, float]
) -> Recorder | None:
    if clips is None and opened is not None:
        file = Path(opened.path or "")
        clips = file.with_name(f"{file.stem}-clips")
    if clips is None:
        return None
    folder = Path(clips).expanduser()
    with suppress(
        OSError
    ):  # a folder that exists is left as it is; `writable_folder` tells the rest
        for each in (*reversed(folder.parents), folder):
            each.mkdir(mode=0o700, exist_ok=True)
    return Recorder(writable_folder(folder, "--clips"), name, opened, limit)
