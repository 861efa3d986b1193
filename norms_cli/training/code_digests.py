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
    """A digest of the file of the facts function, of a user's environment's, and of the
    project's other modules that are loaded.
    """
    norms, spec = judge_layer(env), getattr(env.unwrapped, "spec", None)
    parts = {
        "facts file": norms.facts,
        "start file": norms.start,
        "environment file": env.unwrapped,
    }
    if spec and (
        spec.namespace == "normkit" or type(env.unwrapped).__module__.startswith("gymnasium.")
    ):
        del parts["environment file"]
    modules = {name: getattr(one, "func", one).__module__ for name, one in parts.items() if one}
    paths = {name: getattr(sys.modules.get(one), "__file__", None) for name, one in modules.items()}
    found = {name: _file_digest(path) for name, path in paths.items() if path}
    if imported := _project_files(project) - set(paths.values()) if found else None:
        found["imported code"] = digest(*sorted(map(_file_digest, imported)))
    return found


def _file_digest(path: str) -> str:
    return digest(Path(path).read_bytes().hex())


def _project_files(project: str) -> set[str]:
    """The files of the loaded modules in this folder, normkit's and installed ones apart."""
    ours = [Path(__file__).parents[2] / name for name in _PACKAGES]
    folder, others = Path(project).resolve(), [Path(sys.prefix), Path(sys.base_prefix), *ours]
    files = (
        vars(one).get("__file__") for one in list(sys.modules.values()) if hasattr(one, "__dict__")
    )
    return {
        file
        for file in files
        if isinstance(file, str)
        and (path := Path(file)).is_relative_to(folder)
        and not any(map(path.is_relative_to, others))
        and path.is_file()
    }
