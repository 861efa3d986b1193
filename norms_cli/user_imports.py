"""Importing a user's code. Many RL projects have an `envs` or a `learners`, which would
hide ours.
"""

import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from norms_dsl import NormError

_CONTESTED = ("envs", "learners")
_OURS = Path(__file__).parent.parent


def use_ours(name: str) -> None:
    """Make `import name` give normkit's package, whatever is first on the path."""
    if Path(getattr(sys.modules.get(name), "__file__", None) or "").parent != _OURS / name:
        _load(name, _OURS)


@contextmanager
def project_imports(folder: Path) -> Iterator[None]:
    """Imports as a script in `folder` would have them. Our `learners` comes back afterwards."""
    ours = _modules_of("learners")
    sys.path.insert(0, str(folder))
    try:
        for name in _CONTESTED if folder.resolve() != _OURS.resolve() else ():
            _load(name, folder, lazily=True)
        yield
    finally:
        sys.modules.update(ours)


def find_function(name: str, folder: Path, parameters: Sequence[str]) -> Callable[..., Any]:
    """The function that `module:function` or `file.py:function` names, with these parameters."""
    where, _, attribute = name.rpartition(":")
    if not where:
        help = "write `module:function` or `file.py:function`"
        raise NormError(f"`{name}` does not name a function", help)
    module = find_module(where, folder)
    function: Callable[..., Any] | None = getattr(module, attribute, None)
    if not callable(function):
        raise NormError(f"`{where}` has no function `{attribute}`")
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError:
        help = f"they are ({', '.join(parameters)})"
        raise NormError(f"`{attribute}` does not take {len(parameters)} arguments", help) from None
    return function


def find_module(where: str, folder: Path) -> ModuleType:
    """The module with this name, or that of this `.py` file in the folder."""
    spec = spec_from_file_location(f"_facts_{Path(where).stem}", folder / where)
    if not (where.endswith(".py") and spec and spec.loader):
        return import_module(where)
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _modules_of(package: str) -> dict[str, ModuleType]:
    return {name: one for name, one in sys.modules.items() if name.partition(".")[0] == package}


def _load(name: str, folder: Path, lazily: bool = False) -> None:
    """Put the package in `folder`, if it has one, in the place of any other of that name.

    Left to the path, a folder with no `__init__.py` would lose to ours wherever ours stood.
    """
    spec = PathFinder.find_spec(name, [str(folder)])
    if spec is None:
        return
    for loaded in _modules_of(name):
        del sys.modules[loaded]
    if spec.loader is None:
        sys.modules[name] = module = ModuleType(name)
        module.__path__ = [str(folder / name)]
    elif not lazily:
        sys.modules[name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
