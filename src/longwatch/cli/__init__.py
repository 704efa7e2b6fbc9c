"""The `longwatch` command: thin shells over the public API, which they import only when run."""

import sys
from typing import Annotated

import typer

from longwatch.cli import sample
from longwatch.cli.output import fail
from longwatch.errors import LongwatchError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (sample.sample,):
    app.command()(command)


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
    try:
        app(prog_name="longwatch")
    except LongwatchError as error:
        sys.exit(fail(str(error)))
    except MemoryError:
        sys.exit(fail("Out of memory. Ask for fewer frames, or use a smaller model or video."))
    except OSError as error:
        sys.exit(fail(f"{error}. Check the path, its permissions and the free space."))
