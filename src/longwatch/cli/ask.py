"""`longwatch ask`."""

import sys
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

import longwatch
from longwatch.cli.options import (
    SAMPLING,
    DeviceOption,
    JsonFlag,
    VideoArgument,
    option,
    with_options,
)
from longwatch.cli.output import ProgressBar, fail, print_json, stderr, stdout, warn
from longwatch.errors import OptionError
from longwatch.times import format_time

if TYPE_CHECKING:
    from longwatch import Answer

_MODEL = (
    option("model", str, "Model", "A Hub name or folder, or the server's name for it.", "NAME"),
    option("max_tokens", int, "Model", "The budget of visual tokens.", "N"),
    option("close_ups", bool, "Model", "Enlarge small events.", flag="--close-ups/--no-close-ups"),
    option("base_url", str, "Model", "Send the frames to this OpenAI-compatible server.", "URL"),
    option("timeout_s", float, "Model", "Seconds to wait for that server.", "S", "--timeout"),
    option("exact", bool, "Model", "Turn every saving off."),
    option("positions", str, "SmolVLM2", "1d, as trained, or 3d, with true time.", "1d|3d"),
    option("reuse", bool, "SmolVLM2", "Recompute only what changed.", flag="--reuse/--no-reuse"),
    option("drop", bool, "SmolVLM2", "Leave out unchanged tokens.", flag="--drop/--no-drop"),
    option("int8", bool, "SmolVLM2", "Write with 8-bit weights.", flag="--int8/--no-int8"),
)


@with_options(*_MODEL, *SAMPLING)
def ask(
    video: VideoArgument,
    question: Annotated[
        str | None, typer.Argument(metavar="QUESTION", help="Leave it out for a conversation.")
    ] = None,
    max_answer_tokens: Annotated[int, typer.Option(metavar="N", help="The longest answer.")] = 256,
    device: DeviceOption = None,
    json: JsonFlag = False,
    **options: Any,
) -> None:
    """Answer a question about a video, from the frames where something happens."""
    if question is None and json:
        raise OptionError("--json prints one object, so it needs a QUESTION.")
    with ProgressBar() as progress:

        def show(piece: str) -> None:
            progress.clear()
            print(piece, end="", flush=True)

        options |= {"device": device, "progress": progress}
        reply: dict[str, Any] = {
            "max_answer_tokens": max_answer_tokens,
            "on_text": None if json else show,
        }
        if question is None:
            conversation = longwatch.Conversation(video, **options)
            progress.clear()
            return _converse(conversation, reply)
        answer = longwatch.ask(video, question, **reply, **options)
    if json:
        print_json(answer)
    else:
        print("\n")
        _print_evidence(answer)
    warn(answer.warnings)


def _converse(conversation: "longwatch.Conversation", reply: dict[str, Any]) -> None:
    warn(conversation.warnings)
    for question in _questions():
        try:
            answer = conversation.ask(question, **reply)
        except OptionError as error:
            fail(str(error))
            continue
        print("\n")
        if len(conversation.history) == 1:
            _print_evidence(answer)
            print()
        warn(warning for warning in answer.warnings if warning not in conversation.warnings)


def _questions() -> Iterator[str]:
    typed = sys.stdin.isatty()
    if typed:
        stderr.print("Ask about the video. Ctrl-D or `exit` ends.", style="dim")
    with suppress(EOFError):
        while (line := input("> " if typed else "").strip()).lower() not in ("exit", "quit"):
            if line:
                yield line


def _print_evidence(answer: "Answer") -> None:
    times = " ".join(format_time(frame.time_s) for frame in answer.evidence)
    fixed, seconds = answer.at_1_fps, answer.seconds
    lines = [
        textwrap.fill(times, 88, initial_indent="Frames at  ", subsequent_indent=" " * 11),
        f"Used       {len(answer.evidence)} frames and {answer.visual_tokens:,} visual tokens; "
        f"1 fps would use {fixed.frames:,} and {fixed.visual_tokens:,}",
        f"Seconds    scan {seconds.scan:.1f}, vision {seconds.vision:.1f}, "
        f"prefill {seconds.prefill:.1f}, decode {seconds.decode:.1f}",
    ]
    stdout.print("\n".join(lines), style="dim")
