"""What a function can reach, as digests that show whether calling it has changed anything."""

import gc
import random
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from types import CodeType, FunctionType, GeneratorType, MethodType, ModuleType
from typing import Any

import gymnasium as gym
import numpy as np

from reasoner.judge import Judge

_MOST_OBJECTS = 200_000  # in one variable
_PLAIN = (int, float, complex, str, bytes, bool, type(None))
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)


def digests(function: Any, with_generators: bool = True) -> dict[str, int]:
    """A digest of each variable that the function can reach, and of the global generators."""
    generators = [random.getstate(), np.random.get_state()]
    if torch := sys.modules.get("torch"):
        generators.append(torch.get_rng_state().numpy())
    found = {"the global random generator": digest(generators)} if with_generators else {}
    for name, value in _variables(function):
        found[f"`{name}`"] = digest(value, with_generators)
    return found


def digest(value: Any, with_generators: bool = True) -> int:
    """A digest of a value and all that it holds, environments and judges apart."""
    parts = (x for x in _reachable(value) if with_generators or not isinstance(x, _GENERATORS))
    return hash(tuple(map(_own_state, parts)))


def _reachable(value: Any) -> Iterator[Any]:
    queue, seen = [value], set[int]()
    for one in queue:
        yield one
        if not isinstance(one, _PLAIN) and id(one) not in seen and len(queue) < _MOST_OBJECTS:
            seen.add(id(one))
            queue += _contents(one)


def _contents(value: Any) -> Iterable[Any]:
    if isinstance(value, (gym.Env, Judge, ModuleType, np.ndarray, *_GENERATORS)):
        return ()
    if isinstance(value, type):
        return vars(value).values() if _is_users(value) else ()
    if isinstance(value, FunctionType):
        return [one for _, one in _variables(value)] if _is_users(value) else ()
    if isinstance(value, GeneratorType):
        return value.gi_frame.f_locals.values() if value.gi_frame else ()
    if isinstance(value, dict):
        return [*value, *value.values()]
    if hasattr(type(value), "cache_info"):
        return [value.__wrapped__, *_cached_objects(value)]
    if isinstance(getattr(value, "__dict__", None), dict) and not isinstance(
        value, MethodType | partial | Iterable
    ):
        return [type(value), *vars(value).values()]
    return gc.get_referents(value)


def _cached_objects(function: Any) -> list[Any]:
    """What an `lru_cache` holds that could be changed in place. A full one keeps nothing
    for long.
    """
    if function.cache_info().currsize == function.cache_info().maxsize:
        return []
    held = gc.get_referents(function)
    if function.cache_info().maxsize is None:
        held = [x for one in held if type(one) is dict for x in one.values()]
    return sorted(
        (x for x in held if not isinstance(x, (*_PLAIN, tuple)) and not _is_keyed_by_calls(x)),
        key=id,
    )


def _is_keyed_by_calls(value: Any) -> bool:
    return type(value) is dict and any("lru_list" in type(one).__name__ for one in value.values())


def _own_state(value: Any) -> Any:
    if isinstance(value, _PLAIN):
        return repr(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tobytes()
    if isinstance(value, np.random.Generator):
        return repr(value.bit_generator.state)
    if isinstance(value, np.random.RandomState):
        return digest(value.get_state())
    if isinstance(value, random.Random) and not isinstance(value, random.SystemRandom):
        return value.getstate()
    if isinstance(value, Iterator):  # how far it has got
        return getattr(value, "__length_hint__", partial(repr, value))()
    return type(value)


def _variables(function: Any) -> Iterator[tuple[str, Any]]:
    """The closure, defaults and globals of a function; or the attributes of a callable object."""
    if isinstance(function, partial):
        yield from (
            ("its arguments", (function.args, function.keywords)),
            *_variables(function.func),
        )
    elif isinstance(function, MethodType):
        yield from (("self", function.__self__), *_variables(function.__func__))
    elif not isinstance(function, FunctionType):
        yield "self", function
    else:
        yield "its defaults", (function.__defaults__, function.__kwdefaults__, vars(function))
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        names = _names(function.__code__)
        found = [(name, one) for name, cell in cells for one in gc.get_referents(cell)]
        found += [
            (name, function.__globals__[name]) for name in names if name in function.__globals__
        ]
        modules = set[int]()
        for name, value in found:
            yield name, value
            if isinstance(value, ModuleType) and id(value) not in modules:
                modules.add(id(value))
                found += [
                    (f"{name}.{one}", vars(value)[one]) for one in names if one in vars(value)
                ]


def _names(code: CodeType) -> list[str]:
    inner = (name for one in code.co_consts if isinstance(one, CodeType) for name in _names(one))
    return [*code.co_names, *inner]


def _is_users(value: Any) -> bool:
    """Whether this is a function or class of the user's. Libraries' own caches are no memory."""
    if not isinstance(value, FunctionType | type):
        return False
    package = (value.__module__ or "").partition(".")[0]
    path = getattr(sys.modules.get(package), "__file__", None) or ""
    is_library = package in sys.stdlib_module_names or "site-packages" in path
    return not is_library and package not in ("reasoner", "norms_dsl")
