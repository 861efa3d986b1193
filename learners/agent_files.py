"""Saving and loading agents: one `.npz` file of plain arrays, with the settings as JSON.

Nothing is pickled, so loading a file runs no code.
"""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from norms_dsl.diagnostics import NormError, reason
from reasoner.gym.memory import require_memory
from reasoner.gym.wrapper import Env, judged
from reasoner.io.files import StrPath, make_folder, require_path, whole_file

FORMAT = 3
FILE = "agent.npz"

Settings = dict[str, Any]  # as JSON gives them
Arrays = Mapping[str, NDArray[Any]]

CLASSES = {"tabular": "NormativeAgent", "deep": "DeepNormativeAgent", "society": "Society"}


class Contents(NamedTuple):
    """The settings and the arrays that a file holds for one learner."""

    settings: Settings
    arrays: Arrays


def with_prefix(prefix: str, arrays: Arrays) -> Arrays:
    """Return the arrays of one part of a file, with this prefix on their names."""
    return {prefix + name: array for name, array in arrays.items()}


def under_prefix(prefix: str, arrays: Arrays) -> Arrays:
    """Return the arrays whose names have this prefix, with the prefix taken off."""
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}


def write_agent(folder: StrPath, settings: Mapping[str, object], arrays: Mapping[str, Any]) -> None:
    """Write an agent's file into `folder`.

    `settings` must have the agent's `kind`, and the `spaces` and `memory` (what its rules remember)
    that it was made for.
    """
    with whole_file(make_folder(folder) / FILE) as draft:
        np.savez_compressed(draft, settings=json.dumps({"format": FORMAT, **settings}), **arrays)


@contextmanager
def reading_agent(
    folder: StrPath, kind: str | None = None, env: Env | None = None
) -> Iterator[Contents]:
    """Open a saved agent, and give its settings and arrays to a `with` block.

    Errors such as a `KeyError` in the block are reported as a damaged file.

    Args:
        folder: Where the agent was saved.
        kind: If given, the file must hold this kind of agent: a key of `CLASSES`.
        env: If given, the agent must have been made for this environment's spaces and rules'
            memory.
    """
    require_path("folder", folder)
    path = Path(folder, FILE)
    with (
        blaming_damage_on(path),
        open(path, "rb") as file,
        np.load(file, allow_pickle=False) as stored,
    ):
        settings = {"kind": "tabular", **json.loads(stored["settings"].item())}
        if settings["format"] not in range(1, FORMAT + 1):
            found = f"`{path}` has format {settings['format']}"
            raise NormError(f"{found}, but this normkit reads up to {FORMAT}", "upgrade normkit")
        if kind not in (None, settings["kind"]):
            held = "society" if settings["kind"] == "society" else f"{settings['kind']} agent"
            help = f"load it with `{CLASSES[settings['kind']]}.load`"
            raise NormError(f"`{path}` holds a {held}", help)
        if env is not None:
            require_fit(settings, env, f"the agent in `{path}`")
        yield Contents(settings, stored)


def require_fit(settings: Settings, env: Env, who: str) -> None:
    """Raise unless `env` has the spaces and the memory that an agent was made for.

    `who` names the agent in the message.
    """
    if spaces_of(env) != settings["spaces"]:
        help = "its observations or actions have other sizes or starts than in training"
        raise NormError(f"{who} does not fit this environment", help)
    require_memory(env, settings.get("memory"))


@contextmanager
def blaming_damage_on(path: Path) -> Iterator[None]:
    """Turn errors of reading or parsing in the block into a `NormError` about this file."""
    try:
        yield
    except NormError:
        raise
    except OSError as error:
        raise NormError(f"cannot read `{path}`: {reason(error)}") from None
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise NormError(f"`{path}` is damaged, or is not a saved agent") from error


def digest_of_rules(env: Env) -> str:
    """Return a short hash of the text and the semantics of an environment's rules."""
    program = judged(env).judge.program
    texts = [program.semantics, *(source.text for source in program.sources)]
    return blake2b(ascii(texts).encode(), digest_size=8).hexdigest()


def spaces_of(env: Env) -> list[object]:
    """Describe the observation space and the action space in JSON's types."""
    return [_described(env.observation_space), _described(env.action_space)]


def _described(space: spaces.Space[object]) -> object:
    """Describe a space's sizes in JSON's types, in a way that no Gymnasium version affects."""
    if isinstance(space, spaces.Discrete):
        return [int(space.start), int(space.n)]
    if isinstance(space, spaces.MultiDiscrete):
        return [space.start.tolist(), space.nvec.tolist()]
    if isinstance(space, spaces.Tuple):
        return list(map(_described, space))
    if isinstance(space, spaces.Dict):
        return [[str(name), _described(part)] for name, part in space.items()]
    return {"shape": list(space.shape or ())}
