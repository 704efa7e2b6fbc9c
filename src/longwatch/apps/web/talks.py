"""A talk's transcript and chapters."""

from dataclasses import dataclass

from longwatch.apps.web.catalogue import ServedVideo
from longwatch.apps.web.media import File
from longwatch.asking.plan import Plan
from longwatch.asking.retrieve import Retriever
from longwatch.asking.talks.outline import Chapter, outline
from longwatch.common.progress import Progress
from longwatch.errors import ModelError
from longwatch.library import Library
from longwatch.library.source import open_source
from longwatch.options import IndexKeywords
from longwatch.text.speech import Cue, Sidecars, subtitles_of
from longwatch.video.streams import has_sound


@dataclass(frozen=True)
class Talk:
    lines: list[Cue]
    chapters: list[Chapter]
    can_transcribe: bool
    warnings: list[str]


def talk(
    item: ServedVideo,
    library: Library,
    transcribe: bool,
    options: IndexKeywords,
    progress: Progress,
) -> Talk:
    """Unless it is to `transcribe`, a video with no subtitles costs only a look at its header."""
    if not (item.entry and item.indexed and item.entry.lines):
        video = File.of(item).open() if item.stamp else None
        if not (video and (transcribe or subtitles_of(video, Sidecars().of(item.path)))):
            return Talk([], [], bool(video and has_sound(video)), [])
        if item.indexed:  # so that it can be searched too
            library.index(item.path, progress=progress, **options | {"transcribe": transcribe})
        else:
            library = open_source(item.path, options, progress).with_words(transcribe)
    if not (streams := library.subtitles(item.path)):
        return Talk([], [], False, ["No speech was found."])
    progress("Finding the topics", 0, None)
    try:
        found = outline(Retriever(library, [item.path], Plan()), item.path, ["speech", "text"])
    except ModelError as error:
        return Talk(streams[0], [], False, [f"There are no chapters. {error}"])
    return Talk(streams[0], found.chapters if found else [], False, [])
