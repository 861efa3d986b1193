"""An agent on disk: one `.npz` file of plain arrays, with its settings as JSON. No pickle."""

import json
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from learners.objectives import Objectives
from learners.tabular.policy import TabularPolicy
from learners.tabular.q_tables import CHANNEL, Tables, channels_for, resized
from norms_dsl.diagnostics import NormError, reason
from reasoner.gym.wrapper import Env
from reasoner.io.files import StrPath, make_folder, whole_file

FORMAT = 1
FILE = "agent.npz"


def save(policy: TabularPolicy, folder: StrPath) -> None:
    settings = {"format": FORMAT, "spaces": policy.spaces, "objectives": asdict(policy.objectives)}
    tables = resized(policy.tables, max(1, len(policy.numbers)), policy.objectives)
    observations = np.array(list(policy.numbers), np.int64)
    with whole_file(make_folder(folder) / FILE) as draft:
        np.savez_compressed(
            draft, settings=json.dumps(settings), observations=observations, **tables._asdict()
        )


def load(folder: StrPath, env: Env) -> TabularPolicy:
    path = Path(folder, FILE)
    try:
        with open(path, "rb") as file, np.load(file, allow_pickle=False) as stored:
            return _policy(stored, env, path)
    except NormError:
        raise
    except OSError as error:
        raise NormError(f"cannot read `{path}`: {reason(error)}") from None
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise NormError(f"`{path}` is damaged, or is not a saved agent") from error


def _policy(stored: Any, env: Env, path: Path) -> TabularPolicy:
    settings = json.loads(stored["settings"].item())
    if settings["format"] != FORMAT:
        message = f"`{path}` has format {settings['format']}, but this normkit reads {FORMAT}"
        raise NormError(message, "upgrade normkit")
    aims = settings["objectives"]
    objectives = Objectives(
        tuple(map(tuple, aims["ranks"])),
        int(aims["budget"]),
        aims["avoidance"],
        tuple(aims["tracked"]),
        tuple(aims["goals"]),
    )
    policy = TabularPolicy(env, objectives, stored["channels"].astype(CHANNEL))
    if policy.spaces != settings["spaces"]:
        help = "its observations or actions have other sizes than in training"
        raise NormError(f"the agent in `{path}` does not fit this environment", help)
    policy.numbers = {tuple(key): n for n, key in enumerate(stored["observations"].tolist())}

    # The compiled code checks no index, so everything that it indexes by is checked here.
    policy.tables = resized(policy.tables, max(1, len(policy.numbers)), objectives)
    for name, table in zip(Tables._fields, policy.tables, strict=True):
        if (array := stored[name]).shape != table.shape:
            raise ValueError(name)
        table[:] = array
    tables = policy.tables
    layout, expected = ["kind", "first", "end"], channels_for(objectives, 0, 0, 0)
    sound = 0 <= tables.greedy.min() <= tables.greedy.max() < len(policy.actions)
    sound = sound and tables.pairs["successor"].min() >= -1
    sound = sound and tables.pairs["successor"].max() < len(tables.pairs)
    if not (sound and np.array_equal(tables.channels[layout], expected[layout])):
        raise ValueError("greedy or channels")
    if not tables.pairs["open"].any(axis=1).all() or objectives.budget < 0:
        raise ValueError("masks or budget")
    return policy
