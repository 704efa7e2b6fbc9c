"""Short ways to declare a command's arguments and options."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]
Command = Callable[..., None]


def argument(metavar: str, text: str) -> Any:
    """Typer does not check a path, so that our own message explains what is wrong with it."""
    return typer.Argument(metavar=metavar, help=text, readable=False)


def value(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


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
        def run(**given: object) -> None:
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
