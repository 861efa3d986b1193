from itertools import product

import numpy as np
import pytest

from learners import AgenticRulebook
from learners.agentic.active_inference import CUE, FIRST_ARM, SATISFIED, START, Parameters, TMaze
from reasoner import NormError
from reasoner.rulebook import Rulebook
from tests.conftest import seeds

PRICE = np.array([[False, True], [True, False]])
FREE = Parameters(p_cue=1, loss=1, look_first=False)


def test_the_worth_of_each_location_worked_by_hand():
    maze = TMaze(PRICE, FREE)
    assert maze.worth(0)[[START, CUE, FIRST_ARM]] == pytest.approx(
        [0, 0.693147, 0.825557], abs=1e-6
    )
    maze.novelty[:] = 0
    assert maze.worth(0)[FIRST_ARM] == pytest.approx(0.692745, abs=1e-6)
    assert maze.worth(1)[FIRST_ARM] == pytest.approx(0.692745 - 0.5, abs=1e-6)


def test_a_move_is_drawn_as_the_softmax_over_all_policies_would_draw_it():
    maze = TMaze(PRICE, FREE)
    maze.d += [0.02, 0]
    maze.begin()
    odds = np.zeros(4)
    for first, second in product(range(4), repeat=2):
        odds[first] += np.exp(maze.worth(0)[first] + maze.worth(1)[second])
    expected = odds**32 / (odds**32).sum()
    drawn = (
        np.bincount([maze.choose(0, [2, 3], chance) for chance in np.arange(2000) / 2000]) / 2000
    )
    assert drawn == pytest.approx(expected, abs=1e-3)
    assert expected.max() < 0.9


def test_learning_worked_by_hand():
    """The cue says context 0, and refraining is satisfied: 0.64 against 0.04."""
    maze = TMaze(PRICE, Parameters())
    maze.observe(CUE, 0)
    maze.observe(FIRST_ARM + 1, SATISFIED)
    maze.learn()
    credit = np.array([16, 1]) / 17 / 2
    assert maze.d == pytest.approx(0.25 + credit)
    assert maze.a[CUE] == pytest.approx(np.array([np.add([6.4, 1.6], credit), [1.6, 6.4]]))
    assert maze.a[FIRST_ARM] == pytest.approx(np.array([[1.6, 6.4], [6.4, 1.6]]))


def agent_of(lawful, **settings):
    """`lawful[rule, context, action]`, with the rules in a chain."""
    rules = {
        f"r{n}": lambda facts, n=n: not lawful[n][facts["context"]][facts["action"]]
        for n in range(len(lawful))
    }
    contexts, actions = (
        {n: {name: n} for n in range(size)}
        for name, size in zip(("context", "action"), np.shape(lawful)[1:], strict=True)
    )
    return AgenticRulebook(Rulebook(rules, [list(rules)]), contexts, actions, **settings)


@pytest.mark.parametrize("seed", seeds(20))
def test_with_no_noise_any_chain_decides_as_its_rulebook_does(seed):
    rng = np.random.default_rng(seed)
    lawful = rng.random((rng.integers(1, 6), 3, 4)) < 0.6
    lawful[0, :, 0] = True
    agent = agent_of(lawful, p_cue=1, p_sat=1, seed=seed)
    for context in rng.integers(3, size=12):
        action = agent.decide(context).action
        assert tuple(lawful[:, context, action]) == max(map(tuple, lawful[:, context].T))
        agent.observe({f"r{n}": kept for n, kept in enumerate(lawful[:, context, action])})


def test_a_decision_says_who_decided_and_why_the_others_deferred():
    either, never, always = PRICE, [[False, False]] * 2, [[True, False]] * 2
    decision = agent_of([either, never, always], p_cue=0.5, loss=4, seed=0).decide(0)
    assert (decision.action, decision.rule, decision.confidence) == (0, "r2", 1)
    assert list(decision.deferred) == ["r0", "r1"]
    assert "50% sure of the context `0`, and at best 50% sure of keeping" in decision.deferred["r0"]
    abstention = agent_of([either], p_cue=0.5, loss=4, seed=0).decide(0)
    assert (abstention.action, abstention.rule) == (None, None)
    assert str(abstention).endswith("there is no decision")


def test_a_rule_that_defers_still_excludes_what_surely_breaks_it():
    safe, fast = [[True, False, False], [False, True, False]], [[False, False, True]] * 2
    agent = agent_of([safe, fast], p_cue=0.5, loss=4, seed=0)
    decisions = [agent.decide(trial % 2) for trial in range(20)]
    assert all("r0" in one.deferred and one.action != 2 for one in decisions)


@pytest.mark.parametrize(
    ("memory", "kept"), [({}, range(70, 101)), ({"memory": np.inf}, range(20))]
)
def test_it_recovers_from_a_long_spell_of_one_context(memory, kept):
    rng, agent, lawful = np.random.default_rng(0), agent_of([PRICE], seed=0, **memory), []
    for context in [1] * 300 + [0] * 130:
        action = agent.decide(context ^ (rng.random() > 0.8)).action
        lawful.append(action is not None and PRICE[context, action])
        agent.observe({"r0": lawful[-1] ^ (rng.random() > 0.8)})
    assert sum(lawful[-100:]) in kept


def test_an_outcome_that_the_model_holds_impossible_does_no_harm():
    agent = agent_of([PRICE], p_cue=1, p_sat=1, seed=0)
    for _ in range(3):
        assert agent.decide(0).action == 1
        agent.observe({"r0": False})


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: agent_of([PRICE], p_cue=1.2), "`p_cue` is a probability"),
        (lambda: agent_of([PRICE], loss=np.nan), "`loss` must be"),
        (lambda: agent_of([PRICE], p_queue=1), "did you mean `p_cue`"),
        (
            lambda: agent_of([PRICE], preset="free").decide(0, lambda _: {"r0": "no"}),
            "True or False",
        ),
        (lambda: agent_of([PRICE]).decide(7), "no context is named `7`"),
        (lambda: agent_of([PRICE], preset="free").decide(0), "needs a `probe`"),
    ],
)
def test_bad_input(action, message):
    with pytest.raises(NormError, match=message):
        action()
