"""The best set of a large table; one agentic decision beside pymdp's; the thermostat's counts.

python -m benchmarks.rulebooks
"""

import json
import tracemalloc

import numpy as np
from pymdp.legacy import utils
from pymdp.legacy.agent import Agent

from benchmarks.measure import report, run_norm, seconds
from envs import ThermostatEnv
from learners import AgenticRulebook
from learners.agentic.active_inference import CUE, FIRST_ARM
from reasoner.rulebook import Rulebook

RULES = [f"r{n}" for n in range(10)]


def ranking():
    rng = np.random.default_rng(0)
    uniform = rng.random((100_000, 10))
    # 400 unbeaten rows, each of which alone beats its own share of the rest.
    corners = rng.dirichlet(np.ones(10), 400)
    hard = np.vstack([corners, corners[rng.integers(400, size=99_600)] + uniform[400:] / 1000])
    two_ranks = [(high, low) for high in RULES[:4] for low in RULES[4:]]
    for title, scores, above in (("4 rules over 6", uniform, two_ranks), ("unrelated", hard, [])):
        book = Rulebook(RULES, above)
        tracemalloc.start()
        best = book.best(scores)
        megabytes = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        elapsed = seconds(lambda: book.best(scores))  # noqa: B023
        line = f"{len(best)} best, {elapsed:.2f} s, {megabytes:.0f} MB"
        report(f"100,000 realisations, {title}", line, "2 s", elapsed < 2)
    elapsed = seconds(lambda: Rulebook(RULES, [RULES]).fronts(uniform), 1)
    report("All 100,000 fronts of a chain", f"{elapsed:.1f} s")


def peer_of(maze, look_first):
    """The same T-maze in pymdp, whose hidden state is the location and the context."""
    counts = utils.obj_array(2)
    counts[0] = np.repeat(np.eye(4)[:, :, None], 2, axis=2) * 1e6
    counts[1] = maze.a.transpose(1, 0, 2).copy()
    # Each location has outcomes of its own, so that only an arm's are preferred.
    counts[1] = np.einsum("olc,lm->molc", counts[1], np.eye(4)).reshape(8, 4, 2)
    moves = utils.obj_array(2)
    moves[0], moves[1] = np.repeat(np.eye(4)[:, None, :], 4, axis=1), np.eye(2)[:, :, None]
    wants, start = utils.obj_array(2), utils.obj_array(2)
    wants[0], wants[1] = np.zeros(4), np.array([0, 0, 0, 0, *[2, -maze.parameters.loss] * 2], float)
    start[0], start[1] = np.eye(4)[0], np.array([0.5, 0.5])
    policies = [np.array([[CUE, 0], [last, 0]]) for last in (0, 2, 3)] if look_first else None
    likelihood = utils.norm_dist_obj_arr(counts)
    settings = {"policy_len": 2, "use_param_info_gain": True, "action_selection": "stochastic"}
    return Agent(likelihood, moves, wants, start, pA=counts, policies=policies, **settings)


def deciding(preset):
    """A whole trial on both sides: two moves, each observed, and then learning."""
    env = ThermostatEnv(p_cue=1, p_sat=1)
    env.reset(seed=0)
    ours = AgenticRulebook(
        Rulebook.from_judge(env.judge), env.contexts, env.actions, preset, seed=0
    )
    maze = ours.mazes["price"]
    peer = peer_of(maze, maze.parameters.look_first)
    outcomes = [env.probe(action) for action in env.actions]

    def our_trials():
        for _ in range(500):
            decision = ours.decide(0, outcomes.__getitem__)
            ours.observe(outcomes[decision.action or 0])

    def peer_trials():
        for _ in range(25):
            peer.reset()
            peer.action, seen = None, [0, 0]
            for _ in range(2):
                peer.infer_states(seen)
                peer.infer_policies()
                location = int(peer.sample_action()[0])
                seen = [location, 2 * location + (location == FIRST_ARM)]
            peer.infer_states(seen)
            peer.update_A(seen)

    mine, theirs = seconds(our_trials, 5) / 500, seconds(peer_trials, 5) / 25
    line = f"{mine * 1e6:.0f} µs against {theirs * 1e3:.1f} ms: {theirs / mine:.0f} times"
    report(f"A decision, {preset}, against pymdp.legacy", line, "20 times", theirs > 20 * mine)


def thermostat():
    run = run_norm("simulate", "thermostat", "--runs=200", "--jobs=2", "--json")
    for one in json.loads(run.output)["results"]:
        counts = ("hits", "deferrals", "abstentions", "lawful", "unlawful_probes", "fixed_lawful")
        report(
            "{preset}, condition {condition}, pattern {pattern}".format(**one),
            ", ".join(f"{name} {one[name]:.1f}" for name in counts),
        )


if __name__ == "__main__":
    ranking()
    for preset in ("look-first", "free"):
        deciding(preset)
    thermostat()
