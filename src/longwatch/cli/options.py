"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

VideoArgument = Annotated[
    Path, typer.Argument(metavar="VIDEO", help="A video file.", readable=False)
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]
DeviceOption = Annotated[
    str | None, typer.Option(help="cpu, cuda, cuda:1 or mps.", show_default="the best present")
]
LibraryFlag = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Use this library, as it was indexed.")
]

Command = Callable[..., None]


def option(
    name: str, kind: Any, panel: str, text: str, metavar: str | None = None, flag: str | None = None
) -> inspect.Parameter:
    flag = flag or "--" + name.replace("_", "-")
    plain_flag = kind is bool and "/" not in flag  # --this/--no-this has a third state: not given
    info = typer.Option(*flag.split(), help=text, metavar=metavar, rich_help_panel=panel or None)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if plain_flag else None,
        annotation=Annotated[kind if plain_flag else kind | None, info],
    )


def switch(name: str, panel: str, text: str) -> inspect.Parameter:
    flag = name.replace("_", "-")
    return option(name, bool, panel, text, flag=f"--{flag}/--no-{flag}")


def with_options(*options: inspect.Parameter) -> Callable[[Command], Command]:
    """Offer `options` on a command that takes them as keywords. Only those given are passed."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            for each in options:
                if given[each.name] is each.default:
                    del given[each.name]
            command(**given)

        own = inspect.signature(command).parameters.values()
        parameters = [*(each for each in own if each.kind is each.POSITIONAL_OR_KEYWORD), *options]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


DEVICE = option("device", str, "", "cpu, cuda, cuda:1 or mps. By default, the best.", "NAME")
_BOX = "X0,Y0,X1,Y1"
READING = (
    option("start", str, "Reading", "Begin here: seconds, or 1:02:03.5.", "TIME"),
    option("end", str, "Reading", "Stop here.", "TIME"),
    option("stream", int, "Reading", "Read this stream, not the main video.", "INDEX"),
    option("source_fps", float, "Reading", "Time the frames by counting at this rate.", "F"),
    option("hardware", bool, "Reading", "Decode on a GPU or media engine, if there is one."),
)
SAMPLING = (
    option("max_frames", int, "Sampling", "Keep no more frames than this.", "N"),
    option("method", str, "Sampling", "adaptive (the default), cosine or uniform.", "NAME"),
    option("sensitivity", float, "Sampling", "adaptive: 2 notices half as much change.", "X"),
    option("regions", list[str], "Sampling", "adaptive: watch only this box.", _BOX, "--region"),
    option("ignore", list[str], "Sampling", "adaptive: never watch this box.", _BOX),
    option("fps", float, "Sampling", "uniform: frames a second.", "F"),
    option("threshold", float, "Sampling", "cosine: the energy that keeps a frame.", "E"),
    option("min_gap", int, "Sampling", "cosine: fewest frames between two kept.", "N"),
    option("max_gap", int, "Sampling", "cosine: most frames between two kept.", "N"),
    *READING,
)
_CLIP_LIKE = "A CLIP-like model's Hub name or folder."
PICTURES = (
    option("embedding_model", str, "Pictures", _CLIP_LIKE, "NAME", "--model --embedding-model"),
    switch("crops", "Pictures", "Embed small changes enlarged."),
    DEVICE,
)
SPEECH = (
    option("transcribe", bool, "Speech", "Run Whisper on a video that has no subtitles."),
    option("speech_model", str, "Speech", "Another Whisper than openai/whisper-base.", "NAME"),
    option("language", str, "Speech", "Its code, such as zh. Otherwise it is detected.", "CODE"),
)
MODEL = (
    option("model", str, "Model", "A Hub name or folder, or the server's name for it.", "NAME"),
    option("max_tokens", int, "Model", "The budget of visual tokens.", "N"),
    option("base_url", str, "Model", "Send the frames to this OpenAI-compatible server.", "URL"),
    option("timeout_s", float, "Model", "Seconds to wait for that server.", "S", "--timeout"),
    option("embedding_model", str, "Model", "The CLIP-like model that searches.", "NAME"),
    DEVICE,
)
ANSWERING = (
    switch("close_ups", "Model", "Enlarge small events."),
    switch("relevance", "Model", "Search for the question."),
    option("exact", bool, "Model", "Turn every saving off."),
    option("positions", str, "Model", "1d, or 3d with true time.", "1d|3d"),
    switch("reuse", "SmolVLM2", "Recompute only what changed."),
    switch("drop", "SmolVLM2", "Leave out unchanged tokens."),
    switch("int8", "SmolVLM2", "Write with 8-bit weights."),
)
