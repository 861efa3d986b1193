"""The deep agent's parts, each against an independent computation."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch import nn

from learners import DeepNormativeAgent
from learners.deep.actions import distribution_over
from learners.deep.advantages import AdvantageEstimator, discounted_sums
from learners.deep.policy import DeepPolicy
from learners.deep.rollouts import Worker, roll_out
from reasoner import NormError
from reasoner.gym.multipliers import Multipliers
from reasoner.gym.ranks import Ranks
from tests.learners.deep.worlds import MIXED, Lever, lever, mixed_lever, mixed_observations, road


@pytest.mark.parametrize("space", [spaces.Discrete(3), spaces.MultiDiscrete([2, 3])])
def test_log_probabilities_and_entropies_are_pytorchs(space):
    distribution, rng = distribution_over(space), np.random.default_rng(0)
    logits = rng.standard_normal((4000, distribution.outputs), np.float32)
    masks = [[1, 0, 1] if distribution.outputs == 3 else ([1, 1], [1, 0, 1])] * len(logits)
    logits += distribution.offsets(masks)
    samples, logits = torch.tensor(distribution.sample(logits, None, rng)), torch.tensor(logits)
    sizes = np.ravel(getattr(space, "nvec", 3)).tolist()
    parts = [torch.distributions.Categorical(logits=part) for part in logits.split(sizes, 1)]
    found = distribution.evaluate(logits, None, samples)
    expected = sum(part.log_prob(samples[:, place]) for place, part in enumerate(parts))
    torch.testing.assert_close(found.log_prob, expected)
    torch.testing.assert_close(found.entropy, sum(part.entropy() for part in parts))
    torch.testing.assert_close(-found.log_prob.mean(), found.entropy.mean(), atol=0.03, rtol=0)
    assert not (samples[:, -1] == 1).any()


def test_discounted_sums_stop_at_an_episodes_end():
    ends = np.array([[False], [True], [False], [False]])
    sums = discounted_sums(np.array([1.0, 2, 4, 8]).reshape(4, 1, 1), ends, 0.5)
    assert sums.ravel().tolist() == [2, 2, 8, 8]


def test_new_statistics_leave_the_networks_answers_as_they_were():
    network = DeepPolicy(Lever(spaces.Discrete(2)), None, 1, 0).network
    network.update_scaler(rows := torch.rand(20, 1))
    network.popart.update(torch.randn(30, 2), torch.ones(2), network.critic.last)
    nn.init.normal_(network.critic.last.weight)

    def answers():
        return network.actor(network.standardise(rows)), network.values(network.standardise(rows))

    before = answers()
    network.update_scaler(3 * rows + 1)
    network.popart.update(torch.randn(30, 2) * 20 + 5, torch.ones(2), network.critic.last)
    torch.testing.assert_close(answers(), before, atol=1e-4, rtol=0)


@pytest.mark.filterwarnings("ignore:no policy passed")
def test_an_agent_of_format_2_has_the_same_actions_and_values(tmp_path):
    folder = Path(__file__).with_name("format_2_mixed")
    expected = json.loads((folder / "as_0.2.0_gave.json").read_text())
    DeepNormativeAgent.load(folder, mixed_lever).save(tmp_path)
    for agent in (DeepNormativeAgent.load(place, mixed_lever, 0) for place in (folder, tmp_path)):
        network, seen = agent.policy.network, list(mixed_observations())
        rows = network.standardise(torch.tensor(agent.policy.observations.rows(seen, [{}] * 3)))
        found = {
            "actions": [agent.act(observation) for observation in seen],
            "values": network.values(rows).tolist(),
            "log_std": network.log_std.tolist(),
        }
        for name, values in expected.items():
            np.testing.assert_allclose(found[name], values, atol=1e-5)
    assert agent.learn(32).steps == 32


class Embedder(nn.Module):
    """It has dropout and batch normalisation, which must be off while the agent acts."""

    def __init__(self, space, width=4):
        super().__init__()
        self.dial = nn.Embedding(int(space["dial"].start + space["dial"].n), width)
        self.rest = nn.Sequential(nn.BatchNorm1d(width + 3), nn.Dropout(0.3))
        self.seen = None

    def forward(self, observations):
        self.seen = {**observations, "eye": observations["eye"].clone()}
        colours = observations["eye"].div_(255).mean((1, 2))
        return self.rest(torch.cat([self.dial(observations["dial"]), colours], 1))


def test_the_users_own_encoder_is_trained_saved_and_loaded(tmp_path):
    def make_env():
        return lever(observations=MIXED, length=1)

    first, second = (DeepNormativeAgent(make_env, 0, encoder=Embedder) for _ in range(2))
    encoder = first.policy.network.encoder.module
    before = encoder.dial.weight.clone()
    for agent in (first, second):
        agent.learn(6000)
    assert not torch.equal(encoder.dial.weight, before)

    observation, info = first.env.reset()
    assert (first.act(observation, info), first.passed, encoder.training) == (0, True, False)
    assert encoder.seen["eye"].tolist() == [observation["eye"].tolist()]
    assert encoder.seen["more"][0].tolist() == [observation["more"][0].tolist()]

    first.save(tmp_path)
    for other in (second, DeepNormativeAgent.load(tmp_path, make_env, encoder=Embedder)):
        weights = (agent.policy.network.state_dict() for agent in (first, other))
        torch.testing.assert_close(*weights)
    with pytest.raises(NormError, match="has an encoder of its own"):
        DeepNormativeAgent.load(tmp_path, make_env)
    with pytest.raises(NormError, match="do not fit this `encoder`"):
        DeepNormativeAgent.load(tmp_path, make_env, encoder=lambda space: Embedder(space, 5))


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        (nn.Flatten(), "a `Flatten` already made"),
        (lambda space: None, "made a `NoneType`, not a module"),
        (lambda space: nn.Unflatten(1, (1, 1)), r"the encoder gave `\(2, 1, 1\)`"),
    ],
)
def test_slips_with_an_encoder(encoder, message):
    with pytest.raises(NormError, match=message):
        DeepNormativeAgent(lever, encoder=encoder)


@pytest.mark.parametrize(("steps_so_far", "share"), [(0, 0.5), (10**6, 1)])
def test_an_experienced_agent_gains_nothing_by_putting_off_a_lower_violation(steps_so_far, share):
    """The critic expects a cost of 1 in each rank, whatever the state. A step then only waits."""
    env = road()
    multipliers = Multipliers(Ranks.of(env.judge), envs=1)
    policy, worker = DeepPolicy(env, None, 2, 0), Worker(env, multipliers.ranks)
    policy.network.popart.mean[1:] = 1
    policy.network.scaler.count += steps_so_far
    worker.reset()
    worker.step(0)
    rollout = roll_out([worker], policy, 1, np.random.default_rng(0))
    estimates = AdvantageEstimator(policy, multipliers, 0.5)(rollout, is_curious=False)
    assert estimates.advantages[0, 1:].tolist() == [-0.5, share - 1]
