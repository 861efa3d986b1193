"""Whether a facts function, or a policy, depends on nothing but its arguments.

Trying it on real steps does not show that: it may go wrong once in 50,000 calls, or only late in an
episode. So the calls are made again in another order, while what it reads and changes is watched.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from reasoner.gym.mdp.reach import digest, digests
from reasoner.gym.wrapper import Env, layers

Call = tuple[tuple[Any, ...], Any]  # the arguments, and the result that they gave

_ALWAYS_CHANGING = {"state", "s", "np_random", "_np_random"}
_CLOCKS = (
    "time",
    "monotonic",
    "perf_counter",
    "process_time",
    "localtime",
    "now",
    "utcnow",
    "today",
)
_OUTSIDE = dict.fromkeys(_CLOCKS, "the clock") | {"urandom": "fresh randomness"}


class Watch:
    """Watches `function` and `env`. Call `look` now and then as the environment runs."""

    def __init__(self, function: Any, env: Env) -> None:
        self._function, self._layers = function, list(layers(env))
        self._attributes: dict[tuple[int, str], int] | None = None
        self._changing = set(_ALWAYS_CHANGING)
        self._reach = digests(function, with_generators=False)  # others may draw from those

    def look(self) -> None:
        """Note which of the environment's attributes have changed since the last look."""
        before, self._attributes = self._attributes, self._environment()
        if before is not None:
            self._changing.update(key[1] for key, _ in self._attributes.items() - before.items())

    def impurity(self, call: Callable[..., Any], calls: Sequence[Call]) -> str | None:
        """What the function does beside reading its arguments, if anything.

        `call(*arguments)` calls it, and gives a result that can be compared with those of `calls`.
        """
        self.look()
        before, environment = digests(self._function), self._attributes
        order = np.random.default_rng(0).permutation(len(calls))
        for some in np.split(order, [1, 8]):  # a counter could be back at its start by the end
            with self._noting_reads() as read, _noting_outside_calls() as sources:
                differs = any(call(*calls[n][0]) != calls[n][1] for n in some)
            if sources:
                return f"uses {min(sources)}"
            if read:
                return f"reads the environment's `{min(read)}`, which changes"
            if name := _first_change(before, digests(self._function)):
                return f"changes {name}"
            if differs:
                return "gives two results for the same arguments"
        if changed := _first_change(environment or {}, self._environment()):
            return f"changes the environment's `{changed[1]}`"
        if name := _first_change(self._reach, digests(self._function, with_generators=False)):
            return f"reads {name}, which changes as the environment runs"
        return None

    def _environment(self) -> dict[tuple[int, str], int]:
        return {
            (place, name): digest(value)
            for place, layer in enumerate(self._layers)
            for name, value in vars(layer).items()
            if name != "P"  # Gymnasium's table of transitions, which is large
        }

    @contextmanager
    def _noting_reads(self) -> Iterator[set[str]]:
        """The changing attributes of the environment that are read in the block."""
        read, kinds = set[str](), list(map(type, self._layers))

        def get(layer: Any, name: str) -> Any:
            if name in self._changing:
                read.add(name)
            return object.__getattribute__(layer, name)

        try:
            for layer, kind in zip(self._layers, kinds, strict=True):
                layer.__class__ = type(kind.__name__, (kind,), {"__getattribute__": get})
            yield read
        finally:
            for layer, kind in zip(self._layers, kinds, strict=True):
                # Being looked at left it a dict of a form that CPython is slow to read from.
                layer.__class__, layer.__dict__ = kind, dict(vars(layer).items())


@contextmanager
def _noting_outside_calls() -> Iterator[set[str]]:
    """Whether the block asks for the time, or for randomness from the operating system."""
    sources, earlier = set[str](), sys.getprofile()

    def note(frame: Any, event: str, called: Any) -> None:
        if event == "c_call" and (source := _OUTSIDE.get(called.__name__.removesuffix("_ns"))):
            sources.add(source)

    sys.setprofile(note)
    try:
        yield sources
    finally:
        sys.setprofile(earlier)


def _first_change(before: dict[Any, int], after: dict[Any, int]) -> Any:
    return next((name for name in before if before[name] != after.get(name)), None)
