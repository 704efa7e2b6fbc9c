"""`slides`."""

from typing import Unpack

from longwatch.common.files import AnyPath, absolute, writable_file, write_text
from longwatch.common.progress import Progress, silent
from longwatch.common.times import Interval
from longwatch.library.ingest.options import IndexOptions
from longwatch.library.source import open_source
from longwatch.options import IndexKeywords, SlidesKeywords, only, refuse_unknown
from longwatch.outputs.lectures import notes
from longwatch.outputs.lectures.deck import Slides, deck
from longwatch.outputs.lectures.pdf import check_pdf, write_pdf
from longwatch.scanning import open_video
from longwatch.text.screen import TextReader, read_screens


def slides(
    video: AnyPath,
    *,
    out: AnyPath | None = None,
    progress: Progress = silent,
    **options: Unpack[SlidesKeywords],
) -> Slides:
    """Each slide of a lecture once, at its fullest, with its text and what was said over it.

    Args:
        out: a file to write: a searchable `.pdf`, notes in `.md`, or chapters in `.txt`.
    """
    refuse_unknown(SlidesKeywords, options)
    reading = only(IndexKeywords, {**options, "read_text": True})
    settings = IndexOptions.of(reading)
    reader = TextReader(settings.switches.get("script"))
    opened = open_video(absolute(video), settings.sampling)
    path = None if out is None else writable_file(out, "--out", (".pdf", *notes.WRITERS))
    if path is not None and path.suffix.lower() == ".pdf":
        check_pdf()
    part = Interval(settings.sampling.start_s, settings.sampling.end_s)

    source = open_source(video, {**options, **reading}, progress)
    source.need("speech")
    if not (cues := source.library.speech(video)) and not settings.speech.model:
        opened.warn("There are no subtitles. For what is said over each slide, give --transcribe.")
    opened.warn(*source.warnings())
    found = deck(read_screens(opened, part, reader, progress), cues)

    if not found:
        unwritten = f", so {path} was not written" if path else ""
        return Slides([], [f"No slides were found{unwritten}.", *opened.warnings])
    if path is not None and path.suffix.lower() == ".pdf":
        write_pdf(path, found, opened)
    elif path is not None:
        write_text(path, notes.WRITERS[path.suffix.lower()](found, opened.path.stem))
    return Slides(found, opened.warnings, path)
