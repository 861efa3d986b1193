"""The population loop beside the same model in Mesa; a whole setting; a large population.

python -m benchmarks.emergence
"""

from functools import partial
from itertools import product
from types import SimpleNamespace

import mesa
import networkx as nx
import numpy as np

from benchmarks.measure import report, run_norm, seconds
from envs import intersection
from learners.emergence import Law, Partitions, Population
from reasoner import Judge
from tests.learners.emergence.test_populations import SIDES, hawk_and_dove

GAME = intersection()


class Driver(mesa.Agent):
    def __init__(self, model, type):
        super().__init__(model)
        for name, (low, high) in GAME.ranges(type).items():
            setattr(self, name, self.random.uniform(low, high))
        self.q = [[[0.0, 0.0] for _ in GAME.states] for _ in GAME.roles]

    def act(self, role, state):
        values = self.q[role][state]
        if self.random.random() < 0.1 or values[0] == values[1]:
            return self.random.randrange(2)
        return int(values[1] > values[0])

    def step(self):
        rng = self.random
        other = rng.choice(self.model.grid.get_neighbors(self.pos))
        pair = (self, other) if rng.random() < 0.5 else (other, self)
        meeting = SimpleNamespace()
        state, _ = GAME.situation(*pair, meeting, (rng.random(), rng.random(), rng.random()))
        actions = pair[0].act(0, state), pair[1].act(1, state)
        case, *rewards = GAME.payoff(meeting, *actions)
        for role, driver in enumerate(pair):
            values = driver.q[role][state]
            values[actions[role]] += 0.3 * (rewards[role] - values[actions[role]])
        self.model.cases[-1][case] += 1


class Town(mesa.Model):
    def __init__(self):
        super().__init__(seed=0)
        graph = nx.random_partition_graph([1000, 1000], 0.01, 0.005, seed=0)
        self.grid, self.cases = mesa.space.NetworkGrid(graph), []
        for node in graph:
            self.grid.place_agent(Driver(self, list(GAME.types)[node % 2]), node)

    def step(self):
        self.cases.append([0] * len(GAME.cases))
        self.agents.do("step")


def against_mesa():
    """Ours includes drawing the graph; Mesa's does not. Neither includes compiling."""
    town, population = Town(), Population(GAME, Partitions(), mix=0.5)
    theirs = 2000 * 100 / seconds(lambda: [town.step() for _ in range(100)])
    ours = 2000 * 1000 / seconds(lambda: population.run(0), 6)
    found = Population(GAME, Partitions(), 0.5, 300).simulate(5).frequency()
    means = found.groupby("case", sort=False)["frequency"].mean()
    assert np.allclose(means, np.mean(town.cases[240:], axis=0) / 2000, atol=0.01)
    line = (
        f"{ours / 1e6:.1f} million a second against {theirs / 1e6:.2f}: {ours / theirs:.0f} times"
    )
    report("Meetings, against Mesa", line, "150 times", ours >= 150 * theirs)


def under_a_law():
    """Runs with and without it take turns, and each has its best time."""
    rules = """input role, state, action: text
    norm give_way: oblige action == "yield" when role == "turning" and state == "close"
    """
    law, times = Law(Judge.from_text(rules), fine=50, detection=0.5), {}
    settings = {
        "": {},
        "a law": {"law": law},
        "a law and newcomers": {"law": law, "turnover": 0.01},
    }
    for _ in range(15):
        for name, setting in settings.items():
            run = partial(Population(GAME, Partitions(), 0.5, **setting).run, 0)
            times[name] = min(seconds(run, 1), times.get(name, np.inf))
    for name in list(settings)[1:]:
        ratio = times[name] / times[""]
        report(f"A run with {name}", f"{ratio:.2f} times as long", "1.1", ratio <= 1.1)


def one_setting():
    for jobs in (1, 2):
        run = run_norm("simulate", "intersection", f"--jobs={jobs}")
        line = f"{run.seconds:.1f} s"
        report(
            f"100 runs, 200 million meetings, --jobs {jobs}", line, "about 10 s", run.seconds < 12
        )


def large():
    for agents, steps in ((25_000, 1000), (100_000, 1000), (100_000, 2000)):
        chances = f"--p-in={20 / agents}", f"--p-out={10 / agents}"
        sizes = f"--size={agents // 2}", f"--steps={steps}", "--runs=1"
        run = run_norm("simulate", "intersection", *chances, *sizes)
        line = f"{run.seconds:.1f} s, {run.megabytes:.0f} MB"
        report(
            f"{agents:,} agents of degree 15, {steps:,} steps", line, "1 GB", run.megabytes < 1024
        )
    run = run_norm("simulate", "intersection", "--size=50000", "--runs=1")
    line = f"{run.seconds:.1f} s, {run.megabytes:.0f} MB"
    report("100,000 agents of degree 750, 1,000 steps", line, "1 GB", run.megabytes < 1024)


def known_results():
    everyone = nx.complete_graph(200)
    for cost, learning in product((3.0, 4.0, 6.0), ("fictitious", "q")):
        outcomes = Population(hawk_and_dove(2.0, cost), everyone, learning=learning).simulate(10)
        fight, _, retreat = outcomes.frequency()["frequency"]
        report(f"Hawks, {learning}; in equilibrium {2 / cost:.2f}", f"{fight + retreat / 2:.2f}")
    for learning, share in product(("fictitious", "q"), np.arange(0.05, 0.4, 0.05).round(2)):
        settings = {"committed": {"rebel": "right"}, "start": "left", "learning": learning}
        found = Population(SIDES, everyone, share, **settings).simulate(10).kittock("type")
        turned = found.query("type == 'free' and action == 'right'")["converged"].item()
        report(f"Runs that {share:.0%} of committed agents turn, {learning}", f"{turned:.0%}")


if __name__ == "__main__":
    against_mesa()
    under_a_law()
    one_setting()
    large()
    known_results()
