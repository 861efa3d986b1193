"""Short ways to declare a command's options."""

from collections.abc import Callable
from functools import reduce, wraps
from typing import Any

import click

Decorator = Callable[[Any], Any]


def option(usage: str, help: str = "", type: Any = None, to: str = "", **more: Any) -> Decorator:
    """A click option, from its `usage`: `--flag`, `-o --output OUT`, or `--keep COLUMN...` to
    repeat.

    `type` is click's, or a list of choices. `to` names the parameter, if not after the option.
    """
    words = usage.removesuffix("...").split()
    names = [word for word in words if word.startswith("-")]
    more |= {"metavar": " ".join(words[len(names) :]) or None, "multiple": usage.endswith("...")}
    more |= {"type": click.Choice(type) if isinstance(type, list | tuple) else type}
    more |= {
        "is_flag": names == words and type is None,
        "show_default": more.get("default", "default") != "default",
    }
    return click.option(*names, *filter(None, [to]), help=help, **more)


def bundle(name: str, kind: Any, *decorators: Decorator) -> Decorator:
    """Several options, which reach the command as one parameter `name`: a named tuple of
    this `kind`.
    """

    def decorate(command: Any) -> Any:
        @wraps(command)
        def gathered(**given: Any) -> Any:
            given[name] = kind(*map(given.pop, kind._fields))
            return command(**given)

        return reduce(lambda inner, outer: outer(inner), reversed(decorators), gathered)

    return decorate


json = option("--json", "Print one JSON document.", to="as_json")
