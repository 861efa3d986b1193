"""Short ways to declare a command's options."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import NamedTuple

import click

CommandFunction = Callable[..., object]
Decorator = Callable[[CommandFunction], CommandFunction]
OptionType = click.IntRange | click.FloatRange | type | Sequence[str | int] | None


def option(
    usage: str, help: str = "", type: OptionType = None, to: str = "", **more: object
) -> Decorator:
    """Declare a click option from the way that it is written in the help.

    Args:
        usage: `--flag` for a flag, `-o --output OUT` for an option with a value, or
            `--keep COLUMN...` for one that may be repeated.
        help: Its line of help.
        type: A type that click knows, or a list of choices.
        to: The name of the command's parameter, if it is not named after the option.
        **more: Passed on to `click.option`.
    """
    words = usage.removesuffix("...").split()
    names = [word for word in words if word.startswith("-")]
    metavar = " ".join(words[len(names) :]) or None
    if to:
        names.append(to)
    return click.option(
        *names,
        cls=click.Option,
        help=help,
        metavar=metavar,
        multiple=usage.endswith("..."),
        type=click.Choice(type) if isinstance(type, list | tuple) else type,
        is_flag=metavar is None and type is None,
        show_default=more.get("default", "default") != "default",  # "[default: default]" is no help
        **more,
    )


def bundle(name: str, kind: type[NamedTuple], *decorators: Decorator) -> Decorator:
    """Declare several options that reach the command together, as one named tuple.

    Args:
        name: The command's parameter that gets the tuple.
        kind: The tuple's class. Each field takes the value of the option with its name.
        *decorators: The options, in the order of the help.
    """

    def decorate(command: CommandFunction) -> CommandFunction:
        @wraps(command)
        def gathered(**given: object) -> object:
            given[name] = kind._make(given.pop(field) for field in kind._fields)
            return command(**given)

        decorated: CommandFunction = gathered
        for decorator in reversed(decorators):
            decorated = decorator(decorated)
        return decorated

    return decorate


json = option("--json", "Print one JSON document.", to="as_json")
