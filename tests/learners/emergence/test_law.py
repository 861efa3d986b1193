import random
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from envs import intersection
from learners.emergence import Game, Law, Partitions, Population, draw_curves, draw_violations
from norms_dsl import NormError
from reasoner import Judge

STAG, HARE = 0, 1
TOWN = nx.complete_graph(100)
NO_HARES = Judge.from_text("input action: stag | hare\nnorm together: forbid action == hare")


def hunt(meeting, first, second):
    return first + second, 3.0 if first else 4.0 - 4 * second, 3.0 if second else 4.0 - 4 * first


HUNT = Game(["hunter"], ["stag", "hare"], ["stag", "split", "hares"], hunt)


def conventions(outcomes):
    return list(outcomes.conventions()["action"])


@pytest.mark.parametrize("turnover", [0, 0.005])
def test_a_passing_law_leaves_a_lasting_convention_of_stag(turnover):
    hunters = {"steps": 1500, "rate": 0.1, "exploration": 0.02, "turnover": turnover}
    assert conventions(Population(HUNT, TOWN, **hunters).simulate(5)) == ["hare"]
    law = Law(NO_HARES, fine=8, detection=0.5, steps=range(300, 400))
    outcomes = Population(HUNT, TOWN, law=law, **hunters).simulate(5)
    assert outcomes.conventions()[["action", "converged"]].to_numpy().tolist() == [["stag", 1]]
    table = outcomes.violations()
    assert table.query("in_force")["step"].tolist() == [*range(300, 400)]
    assert table["share"][299] > 0.9 > 0.1 > table["share"][400:].max()


def tempted(meeting, first, second):
    return 0, 1.0 * first, 1.0 * second


@pytest.mark.parametrize("learning", ["q", "fictitious"])
@pytest.mark.parametrize("detection", [0.2, 0.5, 1])
@pytest.mark.parametrize("fine", [0.5, 1.4, 3, 10])
def test_agents_break_the_law_when_the_gain_is_over_the_expected_fine(fine, detection, learning):
    game, law = replace(HUNT, payoff=tempted), Law(NO_HARES, fine, detection)
    town = Population(
        game, TOWN, steps=2000, rate=0.005, exploration=0.5, law=law, learning=learning
    )
    assert conventions(town.simulate(1)) == ["hare" if fine * detection < 1 else "stag"]


def plain_share(costs, fine, detection, turnover, rng):
    """The same model in plain Python, with two roles. It gives the mean share of violations."""
    q, violations = np.zeros((100, 2, 2)), 0
    for _ in range(150):
        for agent in range(100):
            pair = rng.sample([agent, (agent + rng.randrange(1, 100)) % 100], 2)
            values = [q[who, role] for role, who in enumerate(pair)]
            acts = [
                rng.randrange(2) if rng.random() < 0.1 or x[0] == x[1] else x.argmax()
                for x in values
            ]
            for role, reward in enumerate(hunt(None, *acts)[1:]):
                cost = costs(role, acts[role], acts[1 - role])
                violations += cost > 0
                reward -= fine * cost * (rng.random() < detection)
                values[role][acts[role]] += 0.3 * (reward - values[role][acts[role]])
        q[[rng.random() < turnover for _ in range(100)]] = 0
    return violations / (150 * 200)


@pytest.mark.parametrize(("fine", "detection", "turnover"), [(0, 1, 0.2), (3, 0.5, 0.05)])
def test_the_loop_agrees_with_plain_python(fine, detection, turnover):
    rules = """input role, action, other_action: text
    norm loyal: forbid action == "hare" when role == "b" and other_action == "stag" weight 2
    norm bold: forbid action == "hare" when role == "a"
    """

    def costs(role, action, other):
        return action * (2 * (other == STAG) if role else 1)

    law, game = Law(Judge.from_text(rules), fine, detection), replace(HUNT, roles=["a", "b"])
    ours = Population(game, TOWN, steps=150, law=law, turnover=turnover).simulate(20).violations()
    rng = random.Random(0)
    plain = np.mean([plain_share(costs, fine, detection, turnover, rng) for _ in range(3)])
    assert ours["share"].mean() == pytest.approx(plain, abs=0.015)


def test_a_law_with_no_fine_changes_no_meeting():
    law = Law(Judge.from_text("input action: go | yield\nnorm n: forbid action == go"), fine=0)
    town = {"game": intersection(), "network": Partitions(size=100, p_in=0.1), "steps": 50}
    free, judged = Population(**town).run(3), Population(**town, law=law).run(3)
    np.testing.assert_equal(free["cases"], judged["cases"])
    goes = judged["actions"][..., 0].reshape(50, -1).sum(axis=1)
    np.testing.assert_allclose(judged["violations"], goes / 400)


def test_newcomers_draw_their_own_traits_and_committed_agents_stay():
    def situation(first, second, meeting, chance):
        meeting.size = first.size
        return 0, 0

    types = {"small": {"size": (0, 1)}, "large": {"size": (5, 6)}}
    game = replace(HUNT, situation=situation, facts=["size"], types=types)
    town = {"network": TOWN, "mix": 0.5, "steps": 25, "committed": {"large": "stag"}}
    sizes = [Population(game, **town, turnover=x).simulate(1).behaviour()["size"] for x in (0, 1)]
    stayed = sizes[1].isin(sizes[0])
    assert not stayed[sizes[1] < 1].any()
    assert stayed[sizes[1] > 5].any()
    assert not sizes[1].between(1, 5).any()


def test_a_saved_sweep_knows_its_law(tmp_path):
    def simulate(**law):
        return Population(HUNT, TOWN, steps=25, law=Law(NO_HARES, **law)).simulate(
            1, folder=tmp_path
        )

    assert simulate().violations().equals(simulate().violations())
    with pytest.raises(NormError, match="`law`"):
        simulate(fine=2)


def test_plots_show_when_the_law_held(tmp_path):
    outcomes = Population(HUNT, TOWN, steps=50, law=Law(NO_HARES, steps=(20, None))).simulate(2)
    for draw in (draw_curves, draw_violations):
        draw(tmp_path / "plot.svg", outcomes)
        assert "law in force" in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize(
    ("rules", "settings", "message"),
    [
        ("input speed: number\nnorm n: forbid speed > 1", {}, "its input `speed`"),
        ("input action: stag | fox\nnorm n: forbid action == fox", {}, "does not fit the game"),
        ("input action: stag | hare | hair\nnorm n: forbid action == hair", {}, "never `hair`"),
        ('input action: text\nnorm n: forbid action == "hair"', {}, "`hair`"),
        ('input action: text\nnorm n: forbid once(action == "hare")', {}, "has a history"),
        ("argument a when true", {}, "no ban and no duty"),
        (
            "norm n: forbid true\nargument a when true\nargument b when true\n"
            "a attacks b, n\nb attacks a",
            {},
            "leaves `n` in doubt",
        ),
        ("norm n: forbid true", {"steps": 5}, "does not say when"),
        ("norm n: forbid true", {"steps": range(0, 9, 2)}, "does not say when"),
        ("norm n: forbid true", {"steps": (5000, None)}, "not in force in any"),
        ("norm n: forbid true", {"detection": 50}, "is a chance"),
    ],
)
def test_a_law_that_cannot_work_gets_a_message(rules, settings, message):
    with pytest.raises(NormError, match=message):
        Population(HUNT, TOWN, law=Law(Judge.from_text(rules), **settings))
