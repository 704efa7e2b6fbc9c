"""The `longwatch` command: thin shells over the public API, which they import only when run."""

import os
import sys
import threading
from typing import Annotated

import typer

from longwatch.cli import ask, classify, evaluation, library, sample, search, serve, train, watch
from longwatch.cli.options import Command
from longwatch.cli.output import fail
from longwatch.errors import LongwatchError, is_out_of_memory

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: dict[str, Command] = {
    "ask": ask.ask,
    "sample": sample.sample,
    "report": sample.report,
    "serve": serve.serve,
    "watch": watch.watch,
    "mcp": serve.mcp,
    "index": library.index,
    "search": search.search,
    "order": search.order,
    "list": library.list_videos,
    "remove": library.remove,
    "train": train.train,
    "evaluate": train.evaluate,
    "evaluate-qa": evaluation.evaluate_qa,
    "ablate": evaluation.ablate,
    "classify": classify.classify,
    "embed": classify.embed,
}
for name, command in _COMMANDS.items():
    app.command(name)(command)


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
    status = _run()
    if any(thread.name in ("longwatch-load", "longwatch-job") for thread in threading.enumerate()):
        # A model is still at work, and shutting Python down under it could crash or hang.
        sys.stdout.flush()
        os._exit(status)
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
    return 0
