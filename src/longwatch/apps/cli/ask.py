"""`longwatch ask`."""

import itertools
import sys
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, Unpack

import longwatch
from longwatch.apps.cli.options import JsonFlag, LibraryOption, argument, value, with_options
from longwatch.apps.cli.output import (
    counted,
    fail,
    print_json,
    progress,
    short_path,
    show,
    stderr,
    warn,
)
from longwatch.common.files import as_list
from longwatch.common.times import format_time
from longwatch.errors import OptionError
from longwatch.options import AskKeywords

if TYPE_CHECKING:
    from longwatch import Answer

_LINES = textwrap.TextWrapper(88, "Frames at  ", " " * 11, break_long_words=False)
_LINES.break_on_hyphens = False  # a file name stays in one piece
_BASES = {
    "tracks": "computed from tracks",
    "search": "moments that were searched for, and checked one by one",
    "speech": "what is said",
    "text": "text on the screen",
    "event": "the events that a classifier was taught",
    "model": "the model's own words, which are not checked",
}


@with_options(AskKeywords)
def ask(
    video: Annotated[str | None, argument("PATH", "A video or folder, unless --library.")] = None,
    question: Annotated[str | None, argument("QUESTION", "Without one, a conversation.")] = None,
    library: LibraryOption = None,
    max_answer_tokens: Annotated[int, value("N", "The longest answer.")] = 256,
    json: JsonFlag = False,
    **options: Unpack[AskKeywords],
) -> None:
    """Answer a question about a video, a folder or a library, from the frames that matter."""
    subject: str | longwatch.Library
    if library is not None:
        if question is None:
            video, question = None, video
        options["videos"] = [*as_list(options.get("videos", [])), *filter(None, [video])]
        model, device = options.get("embedding_model"), options.get("device")
        subject = longwatch.Library(library, embedding_model=model, device=device)
    elif video is None:
        raise OptionError("Say what to ask about: a VIDEO, a folder, or --library FILE.")
    else:
        subject = video
    if question is None and json:
        raise OptionError("--json prints one object, so it needs a QUESTION.")

    def stream(piece: str) -> None:
        progress.clear()
        print(piece, end="", flush=True)

    options["progress"] = progress
    reply: dict[str, Any] = {"max_answer_tokens": max_answer_tokens}
    reply["on_text"] = None if json else stream
    if question is None:
        if sys.stdin is None:
            raise OptionError("Standard input is closed. Give the question after the video.")
        conversation = longwatch.Conversation(subject, eager=False, **options)
        progress.clear()
        return _converse(conversation, reply)
    answer = longwatch.ask(subject, question, **reply, **options)
    if json:
        print_json(answer)
    else:
        print("\n")
        _print_evidence(answer)
    warn(answer.warnings)


def _converse(conversation: "longwatch.Conversation", reply: dict[str, Any]) -> None:
    from longwatch.asking.showing import CUT_OFF

    shown, warned = None, set[str]()
    for question in _questions():
        try:
            answer = conversation.ask(question, **reply)
        except OptionError as error:
            fail(str(error))
            continue
        print("\n")
        _print_evidence(answer, with_frames=answer.evidence != shown)
        print()
        warn(warning for warning in answer.warnings if warning not in warned)
        shown, warned = answer.evidence, {*warned, *answer.warnings} - {CUT_OFF}


def _questions() -> Iterator[str]:
    typed = sys.stdin.isatty()
    if typed:
        stderr.print("Ask about the video. Ctrl-D or `exit` ends.", style="dim")
    with suppress(EOFError):
        while (line := input("> " if typed else "").strip()).lower() not in ("exit", "quit"):
            if line and not typed:
                show(f"> {line}", style="bold")  # so that each answer follows its question
            if line:
                yield line


def _print_evidence(answer: "Answer", with_frames: bool = True) -> None:
    odds = "" if answer.confidence is None else f", with a confidence of {answer.confidence:.0%}"
    lines = [f"Understood {answer.understood}", f"Basis      {_BASES[answer.basis]}{odds}"]
    if not with_frames:
        return show("\n".join(lines), style="dim")
    for video, frames in itertools.groupby(answer.evidence, lambda f: f.video):
        times = " ".join(format_time(frame.time_s) for frame in frames)
        times += f" in {short_path(video)}" if video else ""
        lines += _LINES.wrap(times)
    used, fixed, seconds = counted(len(answer.evidence), "frame"), answer.at_1_fps, answer.seconds
    lines += [
        f"Used       {used} and {answer.visual_tokens:,} visual tokens; "
        f"1 fps would use {fixed.frames:,} and {fixed.visual_tokens:,}",
        f"Seconds    scan {seconds.scan:.1f}, vision {seconds.vision:.1f}, "
        f"prefill {seconds.prefill:.1f}, decode {seconds.decode:.1f}",
    ]
    show("\n".join(lines), style="dim")
