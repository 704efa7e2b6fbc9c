"""The `longwatch` command: thin shells over the public API, which they import only when run."""

import gc
import io
import logging
import os
import sys
import threading
from typing import Annotated

import typer

from longwatch.apps.cli import (
    ask,
    classify,
    evaluation,
    library,
    sample,
    search,
    serve,
    talks,
    track,
    train,
    tune,
    watch,
    zones,
)
from longwatch.apps.cli.options import Command
from longwatch.apps.cli.output import Notices, fail, progress
from longwatch.errors import LongwatchError, is_out_of_memory

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
# Each command, and the examples that its help ends with.
_COMMANDS: dict[Command, tuple[str, ...]] = {
    ask.ask: ('ask lobby.mp4 "Who comes in?"', 'ask recordings/ "When does a van come?"'),
    track.track: ("track door.mp4 --sheet visitors.jpg", 'track road.mp4 --what "a red car"'),
    track.digest: ('digest recordings/ --since "last night" --out night.mp4',),
    talks.slides: ("slides lecture.mp4 --transcribe --out slides.pdf",),
    talks.chapters: ("chapters lecture.mp4 --read-text --out notes.md",),
    talks.transcript: ("transcript lecture.mp4 --out lecture.srt",),
    sample.sample: ("sample lobby.mp4 --max-frames 48 --out frames/",),
    sample.report: ("report lobby.mp4 --out report.html",),
    serve.serve: ("serve recordings/ --library cams.db",),
    watch.watch: (
        "watch rtsp://camera/stream --clips events/",
        'watch rtsp://camera/stream --alert "someone comes"',
    ),
    serve.mcp: ("mcp recordings/ --library cams.db",),
    library.index: (
        "index recordings/ --library cams.db --follow",
        "index talks/ --library a.db --transcribe",
    ),
    search.search: ('search "a red van" recordings/', 'search "a red van" --library cams.db'),
    search.order: ('order lobby.mp4 "the door is open" "the door is shut"',),
    library.list_videos: ("list --library cams.db",),
    library.remove: ('remove "door_*" --library cams.db',),
    train.train: ("train clips/ --out model", "train labels.csv --out model --recipe scratch"),
    tune.tune: ("tune clips/ --out tuned", "tune questions.csv --out tuned --epochs 2"),
    train.evaluate: ("evaluate model test/ --plot confusion.png",),
    evaluation.evaluate_qa: ("evaluate-qa questions.csv --out scores/",),
    evaluation.ablate: ("ablate questions.csv --out table/ --row 1-fps",),
    classify.classify: (
        "classify clip.mp4 --model model",
        "classify day.mp4 --model model --timeline",
    ),
    classify.embed: ("embed clip.mp4 --model model --out clip.npy",),
}
for command, examples in _COMMANDS.items():
    lines = "\n\n".join(f"longwatch {example}" for example in examples)
    app.command(examples[0].split()[0], epilog=f"For example:\n\n{lines}")(command)
app.add_typer(zones.app, name="zone")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"longwatch {version('longwatch')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Question, search and classify hours of video on an ordinary computer."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Windows writes a pipe in cp1252
    (compiling := logging.getLogger("longwatch.common.compiling")).setLevel(logging.INFO)
    compiling.addHandler(Notices())
    gc.set_threshold(20_000)  # imports make many objects, and hardly any garbage
    status = _run()
    if any(thread.name in ("longwatch-load", "longwatch-job") for thread in threading.enumerate()):
        # A model is still at work, and shutting Python down under it could crash or hang.
        sys.stdout.flush()
        os._exit(status)
    if "triton" not in sys.modules:  # it would report all its objects as leaked
        gc.freeze()  # or else Python spends half a second more on taking torch apart
    sys.exit(status)


def _run() -> int:
    try:
        app(prog_name="longwatch")
    except SystemExit as stop:
        return int(stop.code or 0)
    except LongwatchError as error:
        return fail(str(error))
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        return fail(
            "Out of memory. Ask for fewer frames, or use a smaller model or video. In training, "
            "--set accumulate=4 or --set gradient_checkpointing=true."
        )
    except OSError as error:
        return fail(f"{error}. Check the path, its permissions and the free space.")
    finally:
        progress.clear()
    return 0
