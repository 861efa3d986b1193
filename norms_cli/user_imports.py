"""Importing a user's code beside normkit's own packages.

Many RL projects have a package called `envs` or `learners`, as normkit does. Whichever came first
on the path would hide the other, so these functions choose between them explicitly.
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
    """Within the block, import modules as a script in `folder` would.

    The folder's own `envs` and `learners`, if it has them, take the place of normkit's. Afterwards
    normkit's `learners` is put back, and the folder stays on the path.
    """
    ours = _modules_of("learners")
    sys.path.insert(0, str(folder))
    try:
        if folder.resolve() != _OURS.resolve():
            for name in _CONTESTED:
                _load(name, folder, lazily=True)
        yield
    finally:
        sys.modules.update(ours)


def find_function(name: str, folder: Path, parameters: Sequence[str]) -> Callable[..., Any]:
    """Import the function that `module:function` or `file.py:function` names.

    Args:
        name: The user's text.
        folder: Where a file's path starts from.
        parameters: The names of the arguments that it will be called with, by position.

    Raises:
        NormError: If there is no such function, or it cannot take that many arguments.
    """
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
    """Import a module by its name, or run a `.py` file in `folder` as a module."""
    spec = spec_from_file_location(f"_facts_{Path(where).stem}", folder / where)
    if not (where.endswith(".py") and spec and spec.loader):
        return import_module(where)
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _modules_of(package: str) -> dict[str, ModuleType]:
    """Return the loaded modules of a top-level package, by name."""
    return {
        name: module for name, module in sys.modules.items() if name.partition(".")[0] == package
    }


def _load(name: str, folder: Path, lazily: bool = False) -> None:
    """Make `import name` give the package in `folder`, if the folder has one.

    The modules that are loaded under that name are forgotten. A folder with no `__init__.py` is
    registered by hand, since on the path it would always lose to a regular package. A regular
    package is imported at once, or if `lazily` is left for a later import to find on the path.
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
