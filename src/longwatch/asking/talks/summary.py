"""The reply to "Summarise this", or to "What are the three main points?", about a talk."""

from collections.abc import Sequence

from longwatch.asking.finding import Sighting
from longwatch.asking.planning.amounts import count_in
from longwatch.asking.replies.quotes import quoted
from longwatch.asking.replies.reply import Reply
from longwatch.asking.retrieve import Retriever
from longwatch.asking.talks.outline import outline
from longwatch.asking.talks.rewriting import rewritten
from longwatch.asking.talks.titles import main_lines
from longwatch.common.times import format_time
from longwatch.llm import Model

_MOST_POINTS = 20
_LEAST_LINES = 10  # a caller at a door says less, and then what happens is what is seen


def summary(
    retriever: Retriever, sources: Sequence[str], model: Model, warnings: list[str]
) -> Reply | None:
    """None unless the question is about one video, and that is a talk."""
    plan, (video, *others) = retriever.plan, retriever.entries
    if others or plan.is_of_instant or not (found := outline(retriever, video, sources)):
        return None
    if len(found.lines) < _LEAST_LINES:
        return None
    if (count := count_in(plan.question.lower())) and count <= _MOST_POINTS:
        return quoted("", main_lines(found.lines, found.vectors, None, count), lambda _: "", None)
    found = rewritten(found, model, warnings) if model.is_large else found
    rows, cited = [found.summary], []
    for chapter in found.chapters:
        rows.append(f"{format_time(chapter.start_s, 0)}  {chapter.title}")
        for point in chapter.points:
            text = point.text if model.is_large else f'"{point.text}"'
            rows.append(f"    {format_time(point.time_s, 0)}  {text}")
            cited += [line for line in chapter.lines if line.time_s == point.time_s][:1]
    is_written = found.lines[0].source == "text"
    basis = "model" if model.is_large else "text" if is_written else "speech"
    return Reply("\n".join(rows), [*map(Sighting, cited)], basis=basis)  # type: ignore[arg-type]
