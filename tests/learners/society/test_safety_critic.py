"""The safety critic, against costs that can be worked out by hand."""

from functools import partial

import numpy as np
import pytest
import torch
from gymnasium import spaces

from learners import Society, evaluate
from learners.deep.policy import DeepPolicy, seeded_torch
from learners.deep.rollouts import Rollout
from learners.society import replay
from learners.society.deep import DeepLearner
from learners.society.replay import Replay, Steps
from learners.society.safety_critic import SafetyCritic, safest
from learners.society.selection import does_harm
from learners.society.worlds import Stay
from tests.learners.deep.worlds import lever
from tests.parallel_envs import temptation

TEMPTED = partial(temptation, continuous=True, rounds=1)


def rollout_of(is_present, ends):
    """A rollout in which a step's observation, action and cost are 10 * its worker + its step."""
    is_present, ends = np.array(is_present, bool), np.array(ends, bool)
    steps, workers = np.indices(is_present.shape)
    names = 10.0 * workers + steps
    column = names[is_present][:, None]
    signals = np.stack([-names, names], axis=2)
    return Rollout(column, column, column, is_present, signals, ends, [], [], [])


def test_steps_are_put_in_each_agents_order():
    steps = Steps.of(rollout_of([[1, 0], [1, 1], [1, 1], [1, 0]], [[0, 0], [1, 0], [0, 1], [0, 0]]))
    for column in (steps.rows, steps.offsets, steps.samples, steps.costs):
        assert column.ravel().tolist() == [0, 1, 2, 3, 11, 12]
    assert steps.goes_on.tolist() == [True, False, True, False, True, False]


@pytest.mark.parametrize("limit", [("_MOST_STEPS", 5), ("_MOST_NUMBERS", 10)])
def test_a_full_replay_forgets_its_oldest_steps(limit, monkeypatch):
    monkeypatch.setattr(replay, *limit)
    kept = Replay()
    for length in (1, 3, 2):
        kept.add(rollout_of([[1]] * length, [[0]] * length))
    assert kept.steps().rows.ravel().tolist() == [0, 1, 2, 0, 1]


def test_it_learns_the_discounted_cost_of_each_action():
    """Episodes have two steps. In the second, action 1 costs 7 half the time in the first rank."""
    rng, count = np.random.default_rng(0), 20_000
    policy = DeepPolicy(lever(spaces.Discrete(2)), None, 2, 0)  # it acts at random
    is_second = np.arange(count) % 2 == 1
    actions = rng.integers(2, size=count)
    costs = np.zeros((count, 2), np.float32)
    costs[:, 0] = 7 * is_second * actions * rng.integers(2, size=count)
    rows, offsets = is_second[:, None].astype(np.float32), np.zeros((count, 2), np.float32)
    with seeded_torch(0):
        critic = SafetyCritic(policy)
        critic.fit(Steps(rows, offsets, actions[:, None], costs, ~is_second), policy)
    found = critic(torch.tensor([[0.0], [1.0]])).exp().detach().numpy()
    assert found[:, :, 0] == pytest.approx(np.array([[0.85 / 4] * 2, [0, 0.5]]), abs=0.02)
    assert found[:, :, 1].max() < 0.001


@pytest.mark.parametrize(
    ("costs", "is_open", "left"),
    [
        ([[0], [0.001], [0.1]], [1, 1, 1], [1, 1, 0]),
        ([[1], [0.85**2], [2]], [1, 1, 1], [1, 1, 0]),  # a delay does not count as avoiding it
        ([[0], [1], [5]], [0, 1, 1], [0, 1, 0]),  # the safest action is masked
        ([[0, 9], [1, 0], [0, 1]], [1, 1, 1], [0, 0, 1]),  # the higher rank comes first
    ],
)
def test_it_leaves_the_open_actions_that_are_about_as_safe_as_any(costs, is_open, left):
    assert safest(np.array([costs], float), np.array([is_open], bool))[0].tolist() == left


def always_cheat(monkeypatch):
    """Have every greedy policy cheat wherever it may, whatever it has learned."""
    choose = DeepPolicy.choose

    def cheating(policy, observations, infos, masks, rng=None):
        choice = choose(policy, observations, infos, masks, rng)
        if rng:
            return choice
        return choice._replace(actions=[int(mask is None or mask[1]) for mask in masks])

    monkeypatch.setattr(DeepPolicy, "choose", cheating)


def test_it_stops_a_policys_mistakes_and_is_saved_with_it(monkeypatch, tmp_path):
    always_cheat(monkeypatch)
    society = Society(TEMPTED, 0, selfish=["b"]).learn(4000)
    society.save(tmp_path)
    loaded, trained_on = (Society.load(tmp_path, TEMPTED, 0) for _ in range(2))
    for each in (society, loaded, trained_on.learn(16)):
        found = evaluate(each, 2).by_agent
        assert (found["a"].cost, found["b"].cost) == (0, 1)
        assert each.act(*each.env.reset()) == {"a": 0, "b": 1}


def test_a_critic_that_does_harm_is_dropped(monkeypatch):
    fitted = []

    def fit_a_wrong_one(learner, seed):
        learner.safety_critic = SafetyCritic(learner.policy)
        learner.safety_critic.layers.last.bias.data[0] = 5  # it rules out honesty
        fitted.append(learner)

    monkeypatch.setattr(DeepLearner, "use_safety_critic", fit_a_wrong_one)
    society = Society(partial(TEMPTED, gain=-1.0), 0).learn(4000)
    assert (len(fitted), evaluate(society, 2).cost) == (1, 0)


STEADY = [(0, 99), (0, 101)] * 16


@pytest.mark.parametrize(
    ("before", "after", "is_harm"),
    [
        (STEADY, STEADY, False),
        (STEADY, [*STEADY[1:], (0, 98)], False),
        (STEADY, [*STEADY[1:], (0, 0)], True),  # one episode is ruined
        (STEADY, [*STEADY[1:], (1, 500)], True),
        ([(1, 100)] * 32, [(0, 0)] * 32, False),  # the norms come first
        ([*STEADY[1:], (50, 100)], [(0, 80)] * 32, False),  # so does one episode's violation
        ([], STEADY, False),
    ],
)
def test_harm_is_a_clear_rise_in_cost_or_else_a_clear_fall_in_return(before, after, is_harm):
    before, after = (
        [Stay("a", None, np.array([cost]), return_) for cost, return_ in totals]
        for totals in (before, after)
    )
    assert does_harm(before, after) is is_harm
