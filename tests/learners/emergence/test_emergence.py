import random
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest

from envs import coordination, intersection
from learners.emergence import Game, Outcomes, Partitions, Population
from reasoner import Judge, NormError

SMALL = Partitions(0.1, 0.05, size=100)


def figure(table, column, **where):
    rows = table.loc[(table[list(where)] == list(where.values())).all(axis=1)]
    return rows[column].mean()


def test_a_partition_graph_has_each_edge_by_its_own_chance():
    draws, counts = 2000, np.zeros((12, 12))
    for seed in range(draws):
        starts, neighbours, partition = Partitions(0.6, 0.1, 3, 4).draw(np.random.default_rng(seed))
        np.add.at(counts, (np.repeat(range(12), np.diff(starts)), neighbours), 1)
    expected = np.where(partition[:, None] == partition, 0.6, 0.1) * (1 - np.eye(12))
    assert (counts == counts.T).all()
    assert counts / draws == pytest.approx(expected, abs=0.04)
    assert len(Partitions(1, 0, 2, 5).draw(np.random.default_rng(0)).neighbours) == 2 * 5 * 4


def plain_run(game, graph, steps, rng):
    """The model from its description, with dictionaries. Half of the agents are of each type."""
    kinds = [game.ranges(name) for name in game.types]
    traits = [{k: rng.uniform(*one) for k, one in kinds[n % 2].items()} for n in graph]
    q, cases = Counter(), Counter()
    for step in range(steps):
        for agent in graph:
            pair = rng.sample([agent, rng.choice(list(graph[agent]))], 2)
            meeting, chance = SimpleNamespace(), [rng.random() for _ in range(4)]
            states = game.situation(*(SimpleNamespace(**traits[n]) for n in pair), meeting, chance)
            keys, actions = list(zip(pair, (0, 1), states, strict=True)), []
            for key in keys:
                best = max(q[key, 0], q[key, 1])
                explores = rng.random() < 0.1
                actions.append(rng.choice([a for a in (0, 1) if explores or q[key, a] == best]))
            case, *rewards = game.payoff(meeting, *actions)
            for key, action, reward in zip(keys, actions, rewards, strict=True):
                q[key, action] += 0.3 * (reward - q[key, action])
            cases[case] += step >= 0.8 * steps
    return [cases[case] / len(graph) / (steps / 5) for case in range(len(game.cases))]


def test_the_compiled_loop_agrees_with_a_plain_model():
    game, graph = intersection(), nx.random_regular_graph(6, 1000, seed=0)
    ours = Population(game, graph, mix=0.5, steps=60).simulate(10).frequency()["frequency"]
    assert ours.tolist() == pytest.approx(plain_run(game, graph, 60, random.Random(0)), abs=0.015)


def test_the_papers_effect_of_topology_comes_from_its_count():
    flat = []
    for p_in, papers in {0.005: 0.089, 0.01: 0.14, 0.015: 0.169, 0.02: 0.181, 0.025: 0.194}.items():
        outcomes = Population(intersection(), Partitions(p_in, 0.01)).simulate(4)
        inside = figure(outcomes.frequency("inside"), "frequency", case="GG-CN2")
        assert inside == pytest.approx(papers, abs=0.015)
        flat.append(figure(outcomes.frequency(), "frequency", case="GG-CN2"))
    assert max(flat) - min(flat) < 0.005


def test_the_convention_audits_the_behaviour_that_it_came_from():
    outcomes = Population(intersection(), SMALL).simulate(3)
    judge, log = Judge.from_text(outcomes.to_norm()), outcomes.behaviour()
    audit = judge.audit(log)
    close, went = log["turning_state"] == "close", log["turning_action"] == "go"
    expected = np.where(close, np.where(went, "violated", "complied"), "inactive")
    assert audit["status.turning_yield_when_close"].tolist() == expected.tolist()
    assert 0 < (audit["total_cost"] > 0).mean() < 0.25


def test_separate_islands_may_drive_on_different_sides():
    islands = nx.disjoint_union(nx.complete_graph(8), nx.complete_graph(8))
    islands.add_nodes_from(range(8), partition="north")
    islands.add_nodes_from(range(8, 16), partition="south")
    islands.add_edge("hermit", "hermit")
    islands.add_node("hermit", partition="north")
    outcomes = Population(coordination(), islands, steps=200).simulate(30)
    leads = outcomes.leads().groupby("partition", sort=False)["proportion"].sum()
    assert leads[["north", "south"]].tolist() == pytest.approx([1, 1])
    assert 0.2 < leads["all"] < 0.8
    assert "oblige" not in outcomes.to_norm()
    assert outcomes.kittock().query("partition == 'north'")["converged"].sum() == pytest.approx(2)


def test_ties_among_many_actions_are_broken_evenly():
    def payoff(meeting, first, second):
        return first, -1.0 * (first == 1), 0.0

    game = Game(("a", "b"), list("wxyz"), list("WXYZ"), payoff)
    found = Population(game, SMALL, steps=200, exploration=0).simulate(2).frequency()
    assert found["frequency"].tolist() == pytest.approx([1 / 3, 0, 1 / 3, 1 / 3] * 2, abs=0.02)


