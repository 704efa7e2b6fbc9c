"""Slides as Markdown notes and as chapters. What was read from a video stays text in each."""

import html
import re
from collections.abc import Callable, Sequence

from longwatch.common.times import format_time
from longwatch.outputs.lectures.deck import Slide


def markdown(slides: Sequence[Slide], name: str) -> str:
    parts = [f"# {escaped(name)}"]
    for number, slide in enumerate(slides, 1):
        times = (
            f"{format_time(start_s, 0)} to {format_time(end_s, 0)}"
            for start_s, end_s in slide.shown
        )
        lines = [line for line in slide.text.splitlines() if line != slide.title]
        parts += [
            f"## {escaped(heading(slide, number))}",
            f"*{', '.join(times)}*",
            "\n".join(f"- {escaped(line)}" for line in lines),
            slide.speech and f"> {escaped(slide.speech)}",
        ]
    return "\n\n".join(filter(None, parts)) + "\n"


def chapter_list(slides: Sequence[Slide], name: str) -> str:
    """As video sites take it in a description, where the first chapter must begin at 0:00."""
    starts_s = [0.0, *(slide.start_s for slide in slides[1:])]
    return "".join(
        f"{format_time(start_s, 0)} {heading(slide, number)}\n"
        for number, (start_s, slide) in enumerate(zip(starts_s, slides, strict=True), 1)
    )


def heading(slide: Slide, number: int) -> str:
    return slide.title or f"Slide {number}"


def escaped(text: str) -> str:
    text = re.sub(r"[\\`*_\[\]#|~$]|^[-+=]", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", html.escape(text, quote=False))


WRITERS: dict[str, Callable[[Sequence[Slide], str], str]] = {".md": markdown, ".txt": chapter_list}
