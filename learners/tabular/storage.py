"""A tabular agent in its file, and what older formats need."""

from dataclasses import asdict

import numpy as np
from numpy.lib.recfunctions import require_fields

from learners.agent_files import Arrays, Contents, Settings
from learners.objectives import Objectives
from learners.risk import checked_risk
from learners.tabular.policy import TabularPolicy
from learners.tabular.q_tables import (
    CHANNEL,
    ESTIMATE,
    LINK,
    PAIR,
    Tables,
    channels_for,
    resized,
    with_spare_links,
)
from learners.tabular.risk.mixture import Mixture
from learners.tabular.selection import ADAPTIVE, STRICT
from reasoner.gym.wrapper import Env


def contents(policy: TabularPolicy) -> Contents:
    """What an agent's file holds."""
    settings = {"kind": "tabular", "spaces": policy.spaces, "objectives": asdict(policy.objectives)}
    tables = resized(policy.tables, max(1, len(policy.numbers)), policy.objectives)
    arrays = with_spare_links(tables, 0)._asdict() | (
        policy.mixture._asdict() if policy.mixture else {}
    )
    arrays["observations"] = np.array(list(policy.numbers), np.int64)
    more = {"memory": policy.memory_signature, "first_return": policy.first_return}
    return Contents(settings | more, arrays)


def restored(settings: Settings, stored: Arrays, env: Env) -> TabularPolicy:
    """The policy with these `contents`, for this environment."""
    aims = settings["objectives"]
    objectives = Objectives(
        tuple(map(tuple, aims["ranks"])),
        int(aims["budget"]),
        aims["avoidance"],
        tuple(aims["tracked"]),
        tuple(aims["goals"]),
        checked_risk(aims.get("risk")),
        tuple(map(tuple, aims.get("doubts", ()))),  # from format 3
        {name: float(aims["weights"][name]) for rank in aims.get("doubts", ()) for name in rank},
    )
    if settings["format"] == 1:
        stored = _from_format_1(stored)
    policy = TabularPolicy(
        env, objectives, stored["channels"].astype(CHANNEL), bool(settings.get("memory"))
    )
    if settings.get("first_return") is not None:
        policy.first_return = float(settings["first_return"])
    policy.numbers = {tuple(key): n for n, key in enumerate(stored["observations"].tolist())}

    # The compiled code checks no index, so everything that it indexes by is checked here.
    policy.tables = resized(policy.tables, max(1, len(policy.numbers)), objectives)
    policy.tables = policy.tables._replace(links=np.zeros(len(stored["links"]), LINK))
    for name, table in zip(Tables._fields, policy.tables, strict=True):
        if (array := stored[name]).shape != table.shape:
            raise ValueError(name)
        table[:] = array
    tables = policy.tables
    layout, expected = ["kind", "first", "end"], channels_for(objectives, 0, 0, 0)
    sound = 0 <= tables.greedy.min() <= tables.greedy.max() < len(policy.actions)
    sound = sound and tables.pairs["successor"].min() >= -1
    sound = sound and tables.pairs["successor"].max() < len(tables.pairs)
    if not (
        sound and _are_sound(tables) and np.array_equal(tables.channels[layout], expected[layout])
    ):
        raise ValueError("greedy or channels")
    if not tables.pairs["open"].any(axis=1).all() or objectives.budget < 0:
        raise ValueError("masks or budget")
    if "routes" in stored:
        policy.mixture = _mixture(stored, len(policy.actions))
    return policy


def _mixture(stored: Arrays, actions: int) -> Mixture:
    routes, shares, fallback, limit, return_, steps = (stored[name] for name in Mixture._fields)
    are_sound = routes.ndim == 3 and routes.shape[::2] == (*shares.shape, 2)
    are_sound = are_sound and routes.max() < actions and shares.min() > 0
    if not (are_sound and np.isclose(shares.sum(), 1) and sorted(fallback) == [*range(actions)]):
        raise ValueError("mixture")
    arrays = routes.astype(np.int64), shares.astype(np.float64), fallback.astype(np.int64)
    return Mixture(*arrays, float(limit), float(return_), int(steps))


def _are_sound(tables: Tables) -> bool:
    """Whether the links lead to rows and pairs that exist, and each list of them ends."""
    links = tables.links
    limits = [
        (tables.pairs["link"], len(links)),
        (links["pair"], tables.pairs.size),
        (links["successor"], len(tables.pairs)),
        (links["next"][1:], np.arange(1, len(links))),
    ]
    are_inside = all(((numbers >= 0) & (numbers < end)).all() for numbers, end in limits)
    return are_inside and links["count"][:1].tolist() == [len(links) - 1]


def _from_format_1(stored: Arrays) -> Arrays:
    """Format 1 has no counts of transitions, so its agent goes on as a strict Q-learner.

    Its own rule was more tolerant. The actions that it let pass are given equal values, so that
    they still do.
    """
    kinds = {"pairs": PAIR, "estimates": ESTIMATE, "channels": CHANNEL}
    arrays = dict(stored) | {name: require_fields(stored[name], kinds[name]) for name in kinds}
    passes = arrays["pairs"]["passes"]
    for k in np.flatnonzero(arrays["channels"]["rule"] == ADAPTIVE):
        values = arrays["estimates"]["value"][..., k]
        np.copyto(values, values.max(axis=1, keepdims=True), where=passes)
        arrays["channels"]["rule"][k] = STRICT
    return arrays | {"links": np.zeros(1, LINK)}
