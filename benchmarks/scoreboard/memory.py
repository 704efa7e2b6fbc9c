"""The models, wrapped so that what they say of the same input is worked out only once."""

import functools
import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple
from typing import Any
from unittest import mock

import numpy as np
from PIL import Image

from benchmarks.measure import ROOT
from longwatch.common.files import digest_of
from longwatch.common.progress import Progress, silent
from longwatch.llm import Footage, Model, Session, Turn
from longwatch.llm.smolvlm import time_adapter
from longwatch.models.detector import Detection, Detector
from longwatch.models.embedder import Embedder

FOLDER = ROOT / "build" / "scoreboard"


@functools.cache
def _database() -> sqlite3.Connection:
    FOLDER.mkdir(parents=True, exist_ok=True)
    db = sqlite3.connect(FOLDER / "said.db", 60, isolation_level=None, check_same_thread=False)
    db.execute("PRAGMA synchronous = OFF")
    db.execute("CREATE TABLE IF NOT EXISTS said (key PRIMARY KEY, value)")
    return db


def remembered(compute: Callable[[], Any], *key: object) -> Any:
    """Both the key and the result are JSON."""
    digest = hashlib.sha256(json.dumps(key).encode()).hexdigest()
    row = _database().execute("SELECT value FROM said WHERE key = ?", [digest]).fetchone()
    if row is None:
        row = [json.dumps(compute())]
        _database().execute("INSERT OR REPLACE INTO said VALUES (?, ?)", [digest, *row])
    return json.loads(row[0])


def _digest(image: Image.Image) -> tuple[object, ...]:
    return image.size, hashlib.sha256(image.tobytes()).hexdigest()


class RememberedModel(Model):
    def __init__(self, model: Model) -> None:
        self._model, self._key = model, (model.name, *model.cache_key)
        self.name, self.tokens_per_picture = model.name, model.tokens_per_picture
        self.max_pictures, self.default_pictures = model.max_pictures, model.default_pictures

    def count_tokens(self, footage: Footage) -> int:
        return self._model.count_tokens(footage)

    def watch(self, footage: Footage, progress: Progress = silent) -> Session:
        shown = [[*(vars(p) | {"image": _digest(p.image)}).values()] for p in footage.pictures]
        return _Session(lambda: self._model.watch(footage), *self._key, shown, footage.end_s)

    def look(self, image: Image.Image) -> Session:
        return _Session(lambda: self._model.look(image), *self._key, _digest(image))

    def look_at_blank(self) -> Session:
        return _Session(self._model.look_at_blank, *self._key, "blank")


class _Session(Session):
    """The model looks at the pictures only when it is asked something new about them."""

    certainty = 1.0  # as for any session that has one, before its first reply

    def __init__(self, start: Callable[[], Session], *key: object) -> None:
        self._real, self._key = functools.cache(start), key
        self.visual_tokens = remembered(lambda: self._real().visual_tokens, key)

    def reply(self, history: Sequence[Turn], question: str, max_tokens: int) -> Iterator[str]:
        def write() -> tuple[object, ...]:
            text = "".join(self._real().reply(history, question, max_tokens))
            return text, self._real().certainty, self._real().cut_off

        asked = [*map(astuple, history)], question, max_tokens
        text, self.certainty, self.cut_off = remembered(write, self._key, *asked)
        yield text

    def answers_in_time(self, question: str) -> dict[str, float]:
        key = self._key, question, digest_of(time_adapter.WEIGHTS)
        return remembered(lambda: self._real().answers_in_time(question), *key)

    def likelihoods(self, question: str, replies: Sequence[str]) -> list[float]:
        ask = lambda: self._real().likelihoods(question, replies)  # noqa: E731
        return remembered(ask, self._key, question, replies)


@contextmanager
def remembering_encoders() -> Iterator[list[tuple[int, int]]]:
    """The default detector and embedding model remember too. It yields the size of each look."""
    detect, pictures, texts, looks = Detector.detect, Embedder.pictures, Embedder.texts, []

    def detect_once(self: Detector, image: Image.Image) -> list[Detection]:
        def found() -> list[object]:
            return [(each.label, each.score, each.box.tolist()) for each in detect(self, image)]

        looks.append(image.size)
        rows = remembered(found, "detect", type(self._detr.backbone).__name__, _digest(image))
        return [Detection(label, score, np.array(box)) for label, score, box in rows]

    def embedding_once(embed: Callable[..., np.ndarray], key: Callable[[Any], object]) -> Any:
        def each_once(self: Embedder, items: Iterable[Any]) -> np.ndarray:
            def vector(item: Any) -> list[float]:
                return remembered(lambda: embed(self, [item])[0].tolist(), self.name, key(item))

            return np.array([*map(vector, items)], np.float32)

        return each_once

    with (
        mock.patch.object(Detector, "detect", detect_once),
        mock.patch.object(Embedder, "pictures", embedding_once(pictures, _digest)),
        mock.patch.object(Embedder, "texts", embedding_once(texts, str)),
    ):
        yield looks
