"""Populations as the literature uses them: one role, committed agents, and types by node."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from matplotlib.figure import Figure

from envs import coordination
from learners import emergence
from learners.emergence import Game, Partitions, Population
from learners.emergence.plots import draw_curves
from reasoner import Judge, NormError

SIDES = replace(coordination(), roles=["driver"], types={"rebel": {}, "free": {}})


def hawk_and_dove(value, cost):
    def payoff(meeting, first, second):
        if first != second:
            return (2, 0.0, value) if first else (2, value, 0.0)
        return (1, value / 2, value / 2) if first else (0, (value - cost) / 2, (value - cost) / 2)

    return Game(["bird"], ["hawk", "dove"], ["fight", "share", "retreat"], payoff)


@pytest.mark.long
@pytest.mark.parametrize("cost", [3.0, 4.0, 6.0])
@pytest.mark.parametrize("settings", [{}, {"learning": "q", "rate": 0.003, "steps": 20_000}])
def test_hawk_and_dove_stays_mixed_near_its_equilibrium(cost, settings):
    """Maynard Smith's share of hawks is the value over the cost."""
    outcomes = Population(hawk_and_dove(2.0, cost), nx.complete_graph(200), **settings).simulate(1)
    fight, _, retreat = outcomes.frequency()["frequency"]
    assert fight + retreat / 2 == pytest.approx(2 / cost, abs=0.08)
    assert outcomes.conventions().empty


@pytest.mark.parametrize(("share", "side"), [(0.02, "left"), (0.1, "left"), (0.4, "right")])
def test_a_committed_minority_turns_a_convention_only_if_it_is_large(share, side):
    settings = {"committed": {"rebel": "right"}, "start": "left"}
    outcomes = Population(SIDES, nx.complete_graph(200), share, **settings).simulate(3)
    final = outcomes.kittock("type").query("converged == 1").set_index("type")["action"]
    assert (final["rebel"], final["free"]) == ("right", side)
    assert not any(run["actions"][:, 0, 0, 0, 0, 0].any() for run in outcomes.runs)


def test_a_start_holds_though_every_payoff_is_negative():
    game = replace(SIDES, payoff=lambda meeting, a, b: (a, -1.0 - (a != b), -1.0 - (a != b)))
    outcomes = Population(game, nx.complete_graph(50), "free", 25, start="right").simulate(5)
    assert outcomes.conventions()["action"].tolist() == ["right"]


def test_types_by_node_and_by_partition():
    graph = nx.star_graph(["hub", *"abcdefgh"])
    graph.nodes["hub"]["type"] = "rebel"
    policies = Population(SIDES, graph, "free", committed={"rebel": "right"}).simulate(1).policies()
    assert policies["agent"].tolist() == list(graph)
    assert policies["type"].tolist() == ["rebel"] + ["free"] * 8
    assert set(policies["action"]) == {"right"}
    population = Population(
        SIDES, Partitions(0.5, 0.1, 3, 10), {1: "free", 2: 0.3, 3: {"rebel": 1}}
    )
    assert population.run(0)["sizes"].tolist() == [[0, 10], [3, 7], [10, 0]]


def test_rival_conventions_are_not_pooled():
    outcomes = Population(coordination(), nx.barabasi_albert_graph(200, 4, seed=0)).simulate(9)
    alone = [emergence.Outcomes(outcomes.game, [1], [run]).convergence() for run in outcomes.runs]
    times = outcomes.convergence()["time"].tolist()
    assert times == pytest.approx(np.mean([one["time"] for one in alone], axis=0))
    assert min(times) > 20
    assert outcomes.conventions().empty
    assert "The runs disagree: northbound chooses left in" in outcomes.to_norm()
    assert ["oblige" in outcomes.to_norm(run) for run in (None, 3)] == [False, True]


def test_the_convention_of_one_role_audits_both_agents_of_a_meeting():
    outcomes = Population(SIDES, nx.complete_graph(100), "free", start="left").simulate(2)
    log = outcomes.behaviour()
    violated = Judge.from_text(outcomes.to_norm()).audit(log)["total_cost"] > 0
    assert (len(log), violated.tolist()) == (200, (log["driver_action"] == "right").tolist())


@pytest.mark.parametrize("kind", ["curves", "conformity", "diversity", "leads", "network"])
def test_each_picture_names_its_setting_and_keeps_text_as_text(kind, tmp_path):
    game = replace(SIDES, actions=["$a^$", "b"], cases=["$a^$", "b", "c"], norms=())
    outcomes = Population(game, nx.grid_2d_graph(5, 5), 0.5, 25).simulate(2)
    getattr(emergence, f"draw_{kind}")(tmp_path / "plot.svg", outcomes)
    assert "25 agents, mix 0.5" in (tmp_path / "plot.svg").read_text("utf-8")


def typed(*types):
    nx.set_node_attributes(graph := nx.path_graph(3), dict(enumerate(types)), "type")
    return graph


@pytest.mark.parametrize(
    ("graph", "settings", "message"),
    [
        (typed(), {}, "give a `mix`, or give each node a `type`"),
        (typed("free"), {}, "node `1` has no `type`"),
        (typed("free", "rebl", "free"), {}, "did you mean `rebel`"),
        (Partitions(), {"mix": {1: "free"}}, "has nothing for `2`"),
        (Partitions(), {"committed": {"rebel": "rihgt"}}, "did you mean `right`"),
        (Partitions(), {"committed": {"rebels": "right"}}, "did you mean `rebel`"),
        (Partitions(), {"start": {"walker": "left"}}, "no action for `driver`"),
    ],
)
def test_bad_settings(graph, settings, message):
    with pytest.raises(NormError, match=message):
        Population(SIDES, graph, **settings)


def test_runs_that_settle_on_rival_conventions_are_each_drawn(tmp_path, monkeypatch):
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(figure))
    outcomes = Population(SIDES, nx.complete_graph(50), 0.5, steps=200).simulate(10)
    assert not outcomes.disputes().empty
    draw_curves(tmp_path / "curves.png", outcomes)
    ((panel,),) = (figure.axes for figure in figures)
    curves = [line.get_ydata() for line in panel.lines if len(line.get_ydata()) == outcomes.steps]
    ends = [curve[-40:].mean() for curve in curves]
    assert len(ends) == 20
    assert all(end < 0.1 or 0.8 < end <= 1 for end in ends)
