"""`longwatch slides`, `chapters` and `transcript`."""

from pathlib import Path
from typing import Annotated, Unpack

import longwatch
from longwatch.apps.cli.options import JsonFlag, VideoArgument, value, with_options
from longwatch.apps.cli.output import counted, print_json, progress, show, warn
from longwatch.common.times import format_time
from longwatch.options import ChaptersKeywords, SlidesKeywords

_OUT = "Write a searchable .pdf, notes in .md, or chapters in .txt."


@with_options(SlidesKeywords)
def slides(
    video: VideoArgument,
    out: Annotated[Path | None, value("FILE", _OUT)] = None,
    json: JsonFlag = False,
    **options: Unpack[SlidesKeywords],
) -> None:
    """List each slide of a lecture once, with its text and what was said over it."""
    result = longwatch.slides(video, out=out, progress=progress, **options)
    if json:
        print_json(result)
    elif result.slides:
        for number, slide in enumerate(result.slides, 1):
            times = f"{format_time(slide.start_s, 0):>8} {format_time(slide.end_s, 0):>8}"
            show(f"{number:4} {times}  {slide.title or '(no title)'}")
        count = counted(len(result.slides), "slide")
        show(f"\nSaved {count} in {result.path}." if result.path else f"\n{count}.")
    warn(result.warnings)


@with_options(ChaptersKeywords)
def chapters(
    video: VideoArgument,
    out: Annotated[Path | None, value("FILE", "Write notes in .md, or a list in .txt.")] = None,
    json: JsonFlag = False,
    **options: Unpack[ChaptersKeywords],
) -> None:
    """Sum up a talk, and list its chapters with their main points. A film gets its scenes."""
    result = longwatch.chapters(video, out=out, progress=progress, **options)
    if json:
        print_json(result)
    else:
        show(result.summary)
        for chapter in result.chapters:
            show(f"\n{format_time(chapter.start_s, 0):>8}  {chapter.title}", style="bold")
            for point in chapter.points:
                show(f"{format_time(point.time_s, 0):>12}  {point.text}")
        if result.path:
            show(f"\nSaved {counted(len(result.chapters), 'chapter')} in {result.path}.")
    warn(result.warnings)


@with_options(SlidesKeywords)
def transcript(
    video: VideoArgument,
    out: Annotated[Path | None, value("FILE", "Write .srt, .vtt or .txt.")] = None,
    json: JsonFlag = False,
    **options: Unpack[SlidesKeywords],
) -> None:
    """Write down what is said: the video's subtitles, or else what Whisper hears."""
    result = longwatch.transcript(video, out=out, progress=progress, **options)
    if json:
        print_json(result)
    elif result.path:
        show(f"Saved {counted(len(result.lines), 'line')} in {result.path}.")
    else:
        for line in result.lines:
            show(f"{format_time(line.start_s, 0):>8}  {line.text}")
    warn(result.warnings)
