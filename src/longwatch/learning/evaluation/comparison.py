"""An ablation's rows, as a Markdown table, JSON and a plot."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, Self

from longwatch.common.files import staged, write_text
from longwatch.common.results import as_json
from longwatch.learning.evaluation.journal import Reply
from longwatch.learning.evaluation.question import Question
from longwatch.learning.evaluation.scores import Scores, Share

_HEADER = ("Frames", "Tokens", "Vision, s", "Prefill, s", "Accuracy, %", "Order, %")
_OURS: dict[str, Any] = {"fmt": "o", "color": "black", "markersize": 9}
_NOTE = (
    "Tokens and times are means for a question asked alone. Brackets hold 95% intervals. Twin "
    "questions of order count only if both are right."
)
_EXTRAPOLATED = (
    "† Extrapolated from as much as fits, in proportion to tokens, which understates the prefill."
)


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    visual_tokens: float
    vision_s: float
    prefill_s: float
    overall: Share | None = None
    order: Share | None = None
    by_task: dict[str, Share] = field(default_factory=dict)
    unparsed: int = 0
    failed: int = 0
    warnings: list[str] = field(default_factory=list)
    extrapolated: bool = False

    @classmethod
    def of(cls, name: str, title: str, scores: Scores) -> Self:
        assert scores.costs is not None
        return cls(
            name,
            title,
            **vars(scores.costs),
            overall=scores.overall,
            order=scores.order,
            by_task=scores.by_task,
            unparsed=scores.unparsed,
            failed=scores.failed,
            warnings=[*(f"Counted as wrong: {each}" for each in scores.errors), *scores.warnings],
        )


@dataclass(frozen=True)
class Ablation:
    model: str
    rows: list[Row]
    table: Path
    plot: Path
    warnings: list[str]


def in_full(
    questions: Sequence[Question], truncated: Mapping[str, Reply], whole: Mapping[str, Reply]
) -> Row:
    """What 1 fps would cost if the context had no end. `whole` knows each video's length."""
    costs, cut = [], False
    for reply, other in ((truncated[each.key], whole[each.key]) for each in questions):
        if reply.error is None:
            scale = max(math.ceil(other.duration_s) / math.ceil(reply.duration_s), 1)
            costs.append(
                [scale * x for x in (reply.visual_tokens, reply.vision_s, reply.prefill_s)]
            )
            cut |= scale > 1
    tokens, vision_s, prefill_s = map(fmean, zip(*costs, strict=True))
    return Row("1-fps-in-full", "1 fps, in full", tokens, vision_s, prefill_s, extrapolated=cut)


def write(rows: list[Row], model: str, stem: Path) -> Ablation:
    warnings = list(dict.fromkeys(warning for row in rows for warning in row.warnings))
    result = Ablation(model, rows, stem.with_suffix(".md"), stem.with_suffix(".png"), warnings)
    write_text(stem.with_suffix(".json"), json.dumps(as_json(result), indent=1))
    write_text(result.table, markdown(rows))
    with staged(result.plot) as partial:
        _plot([row for row in rows if row.overall], partial)
    return result


def markdown(rows: Sequence[Row]) -> str:
    def percent(share: Share | None) -> str:
        if share is None:
            return ""
        return f"{100 * share.accuracy:.1f} ({100 * share.low:.0f}–{100 * share.high:.0f})"

    lines = [_HEADER, ("---", *["---:"] * 5)]
    for row in rows:
        mark = " †" if row.extrapolated else ""
        times = (f"{each:.1f}{mark}" for each in (row.vision_s, row.prefill_s))
        tokens = f"{row.visual_tokens:,.0f}"
        lines.append((row.title, tokens, *times, percent(row.overall), percent(row.order)))
    notes = [_NOTE, _EXTRAPOLATED] if any(row.extrapolated for row in rows) else [_NOTE]
    notes += [
        f"{row.title}: {row.unparsed} unparsed and {row.failed} failed, counted as wrong."
        for row in rows
        if row.unparsed or row.failed
    ]
    return "\n\n".join(["\n".join(f"| {' | '.join(line)} |" for line in lines), *notes]) + "\n"


def _plot(rows: Sequence[Row], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import StrMethodFormatter

    figure = Figure(figsize=(7.5, 4), layout="constrained")
    axes = figure.subplots()
    for row, marker in zip(rows, "psv^PDX*", strict=False):
        assert row.overall is not None
        accuracy, low, high = (100 * getattr(row.overall, x) for x in ("accuracy", "low", "high"))
        if not row.visual_tokens:
            axes.axhline(accuracy, color="grey", linestyle="--", linewidth=1, label=row.title)
            continue
        reach = [[accuracy - low], [high - accuracy]]
        style = _OURS if row is rows[-1] else {"fmt": marker, "fillstyle": "none"}
        axes.errorbar(row.visual_tokens, accuracy, reach, elinewidth=0.8, label=row.title, **style)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.set(xlabel="visual tokens", ylabel="accuracy, % (95% interval)", ylim=(0, 102))
    axes.spines[["top", "right"]].set_visible(False)
    if rows:
        figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110, format="png")