def test_the_mix_holds_in_every_partition():
    assert Population(intersection(), SMALL, 0.2, 25).run(0)["sizes"].tolist() == [[20, 80]] * 2
    unmixed = Population(intersection(), SMALL, steps=25).simulate(20).runs
    assert {tuple(run["sizes"][:, 0]) for run in unmixed} == {
        (0, 0),
        (0, 100),
        (100, 0),
        (100, 100),
    }


def test_the_metrics_worked_by_hand():
    """Ten agents go left; thirty go right, from step 7 or 11 on. Their first role is split."""

    def run(start):
        cases, actions = np.zeros((25, 2, 2, 3), int), np.zeros((25, 2, 1, 2, 1, 2), int)
        cases[:, 0, :, 0], cases[start:, 1, :, 1] = (6, 4), (15, 15)
        cases[2:6, 1, :, 1] = 15  # four in a row are too few
        actions[:, 0, ..., 0], actions[:, 1, 0, :, 0] = 10, [(15, 15), (0, 30)]
        chosen = actions[0].copy()
        return {
            **dict.fromkeys(("sizes", "connected"), np.array([[10], [30]])),
            "cases": cases,
            "actions": actions,
            "chosen": chosen,
        }

    outcomes = Outcomes(coordination(), ["a", "b"], [run(7), run(11)])
    assert outcomes.frequency("inside")["frequency"].tolist() == [0.6, 0, 0, 0, 0.5, 0]
    times = outcomes.convergence().iloc[4]
    assert (times["time"], times["std"], times["converged"]) == (9, pytest.approx(8**0.5), 1)
    assert outcomes.leads()["proportion"].tolist() == [1, 0, 0, 1, 0, 0]
    kittock = outcomes.kittock().query("role == 'southbound' and action == 'right'")
    assert kittock[["share", "converged"]].to_numpy().tolist() == [[0, 0], [1, 1], [0.75, 0]]
    everyone = outcomes.conformity().query("partition == 'all'")
    assert everyone["conformity"].tolist() == pytest.approx([0.25, 1, 0.25 + 0.75 * 0.188722], 1e-5)
    assert everyone["diversity"].tolist() == pytest.approx([0.954434, 0.811278, 0.988699], 1e-5)
    assert outcomes.conformity("type", by_step=True)["diversity"][1] == pytest.approx(0.811278)


def test_a_saved_sweep_is_refused_for_another_game(tmp_path):
    def game(stake):
        return replace(coordination(), payoff=lambda meeting, a, b: (a, stake, stake))

    Population(game(1.0), SMALL, steps=25).simulate(1, folder=tmp_path)
    Population(game(1.0), SMALL, steps=25).simulate(2, folder=tmp_path)
    with pytest.raises(NormError, match="other settings: `payoff` has changed"):
        Population(game(2.0), SMALL, steps=25).simulate(2, folder=tmp_path)


MISDESCRIBED = replace(intersection(), conditions=dict.fromkeys(intersection().states, "gap > 70"))


def playing(payoff):
    return Population(replace(coordination(), payoff=payoff), SMALL).run(0)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: Partitions(p_in=1.5), "`p_in` is a probability"),
        (lambda: Partitions(p_out=np.nan), "`p_out` is a probability"),
        (lambda: Partitions(0, 0.5, count=1), "no edges"),
        (lambda: Partitions(1e-12, 0).draw(np.random.default_rng(0)), "came out with no edges"),
        (lambda: Partitions(size=10**6), "edges are more than the limit"),
        (lambda: Population(coordination(), nx.empty_graph(3)), "no edges"),
        (lambda: Population(coordination(), steps=24), "at least 25 steps"),
        (lambda: Population(coordination(), steps=10**8), "more than the limit"),
        (lambda: Population(intersection(), mix=1.2), "from 0 to 1"),
        (lambda: Population(intersection(), mix={"asertive": 1}), "did you mean `assertive`"),
        (lambda: replace(coordination(), actions=["go", "go"]), "2 or more different names"),
        (lambda: playing(lambda meeting, a, b: (7, 0, 0)), "not a place in `cases`"),
        (
            lambda: playing(lambda meeting, a, b: (0, meeting.speed, 0)),
            "`.speed`, which has no value",
        ),
        (lambda: playing(lambda meeting, a, b: (0, figure and 0, 0)), "cannot compile the game"),
        (
            lambda: playing(lambda meeting, a, b: (a == "left", 0, 0)),
            "compares an action with `left`",
        ),
        (lambda: playing(lambda meeting, a, b: (0, 0, 0) if a else None), "two rewards, not None"),
        (lambda: Population(replace(coordination(), facts=["load"])), "always set .*`load`"),
        (
            lambda: Population(MISDESCRIBED, SMALL, steps=25).simulate(1).to_norm(),
            "see the state `far`",
        ),
    ],
)
def test_impossible_settings(action, message):
    with pytest.raises(NormError, match=message):
        action()
