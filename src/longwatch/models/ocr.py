"""Reading the text in a picture, with RapidOCR.

The model in its wheel reads Latin, Chinese and Japanese. It downloads those for other scripts.
"""

import hashlib
import json
import os
from dataclasses import astuple, dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np
from PIL import Image

from longwatch.common.cache import Cache
from longwatch.errors import ModelError, OptionError
from longwatch.models import load

_LEAST_SCORE = 0.7  # below this, the recogniser is reading a pattern or a scribble
_LONGEST_SIDE = 1920
# RapidOCR's name for each of its other models, and the languages that it reads.
_SCRIPTS = {
    "eslav": "ru uk be",
    "cyrillic": "bg sr mk kk mn tg tt ba",
    "arabic": "ar fa ur ps sd",
    "devanagari": "hi mr ne sa",
    "korean": "ko",
    "el": "el",
    "th": "th",
    "ta": "ta",
    "te": "te",
}


@dataclass(frozen=True)
class TextLine:
    """Text, and the edges of its box as fractions of the picture. It is empty if illegible."""

    text: str
    left: float
    top: float
    right: float
    bottom: float

    @property
    def height(self) -> float:
        return self.bottom - self.top


def script_of(language: str) -> str | None:
    """None if the usual model reads it, or if no model does."""
    code = language.strip().lower()
    return next((script for script, codes in _SCRIPTS.items() if code in codes.split()), None)


class TextReader:
    """If the model for `script` cannot be had, the usual one reads, and `warnings` says so."""

    def __init__(self, script: str | None = None) -> None:
        if not (find_spec("rapidocr") and find_spec("onnxruntime")):
            raise OptionError("Reading text needs RapidOCR. Run: pip install 'longwatch[text]'")
        self.script, self.warnings = script, list[str]()
        if script:
            try:
                load(_engine, "RapidOCR", script=script)
            except ModelError as error:
                self.script = None
                self.warnings.append(f"There is no model for this language's script. {error}")

    def read(self, picture: Image.Image, cache: Cache) -> list[TextLine]:
        key = ("lines", self.script, picture.size, hashlib.sha256(picture.tobytes()).hexdigest())
        if (entry := cache.get(*key)) is None:
            entry = {"lines": np.array(json.dumps([*map(astuple, self._read(picture))]))}
            cache.put(entry, *key)
        return [TextLine(*each) for each in json.loads(str(entry["lines"]))]

    def _read(self, picture: Image.Image) -> list[TextLine]:
        picture = picture.copy()
        picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        found = load(_engine, "RapidOCR", script=self.script)(picture)
        if getattr(found, "txts", None) is None:
            return []
        lines = []
        for text, score, corners in zip(found.txts, found.scores, found.boxes, strict=True):
            is_read = score >= _LEAST_SCORE and any(character.isalnum() for character in text)
            corners = (corners / picture.size).clip(0, 1).round(4)
            edges = [*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist()]
            lines.append(TextLine(" ".join(text.split()) * is_read, *edges))
        return lines


def _engine(name: str, script: str | None) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it is read when the runtime loads
    from rapidocr import ModelType, OCRVersion, RapidOCR

    class Engine(RapidOCR):
        def recognize_txt(self, pictures: Any) -> Any:
            """RapidOCR would drop the box of a line in which it knows no character."""
            found = super().recognize_txt(pictures)
            found.txts = tuple(each.strip() or "?" for each in found.txts)
            return found

    threads = os.environ.get("OMP_NUM_THREADS", "")  # which Ray sets to a worker's share
    settings = {
        "Global.use_cls": False,  # frames are upright
        "Global.log_level": "critical",
        "Global.text_score": 0,
        "EngineConfig.onnxruntime.intra_op_num_threads": int(threads or -1),
    }
    if script:
        settings |= {"Rec.lang_type": script, "Rec.model_type": ModelType.MOBILE}
        settings |= {"Rec.ocr_version": OCRVersion.PPOCRV5}
    engine = Engine(params=settings)
    if script:
        engine(Image.new("RGB", (64, 32)), use_det=False)  # it fetches its model when first used
        engine.update_params(use_det=True)
    return engine
