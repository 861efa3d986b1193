"""Digests of a user's code, so that a resumed sweep notices a change to it."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from norms_cli.options.sweep import digest
from norms_cli.training.setup import judge_layer

if TYPE_CHECKING:
    from reasoner.gym.wrapper import Env

_PACKAGES = ("norms_dsl", "reasoner", "learners", "envs", "norms_cli")


def code_digests(env: "Env", project: str) -> dict[str, str]:
    """Return hashes of the user's code that an environment runs, each under a description.

    There is one for the file of the facts function, of the start function, and of the environment
    unless that is normkit's or Gymnasium's. If there is any of those, one more covers the other
    loaded modules in the `project` folder.
    """
    norms = judge_layer(env)
    parts: dict[str, object] = {"facts file": norms.facts, "start file": norms.start}
    if not _is_built_in(env):
        parts["environment file"] = env.unwrapped
    paths = {name: path for name, part in parts.items() if part and (path := _file_of(part))}
    digests = {name: _file_digest(path) for name, path in paths.items()}
    if digests and (imported := _project_files(project) - set(paths.values())):
        digests["imported code"] = digest(*sorted(map(_file_digest, imported)))
    return digests


def _is_built_in(env: "Env") -> bool:
    """Whether this is a registered environment of normkit's or of Gymnasium's."""
    spec = getattr(env.unwrapped, "spec", None)
    if not spec:
        return False
    return spec.namespace == "normkit" or type(env.unwrapped).__module__.startswith("gymnasium.")


def _file_of(code: object) -> str | None:
    """Return the file that defines a function, a `partial`'s function, or an object's class."""
    module = getattr(code, "func", code).__module__
    return getattr(sys.modules.get(module), "__file__", None)


def _file_digest(path: str) -> str:
    return digest(Path(path).read_bytes().hex())


def _project_files(project: str) -> set[str]:
    """Return the files of the loaded modules in this folder, but not ours or installed ones."""
    ours = [Path(__file__).parents[2] / name for name in _PACKAGES]
    folder = Path(project).resolve()
    others = [Path(sys.prefix), Path(sys.base_prefix), *ours]
    files = (
        vars(module).get("__file__")
        for module in list(sys.modules.values())
        if hasattr(module, "__dict__")
    )
    return {
        file
        for file in files
        if isinstance(file, str)
        and (path := Path(file)).is_relative_to(folder)
        and not any(map(path.is_relative_to, others))
        and path.is_file()
    }
