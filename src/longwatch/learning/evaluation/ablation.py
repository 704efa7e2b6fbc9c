"""`ablate`: the same questions under each way of showing a video."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Unpack

from longwatch.common.files import AnyPath, writable_folder
from longwatch.common.progress import Progress, labelled, silent
from longwatch.errors import OptionError
from longwatch.learning.evaluation.answerer import ModelAnswerer
from longwatch.learning.evaluation.comparison import Ablation, Row, in_full, write
from longwatch.learning.evaluation.evaluator import Shard, collect_replies
from longwatch.learning.evaluation.journal import Reply
from longwatch.learning.evaluation.qa import checked
from longwatch.learning.evaluation.question import Question
from longwatch.learning.evaluation.question_sets import read_questions
from longwatch.learning.evaluation.scores import score
from longwatch.llm import Footage, Model, Session
from longwatch.llm.loading import TIME_ADAPTER_NAME
from longwatch.options import AnswerKeywords, ModelChoiceKeywords, only, refuse_unknown

_PLAIN = dict.fromkeys(("reuse", "drop", "int8", "close_ups", "relevance"), False)
_USUAL_ROWS = ("1-fps", "0.2-fps", "adaptive-1d", "adaptive-3d")


@dataclass(frozen=True)
class _Variant:
    title: str
    options: dict[str, Any] = field(default_factory=dict)
    budgeted: bool = False


_VARIANTS = {
    "no-frames": _Variant("No frames", _PLAIN | {"fps": 1, "max_frames": 1}),
    "1-fps": _Variant("1 fps, as much as fits", _PLAIN | {"fps": 1}),
    "0.2-fps": _Variant("0.2 fps", _PLAIN | {"fps": 0.2}),
    "uniform": _Variant("Uniform, at equal tokens", _PLAIN | {"method": "uniform"}),
    "cosine": _Variant("Cosine", _PLAIN | {"method": "cosine"}, budgeted=True),
    "adaptive-1d": _Variant(
        "Key frames, 1D positions", _PLAIN | {"positions": "1d"}, budgeted=True
    ),
    "adaptive-3d": _Variant("Key frames, 3D-RoPE", _PLAIN | {"positions": "3d"}, budgeted=True),
    "default": _Variant("Default", budgeted=True),
}
_ON_A_SERVER = {"adaptive-1d": _Variant("Key frames", _PLAIN, budgeted=True)}


def ablate(
    questions: AnyPath,
    *,
    out: AnyPath,
    videos: AnyPath | None = None,
    rows: Sequence[str] = (),
    subtitles: bool = False,
    likelihood: bool | None = None,
    context_frames: int | None = None,
    shard: str | None = None,
    progress: Progress = silent,
    **given: Unpack[ModelChoiceKeywords],
) -> Ablation:
    """Write `ablation.md`, `.json` and `.png` in `out`. It resumes as `evaluate_qa` does.

    Args:
        rows: these, by name, beside `default`, in place of the usual four.
        likelihood: on, unless the model is on a server.
        given: `max_tokens` is the budget of the cosine, adaptive and default rows.
        context_frames: the most that a fixed rate may show, if not all that the context holds.
    """
    refuse_unknown(ModelChoiceKeywords, given)
    max_tokens, embedding_model = given.pop("max_tokens", None), given.pop("embedding_model", None)
    base_url = given.get("base_url")
    ways, part = _variants(rows, on_server=base_url is not None), Shard.of(shard)
    if context_frames is not None and context_frames < 1:
        raise OptionError(f"--context-frames must be at least 1, not {context_frames}.")
    asked, folder = part.take(read_questions(questions, videos)), writable_folder(out, "--out")
    likelihood = base_url is None if likelihood is None else likelihood
    replies: dict[str, Mapping[str, Reply]] = {}
    first = list(ways)[-1]  # the others are sized by it
    for name in sorted(ways, key=lambda name: name != first):
        way = ways[name]
        options = dict(given) | way.options | ({"max_tokens": max_tokens} if way.budgeted else {})
        if name != "default" and base_url is None:  # each has the same tuning, for every question
            options["model"] = given.get("model") or TIME_ADAPTER_NAME
        options |= {"embedding_model": embedding_model} if name == "default" else {}

        def adjust(loaded: Model, own: Sequence[Question], name: str = name) -> dict[str, Any]:
            default = [replies[first][q.key] for q in own] if replies else []
            return _sized(name, loaded, default, context_frames)

        answerer = ModelAnswerer(only(AnswerKeywords, options), subtitles, likelihood, adjust)
        answerer.settings |= {"context_frames": context_frames} if name.endswith("fps") else {}
        answerer.settings |= {"equal_to": max_tokens} if name == "uniform" else {}
        own, report = writable_folder(folder / name, "--out"), labelled(progress, f" ({way.title})")
        replies[name] = collect_replies(answerer, asked, own, part, report)
        checked(score(asked, replies[name]))

    table = [Row.of(name, way.title, score(asked, replies[name])) for name, way in ways.items()]
    if "1-fps" in ways:
        row = in_full(asked, replies["1-fps"], replies[first])
        table.insert(list(ways).index("1-fps"), row)
    return write(table, answerer.settings["model"], folder / f"ablation{part.suffix}")


def _variants(names: Sequence[str], on_server: bool) -> dict[str, _Variant]:
    ways = dict(_VARIANTS)
    if on_server:  # its positions cannot be chosen
        ways |= _ON_A_SERVER
        del ways["adaptive-3d"]
    wanted = {name.strip().lower() for text in names for name in text.split(",")}
    if unknown := wanted - ways.keys():
        raise OptionError(f"There is no row {min(unknown)!r}. There are {', '.join(ways)}.")
    wanted = {*wanted, "default"} if wanted else {*_USUAL_ROWS}
    return {name: way for name, way in ways.items() if name in wanted}


def _sized(
    name: str, model: Model, default: Sequence[Reply], context_frames: int | None
) -> dict[str, Any]:
    """A row's options for one video, from the model's context and the default's replies."""
    answered = [reply for reply in default if reply.error is None]
    most = min(context_frames or model.max_pictures, model.max_pictures)
    if name == "no-frames":
        return {"model": _WithoutFrames(model), "end": 1 if _lasts(answered, 1) else None}
    if name == "1-fps":
        return {"max_frames": most, "end": most if _lasts(answered, most) else None}
    if name == "0.2-fps":  # thinned evenly, if even that is too many
        return {"max_frames": most}
    if name == "uniform":  # rounded up, in its favour
        seen = [reply.visual_tokens for reply in answered if reply.visual_tokens]
        tokens = fmean(seen or [model.default_pictures * model.tokens_per_picture])  # all computed
        return {"max_frames": math.ceil(tokens / model.tokens_per_picture)}
    return {}


def _lasts(replies: Sequence[Reply], seconds: float) -> bool:
    return not replies or replies[0].duration_s > seconds


class _WithoutFrames(Model):
    def __init__(self, model: Model) -> None:
        self._model, self.name = model, model.name
        self.tokens_per_picture = model.tokens_per_picture
        self.max_pictures, self.default_pictures = model.max_pictures, model.default_pictures

    def watch(self, footage: Footage, progress: Progress = silent) -> Session:
        return self._model.watch(Footage([], footage.end_s), progress)
