"""`chapters`: a talk by its topics, or a film by its scenes."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

from longwatch.asking import english
from longwatch.asking.looking import Looking
from longwatch.asking.plan import Plan
from longwatch.asking.retrieve import Retriever
from longwatch.asking.talks.outline import Chapter, Outline, grouped, outline, points_of, spoken
from longwatch.asking.talks.rewriting import rewritten
from longwatch.asking.views import View
from longwatch.common.files import AnyPath, absolute, writable_file, write_text
from longwatch.common.progress import Progress, silent
from longwatch.common.results import ONLY_IF_SET
from longwatch.common.text import sentence
from longwatch.common.times import format_time
from longwatch.library import Library
from longwatch.library.source import open_source
from longwatch.llm import Model, load_model
from longwatch.options import ChaptersKeywords, ModelKeywords, only, refuse_unknown
from longwatch.outputs.lectures.notes import escaped
from longwatch.outputs.lectures.transcript import transcribing
from longwatch.video.container import check_file

_SCENE_COST = 1.2


@dataclass(frozen=True)
class Chapters:
    summary: str
    chapters: list[Chapter]
    warnings: list[str]
    path: Path | None = field(default=None, metadata=ONLY_IF_SET)


def chapters(
    video: AnyPath,
    *,
    out: AnyPath | None = None,
    progress: Progress = silent,
    **options: Unpack[ChaptersKeywords],
) -> Chapters:
    """A summary, and chapters with their main points. Without subtitles it is transcribed.

    Args:
        out: a file to write: notes in `.md`, or a list for a video site in `.txt`.
    """
    refuse_unknown(ChaptersKeywords, options)
    check_file(video := absolute(video))
    path = None if out is None else writable_file(out, "--out", (".md", ".txt"))

    def model() -> Model:
        given = options.get("model")
        return (
            given if isinstance(given, Model) else load_model(given, **only(ModelKeywords, options))
        )

    chosen = model() if options.get("model") or options.get("base_url") else None
    source = open_source(video, transcribing(options), progress)
    retriever = Retriever(source.with_words(transcribe=True), (), Plan())
    sources = ["speech", "text"] if options.get("read_text") else ["speech"]
    progress("Finding the topics", 0, None)
    warnings = list[str]()
    if not (found := outline(retriever, video, sources)):
        source.need("frames")
        looking = Looking(
            chosen or model(), source.library, options.get("device"), warnings, progress
        )
        found = _scenes(retriever, source.library, video, looking.caption, progress)
        warnings.append("Little is said, so these are scenes. Their titles are the model's words.")
    if chosen and chosen.is_large:
        found = rewritten(found, chosen, warnings)
    if path is not None:
        write_text(
            path, _markdown(found, video.stem) if path.suffix.lower() == ".md" else _list(found)
        )
    return Chapters(found.summary, found.chapters, [*warnings, *source.warnings()], path)


def _scenes(
    retriever: Retriever,
    library: Library,
    video: Path,
    caption: Callable[[View], str],
    progress: Progress,
) -> Outline:
    """Shots that look alike are one scene. Its points are the main lines that are spoken in it."""
    frames, vectors, whole = (
        library.key_frames(video),
        library.embeddings(video),
        retriever.window(video),
    )
    cuts = [n for n, frame in enumerate(frames) if not n or frame.reason == "cut"]
    shots = [range(*each) for each in itertools.pairwise([*cuts, len(frames)])]
    parts, (lines, meanings) = grouped(shots, vectors, _SCENE_COST), spoken(retriever, video)
    starts_s = [whole.start_s, *(frames[part.start].time_s for part in parts[1:]), whole.end_s]
    scenes = list[Chapter]()
    for part, (start_s, end_s) in zip(parts, itertools.pairwise(starts_s), strict=False):
        progress("Describing the scenes", len(scenes), len(parts))
        typical = frames[part[int((vectors[part] @ vectors[part].mean(axis=0)).argmax())]]
        title = sentence(caption(View(video, typical.time_s))).removesuffix(".")
        inside = [n for n, line in enumerate(lines) if start_s <= line.start_s < end_s]
        said = [lines[n] for n in inside]
        scenes.append(Chapter(start_s, end_s, title, points_of(said, meanings[inside], None), said))
    return Outline(f"It has {english.counted(len(scenes), 'scene')}.", scenes)


def _markdown(found: Outline, name: str) -> str:
    parts = [f"# {escaped(name)}", escaped(found.summary)]
    for each in found.chapters:
        parts.append(f"## {format_time(each.start_s, 0)} {escaped(each.title)}")
        parts.append(
            "\n".join(f"- {format_time(p.time_s, 0)} {escaped(p.text)}" for p in each.points)
        )
    return "\n\n".join(filter(None, parts)) + "\n"


def _list(found: Outline) -> str:
    """As video sites take it in a description, where the first chapter must begin at 0:00."""
    starts_s = [0.0, *(each.start_s for each in found.chapters[1:])]
    rows = zip(starts_s, found.chapters, strict=False)
    return "".join(f"{format_time(start_s, 0)} {each.title}\n" for start_s, each in rows)
