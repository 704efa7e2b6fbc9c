"""`ablate`: the same questions under each way of showing a video."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from longwatch.errors import OptionError
from longwatch.evaluation.comparison import Ablation, Row, in_full, write
from longwatch.evaluation.exam import Exam, Shard
from longwatch.evaluation.journal import Reply
from longwatch.evaluation.qa import checked
from longwatch.evaluation.question import Question
from longwatch.evaluation.question_sets import Source, read_questions
from longwatch.evaluation.scores import score
from longwatch.files import writable_folder
from longwatch.llm import Footage, Model, Session
from longwatch.progress import Progress, silent

_PLAIN = {"exact": True, "close_ups": False, "relevance": False}


@dataclass(frozen=True)
class _Way:
    title: str
    options: dict[str, Any] = field(default_factory=dict)
    budgeted: bool = False


_WAYS = {
    "no-frames": _Way("No frames", _PLAIN | {"fps": 1, "max_frames": 1}),
    "1-fps": _Way("1 fps, truncated", _PLAIN | {"fps": 1}),
    "0.2-fps": _Way("0.2 fps", _PLAIN | {"fps": 0.2}),
    "uniform": _Way("Uniform, at equal tokens", _PLAIN | {"method": "uniform"}),
    "cosine": _Way("Cosine", _PLAIN | {"method": "cosine"}, budgeted=True),
    "adaptive-1d": _Way("Adaptive, 1D positions", _PLAIN | {"positions": "1d"}, budgeted=True),
    "adaptive-3d": _Way("Adaptive, 3D-RoPE", _PLAIN | {"positions": "3d"}, budgeted=True),
    "default": _Way("Default", budgeted=True),
}
_ON_A_SERVER = {"adaptive-1d": _Way("Adaptive", _PLAIN, budgeted=True)}


def ablate(
    questions: Source,
    *,
    out: Source,
    videos: Source | None = None,
    model: Source | None = None,
    rows: Sequence[str] = (),
    subtitles: bool = False,
    likelihood: bool | None = None,
    max_tokens: int | None = None,
    context_frames: int | None = None,
    shard: str | None = None,
    progress: Progress = silent,
    device: str | None = None,
    base_url: str | None = None,
    timeout_s: float | None = None,
    embedding_model: Source | None = None,
) -> Ablation:
    """Write `ablation.md`, `.json` and `.png` in `out`. It resumes as `evaluate_qa` does.

    Args:
        rows: only these, by name, beside `default`.
        likelihood: on, unless the model is on a server.
        max_tokens: the budget of the cosine, adaptive and default rows.
        context_frames: the most that a fixed rate may show, if not all that the context holds.
    """
    ways, part = _ways(rows, on_server=base_url is not None), Shard.of(shard)
    if context_frames is not None and context_frames < 1:
        raise OptionError(f"--context-frames must be at least 1, not {context_frames}.")
    asked, folder = part.take(read_questions(questions, videos)), writable_folder(out, "--out")
    likelihood = base_url is None if likelihood is None else likelihood
    shared: dict[str, Any] = {"device": device, "base_url": base_url, "timeout_s": timeout_s}
    replies: dict[str, Mapping[str, Reply]] = {}
    for name in sorted(ways, key=lambda name: name != "default"):  # the others are sized by it
        way = ways[name]
        options = shared | way.options | ({"max_tokens": max_tokens} if way.budgeted else {})
        options |= {"embedding_model": embedding_model} if name == "default" else {}
        exam = Exam(model, subtitles, likelihood, options)
        exam.settings |= {"context_frames": context_frames} if name.endswith("fps") else {}
        exam.settings |= {"equal_to": max_tokens} if name == "uniform" else {}

        def adjust(own: list[Question], name: str = name, exam: Exam = exam) -> dict[str, Any]:
            default = [replies["default"][q.key] for q in own] if replies else []
            return _sized(name, exam.model, default, context_frames)

        def report(stage: str, done: float, total: float | None, way: _Way = way) -> None:
            progress(f"{stage} ({way.title})", done, total)

        replies[name] = exam.sit(
            asked, writable_folder(folder / name, "--out"), part, report, adjust
        )
        checked(score(asked, replies[name]))

    table = [Row.of(name, way.title, score(asked, replies[name])) for name, way in ways.items()]
    if "1-fps" in ways:
        table.insert(
            list(ways).index("1-fps"), in_full(asked, replies["1-fps"], replies["default"])
        )
    return write(table, exam.name, folder / f"ablation{part.suffix}")


def _ways(names: Sequence[str], on_server: bool) -> dict[str, _Way]:
    ways = dict(_WAYS)
    if on_server:  # its positions cannot be chosen
        ways |= _ON_A_SERVER
        del ways["adaptive-3d"]
    wanted = {name.strip().lower() for text in names for name in text.split(",")}
    if unknown := wanted - ways.keys():
        raise OptionError(f"There is no row {min(unknown)!r}. There are {', '.join(ways)}.")
    return {name: way for name, way in ways.items() if name in {*(wanted or ways), "default"}}


def _sized(
    name: str, model: Model, default: Sequence[Reply], context_frames: int | None
) -> dict[str, Any]:
    """A row's options for one video, from the model's context and the default's replies."""
    answered = [reply for reply in default if reply.error is None]
    most = min(context_frames or model.max_pictures, model.max_pictures)
    if name == "no-frames":
        return {"model": _Blindfolded(model), "end": 1 if _lasts(answered, 1) else None}
    if name == "1-fps":
        return {"max_frames": most, "end": most if _lasts(answered, most) else None}
    if name == "0.2-fps":  # thinned evenly, if even that is too many
        return {"max_frames": most}
    if name == "uniform":  # rounded up, in its favour
        tokens = fmean([reply.visual_tokens for reply in answered] or [1])
        return {"max_frames": math.ceil(tokens / model.tokens_per_picture)}
    return {}


def _lasts(replies: Sequence[Reply], seconds: float) -> bool:
    return not replies or replies[0].duration_s > seconds


class _Blindfolded(Model):
    def __init__(self, model: Model) -> None:
        self._model, self.name = model, model.name
        self.tokens_per_picture = model.tokens_per_picture
        self.max_pictures, self.default_pictures = model.max_pictures, model.default_pictures

    def watch(self, footage: Footage, progress: Progress = silent) -> Session:
        return self._model.watch(Footage([], footage.end_s), progress)
