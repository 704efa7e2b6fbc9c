"""What a program can depend on, as one line of text for each fact.

A release's lines are stored in a file that is named after its commit, and that file is never
changed. To record a new release: `RECORD_RELEASE=COMMIT pytest tests/release`.
"""

import dataclasses
import importlib
import inspect
import typing

import anyio
import typer
from mcp import Client

PACKAGES = ["", ".sampling", ".llm", ".nn", ".library", ".training"]
PLAIN = (bool, int, float, str, tuple, type(None))


def python_names():
    from longwatch.llm.qwen import position_ids

    yield from _signature("longwatch.llm.qwen.position_ids", position_ids)
    for package in (importlib.import_module(f"longwatch{suffix}") for suffix in PACKAGES):
        for name in package.__all__:
            value, path = getattr(package, name), f"{package.__name__}.{name}"
            yield path
            if inspect.isclass(value):
                yield from _members(path, value)
            elif inspect.isfunction(value):
                yield from _signature(path, value)


def _members(path, kind):
    if issubclass(kind, Exception):
        yield from (f"{path} is a {base.__name__}" for base in kind.__mro__[1:-2])
        return
    if dataclasses.is_dataclass(kind):
        yield from (f"{path}.{field.name}" for field in dataclasses.fields(kind))
    # A subclass that a user wrote breaks if a method becomes abstract.
    yield f"{path} needs {sorted(getattr(kind, '__abstractmethods__', ()))}"
    for name, member in inspect.getmembers(kind):
        function = member.fget if isinstance(member, property) else member
        ours = inspect.isfunction(function) and function.__module__.startswith("longwatch")
        if ours and (not name.startswith("_") or name in ("__init__", "__enter__")):
            yield f"{path}.{name}"
            if function is member:
                yield from _signature(f"{path}.{name}", member)


def _signature(path, function):
    parameters = inspect.signature(function).parameters.values()
    named = [each for each in parameters if each.kind is not each.VAR_KEYWORD]
    yield f"{path} requires {[each.name for each in named if each.default is each.empty]}"
    for position, each in enumerate(named):
        yield f"{path}({each.name}=)"
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            yield f"{path}({each.name}=) is argument {position}"
        if isinstance(each.default, PLAIN):
            yield f"{path}({each.name}=) defaults to {each.default!r}"
    for each in parameters:
        if each.kind is each.VAR_KEYWORD and typing.get_origin(each.annotation) is typing.Unpack:
            (keywords,) = typing.get_args(each.annotation)
            yield from (f"{path}({name}=)" for name in keywords.__annotations__)


def flags():
    from longwatch.cli import app
    from longwatch.training import recipe

    root = typer.main.get_command(app)
    for name, command in {"": root, **root.commands}.items():
        yield f"longwatch {name} requires {sum(each.required for each in command.params)}"
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        for position, each in enumerate(arguments):
            yield f"longwatch {name} argument {position} takes {each.nargs}"
        for each in (each for each in command.params if each not in arguments):
            takes = "nothing" if each.is_flag else "values" if each.multiple else "a value"
            for flag in (*each.opts, *each.secondary_opts):
                yield f"longwatch {name} {flag} takes {takes}"
    yield from (f"recipe key {key}" for key in recipe._KEYS)
    yield from (f"recipe {name}" for name in recipe.BUILT_IN)


def routes(openapi):
    for path, methods in openapi["paths"].items():
        for method, route in methods.items():
            parameters = route.get("parameters", [])
            required = sorted(each["name"] for each in parameters if each["required"])
            yield f"{method.upper()} {path} requires {required}"
            yield from (f"{method.upper()} {path} takes {each['name']}" for each in parameters)


def tools(server):
    async def listed():
        async with Client(server) as client:
            return (await client.list_tools()).tools

    for tool in anyio.run(listed):
        yield f"tool {tool.name} requires {sorted(tool.input_schema.get('required', []))}"
        yield from (f"tool {tool.name} takes {name}" for name in tool.input_schema["properties"])


def keys(path, value):
    """The path of every key in a JSON value."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from keys(f"{path}.{key}", item)
    elif isinstance(value, list):
        for item in value:
            yield from keys(f"{path}[]", item)
