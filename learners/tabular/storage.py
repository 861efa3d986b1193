"""Converting a tabular agent's policy to and from the contents of its file.

Compiled code checks no index, so loading checks everything that is used as one. A check that fails
raises `ValueError`, which the caller reports as a damaged file.

`q_tables` describes the arrays. A *row* is an observation with the agent's memory, a *pair* is a
row with an action, and a *channel* is one objective. A *link* counts one transition, and link 0
holds the number of links in use. A `Mixture` has *routes* (deterministic policies, with two actions
for each row), the `shares` with which they are drawn, and a `fallback` order of actions.
"""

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
    """Return the settings and the arrays to save for this policy, with no spare rows or links."""
    settings = {
        "kind": "tabular",
        "spaces": policy.spaces,
        "objectives": asdict(policy.objectives),
        "memory": policy.memory_signature,
        "first_return": policy.first_return,
    }
    tables = resized(policy.tables, max(1, len(policy.numbers)), policy.objectives)
    arrays = with_spare_links(tables, 0)._asdict()
    if policy.mixture:
        arrays |= policy.mixture._asdict()
    arrays["observations"] = np.array(list(policy.numbers), np.int64)
    return Contents(settings, arrays)


def restored(settings: Settings, stored: Arrays, env: Env) -> TabularPolicy:
    """Rebuild a policy for `env` from the settings and the arrays that `contents` gave."""
    objectives = _objectives(settings["objectives"])
    if settings["format"] == 1:
        stored = _from_format_1(stored)
    channels = stored["channels"].astype(CHANNEL)
    policy = TabularPolicy(env, objectives, channels, sees_history=bool(settings.get("memory")))
    if settings.get("first_return") is not None:
        policy.first_return = float(settings["first_return"])
    keys = stored["observations"].tolist()
    policy.numbers = {tuple(key): number for number, key in enumerate(keys)}

    tables = resized(policy.tables, max(1, len(policy.numbers)), objectives)
    tables = tables._replace(links=np.zeros(len(stored["links"]), LINK))
    for name, table in zip(Tables._fields, tables, strict=True):
        array = stored[name]
        if array.shape != table.shape:
            raise ValueError(name)
        table[:] = array
    _check_tables(tables, objectives)
    policy.tables = tables
    if "routes" in stored:
        policy.mixture = _mixture(stored, len(policy.actions))
    return policy


def _objectives(saved: Settings) -> Objectives:
    """Rebuild `Objectives` from their JSON form. Formats before 3 have no `doubts`."""
    doubts = tuple(map(tuple, saved.get("doubts", ())))
    return Objectives(
        ranks=tuple(map(tuple, saved["ranks"])),
        budget=int(saved["budget"]),
        avoidance=saved["avoidance"],
        tracked=tuple(saved["tracked"]),
        goals=tuple(saved["goals"]),
        risk=checked_risk(saved.get("risk")),
        doubts=doubts,
        weights={name: float(saved["weights"][name]) for rank in doubts for name in rank},
    )


def _check_tables(tables: Tables, objectives: Objectives) -> None:
    """Raise `ValueError` if an index in loaded tables is out of range, or a row has no action."""
    rows, actions = tables.pairs.shape
    successors = tables.pairs["successor"]
    if tables.greedy.min() < 0 or tables.greedy.max() >= actions:
        raise ValueError("greedy actions")
    if successors.min() < -1 or successors.max() >= rows or not _has_sound_links(tables):
        raise ValueError("successors")
    layout = ["kind", "first", "end"]
    expected = channels_for(objectives, ADAPTIVE, tolerance=0, discount=0)
    if not np.array_equal(tables.channels[layout], expected[layout]):
        raise ValueError("channels")
    if not tables.pairs["open"].any(axis=1).all() or objectives.budget < 0:
        raise ValueError("masks or budget")


def _mixture(stored: Arrays, actions: int) -> Mixture:
    """Rebuild and check the `Mixture` of an agent that has this number of `actions`."""
    routes, shares, fallback, limit, return_, steps = (stored[name] for name in Mixture._fields)
    if routes.ndim != 3 or routes.shape[::2] != (*shares.shape, 2) or not routes.max() < actions:
        raise ValueError("routes")
    if not (shares.min() > 0 and np.isclose(shares.sum(), 1)):
        raise ValueError("shares")
    if sorted(fallback) != list(range(actions)):
        raise ValueError("fallback")
    return Mixture(
        routes=routes.astype(np.int64),
        shares=shares.astype(np.float64),
        fallback=fallback.astype(np.int64),
        limit=float(limit),
        return_=float(return_),
        steps=int(steps),
    )


def _has_sound_links(tables: Tables) -> bool:
    """Whether the counted transitions refer to rows and pairs that exist, and each list ends."""
    links = tables.links
    limits = [
        (tables.pairs["link"], len(links)),
        (links["pair"], tables.pairs.size),
        (links["successor"], len(tables.pairs)),
        (links["next"][1:], np.arange(1, len(links))),  # each leads to an earlier link
    ]
    are_inside = all(((numbers >= 0) & (numbers < end)).all() for numbers, end in limits)
    return are_inside and links["count"][:1].tolist() == [len(links) - 1]


def _from_format_1(stored: Arrays) -> Arrays:
    """Convert the arrays of format 1, whose agent goes on as a strict Q-learner.

    That format has no counts of transitions to plan on. Its own selection rule was more tolerant,
    so the actions that it let pass are given equal values, and still pass.
    """
    kinds = {"pairs": PAIR, "estimates": ESTIMATE, "channels": CHANNEL}
    arrays = dict(stored) | {name: require_fields(stored[name], kinds[name]) for name in kinds}
    passes = arrays["pairs"]["passes"]
    for k in np.flatnonzero(arrays["channels"]["rule"] == ADAPTIVE):
        values = arrays["estimates"]["value"][..., k]
        np.copyto(values, values.max(axis=1, keepdims=True), where=passes)
        arrays["channels"]["rule"][k] = STRICT
    return arrays | {"links": np.zeros(1, LINK)}
