"""Running a camera's rules on footage in a library, and telling of what is new."""

import functools
import math
import queue
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NoReturn

from PIL import ImageDraw

from longwatch.asking import calibration
from longwatch.asking.looking import Looking
from longwatch.asking.plan import Plan
from longwatch.asking.retrieve import Retriever
from longwatch.asking.verify import Verifier
from longwatch.asking.views import View, Views
from longwatch.common.files import free_name
from longwatch.common.progress import silent
from longwatch.common.times import Interval
from longwatch.library import Library, PastAlert
from longwatch.library.ingest.options import classifiers_of
from longwatch.llm import Model, load_model
from longwatch.options import AlertKeywords
from longwatch.tracking.zones import Zone
from longwatch.watching import notifying
from longwatch.watching.episodes import Episode, Episodes
from longwatch.watching.notice import Notice
from longwatch.watching.rules import Rule


class Alerts:
    """The rules of one command or camera. They are understood, or refused, when it is made.

    Args:
        library: where alerts are noted.
        folder: where their pictures go, if not in a temporary one. `saved` is told of each.
    """

    def __init__(
        self,
        options: AlertKeywords,
        zones: Sequence[Zone],
        library: Library | None,
        folder: Path | None,
        saved: Callable[[Path], None] = lambda path: None,
    ) -> None:
        given, urls = options.get("alert") or (), options.get("notify") or ()
        texts = [given] if isinstance(given, str | Plan) else given
        self.classifier = options.get("classifier")
        taught = {name for each in classifiers_of(options) for name in each["finds"]}
        self.rules = [Rule.of(each, {zone.name for zone in zones}, taught) for each in texts]
        self.zones, self._library, self._given_folder, self._saved = zones, library, folder, saved
        self._notices = queue.SimpleQueue[Notice]()
        numbered = enumerate([urls] if isinstance(urls, str) else urls, 1)
        self._receivers = [notifying.Receiver(url, n, self.warn) for n, url in numbered]
        self._model = load_model() if self.needs_pictures else None
        self._episodes = defaultdict[str, list[Episodes]](
            lambda: [Episodes(rule.least_s) for rule in self.rules]
        )
        for rule in self.rules:
            self._notices.put(replace(Notice.now("rule", rule.understood), rule=rule.text))

    @property
    def needs_pictures(self) -> bool:
        return any(rule.needs_pictures for rule in self.rules)

    @property
    def needs_changes(self) -> bool:
        return any(rule.needs_changes for rule in self.rules)

    def due_s(self, camera: str) -> float:
        return min(filter(None, (e.due_s for e in self._episodes[camera])), default=math.inf)

    def check(
        self, library: Library, videos: Sequence[Path], camera: str, origin_s: float, zero_s: float
    ) -> None:
        """`videos` follow each other, and the last one's second 0 is the Unix time `origin_s`.

        A notice's `start_s` counts from `zero_s`.
        """
        retriever = Retriever(library, videos, Plan(kind="when"), zones=self.zones)
        retriever.trusts_tracks, warnings = True, list[str]()
        last = retriever.entries[videos[-1]].recording

        def origin_of(video: Path) -> float:
            own = retriever.entries[video].recording
            return origin_s + (own.origin_s - last.origin_s if own.start and last.start else 0)

        first_s = origin_of(videos[0]) + retriever.extent(videos[0]).start_s
        shown = Interval(first_s, origin_s + last.extent.end_s)
        verifier = Verifier(Looking(self._model or _NoModel(), library, None, warnings, silent))
        for rule, episodes in zip(self.rules, self._episodes[camera], strict=True):
            found = [
                (each, origin_of(each.hit.video)) for each in rule.sightings(retriever, verifier)
            ]
            for episode in episodes.new(found, shown):
                self._tell(rule, episode, camera, zero_s, Views(library, warnings))
        for warning in dict.fromkeys(warnings):
            self.warn(warning)

    def warn(self, message: str) -> None:
        self._notices.put(Notice.now("warning", message))

    def notices(self) -> Iterator[Notice]:
        while not self._notices.empty():
            yield self._notices.get()

    def finish(self) -> None:
        notifying.finish(self._receivers)

    def _tell(self, rule: Rule, episode: Episode, camera: str, zero_s: float, views: Views) -> None:
        sighting, interval = episode.latest, episode.interval
        start, end = (datetime.fromtimestamp(round(each, 3)).astimezone() for each in interval)
        track = sighting.track and sighting.track.shifted(episode.origin_s - zero_s)
        alert = Notice(
            "alert",
            start,
            end,
            round(interval.start_s - zero_s, 3),
            round(interval.end_s - zero_s, 3),
            box=sighting.hit.box,
            track=track
            and replace(track, video=None, camera=camera, start=None, end=None, zones=None),
            camera=camera,
            rule=rule.text,
            sure=sighting.probability >= calibration.fitted().sure_answer,
        )
        try:
            alert = replace(alert, picture=self._picture(alert, sighting.view, views))
        except OSError as error:
            self.warn(f"An alert's picture was not saved: {error}.")
        self._notices.put(alert)
        for receiver in self._receivers:
            receiver.send(alert)
        if self._library:
            self._library.note_alert(PastAlert(start, camera, rule.text, bool(alert.sure)))

    def _picture(self, alert: Notice, view: View, views: Views) -> Path:
        picture = views.picture(replace(view, box=None)).copy()
        if view.box:
            edges = [edge * side for edge, side in zip(view.box, picture.size * 2, strict=True)]
            ImageDraw.Draw(picture).rectangle(edges, outline="yellow", width=2)
        name = re.sub(r"[^\w.-]+", "-", f"alert_{alert.camera}_{alert.start:%Y-%m-%d_%H-%M-%S}")
        (path := free_name(self._folder, name, ".jpg")).touch(0o600)
        picture.save(path, quality=85)
        self._saved(path)
        return path

    @functools.cached_property
    def _folder(self) -> Path:
        if self._given_folder is None:
            return Path(tempfile.mkdtemp(prefix="longwatch-alerts-"))
        self._given_folder.mkdir(0o700, exist_ok=True)
        return self._given_folder


class _NoModel(Model):
    """For rules that go by tracks alone, which never show it a picture."""

    name = "no model"

    def watch(self, footage: object, progress: object = None) -> NoReturn:
        raise AssertionError("This rule was taken to need no language model.")
