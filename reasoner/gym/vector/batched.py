"""Judging a Gymnasium vector environment with one call of `facts` for all its environments.

A vector's `info` has an array for each key, and under `_key` a mask of the environments that have
a value for it. In the `SAME_STEP` autoreset mode, an environment that ends is reset at once, and
its last observation and `info` are under `final_obs` and `final_info`. In the `NEXT_STEP` mode, its
next step is a reset. A *ruling* is the verdict and the costs of one step or reset.

An *event* is a code for what happened in one environment, such as `STEP` or `RESET`. A ruling's
`counts` has a 1 for each norm that is violated, and last a 1 if any is in doubt.
"""

import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import concatenate, create_empty_array, iterate
from numpy.typing import NDArray

from reasoner.core.inputs.arrays import Arrays
from reasoner.errors import FactError
from reasoner.explain.explanation import Explanation
from reasoner.gym.experience import Flags
from reasoner.gym.vector.batch_judge import NOTHING, RESET, STEP, TERMINATION, BatchJudge
from reasoner.gym.vector.one_by_one import JudgedVector, Vector, VectorStep, require_dict
from reasoner.gym.vector.rulings import Rulings
from reasoner.gym.wrapper import (
    Action,
    Info,
    Labeller,
    Observation,
    Rules,
    StartLabeller,
    check_labellers,
    lasting_copy,
)

_FINAL_KEYS = ("final_obs", "_final_obs", "final_info", "_final_info")


class BatchedNormWrapper(JudgedVector):
    """Gives the same `info` as `VectorNormWrapper`, but judges all the environments at once.

    `facts` and `start` take the arrays of the whole vector, and return an array for each input.
    Their values for an environment that has taken no step, or has not been reset, are ignored.
    """

    def __init__(
        self,
        env: Vector,
        judge: Rules = None,
        facts: Labeller | None = None,
        start: StartLabeller | None = None,
    ) -> None:
        super().__init__(env, judge)
        check_labellers(facts, start)
        self._facts = facts
        self._start = start
        self._batch_judge = BatchJudge(self.judge, env.num_envs)
        self._has_history = self.judge.has_history
        self._observations: Observation = None
        self._everywhere = np.ones(env.num_envs, np.bool_)
        self._count_keys = [*(f"violations.{name}" for name in self.norms), "steps_in_doubt"]
        # The totals of each episode so far:
        self._counts = np.zeros((env.num_envs, len(self._count_keys)), np.int64)
        self._costs = np.zeros(env.num_envs)

    def reset(
        self, *, seed: int | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        """Reset all the environments, or those in `options["reset_mask"]`, and their totals."""
        are_reset = self._reset_mask(options)
        observations, infos = self.env.reset(seed=seed, options=options)
        self._batch_judge.begin()
        self._judge_resets(are_reset, observations, require_dict(infos))
        self._have_ended = self._have_ended & ~are_reset
        self._keep_observations(observations)
        return observations, self._with_rulings(infos, are_reset, np.zeros_like(are_reset))

    def step(self, actions: Action) -> VectorStep:
        """Step all the environments, and judge each one's step or automatic reset."""
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        everywhere = self._everywhere.copy()
        have_terminated = np.asarray(terminated, np.bool_)
        ends = have_terminated | np.asarray(truncated, np.bool_)
        events = np.where(have_terminated, TERMINATION, STEP + ends)  # STEP + 1 is TRUNCATION
        self._batch_judge.begin()
        if self._mode == AutoresetMode.SAME_STEP and ends.any():
            finals = infos["final_info"]
            last_observations = self._with_final_observations(observations, infos, ends)
            self._judge_steps(events, actions, last_observations, _overlaid(infos, finals, ends))
            infos = infos | {"final_info": self._with_rulings(finals, ends, ends)}
            self._judge_resets(ends, observations, infos)
            infos = self._with_rulings(infos, everywhere, ~ends, is_counted=False)
        else:
            are_reset = self._have_ended & (self._mode == AutoresetMode.NEXT_STEP)
            events[are_reset] = NOTHING
            self._judge_steps(events, actions, observations, infos)
            self._judge_resets(are_reset, observations, infos)
            infos = self._with_rulings(infos, everywhere, ~are_reset)
        self._have_ended = ends
        self._keep_observations(observations)
        return observations, rewards, terminated, truncated, infos

    def _explain(self, name: str, index: int) -> Explanation:
        return self._batch_judge.explain(name, index)

    def _judge_steps(
        self, events: NDArray[np.int64], actions: Action, observations: Observation, infos: Info
    ) -> None:
        """Get the facts of this step, and judge each environment whose event is not `NOTHING`."""
        if not np.count_nonzero(events):
            return
        if self._facts is not None:
            facts: object = self._facts(self._observations, actions, observations, infos)
        else:
            facts = _facts_in(infos, events != NOTHING)
            if facts is None:
                raise FactError(
                    "the step's `info` has no arrays under `facts`",
                    "give `facts=`: f(observations, actions, next_observations, infos); "
                    "or for sets of labels, leave out `batched`",
                )
        self._batch_judge.judge(events, self._checked(facts))

    def _judge_resets(self, are_reset: Flags, observations: Observation, infos: Info) -> None:
        """Start a new episode, with totals of 0, in each environment that `are_reset` flags."""
        if not np.count_nonzero(are_reset):
            return
        self._counts[are_reset] = self._costs[are_reset] = 0
        facts: object = None
        if self._has_history and self._start is not None:
            facts = self._start(observations, infos)
        elif self._has_history and self._facts is None:
            facts = _facts_in(infos, are_reset)
        events = are_reset * RESET  # and NOTHING, which is 0, elsewhere
        self._batch_judge.judge(events, None if facts is None else self._checked(facts))

    def _checked(self, facts: object) -> Arrays:
        """Check that the facts are arrays with a value for each environment, and return them."""
        return self._batch_judge.situations.reader.checked(facts, self.num_envs)

    def _with_rulings(
        self, infos: Info, are_judged: Flags, have_stepped: Flags, is_counted: bool = True
    ) -> Info:
        """Return `infos` with the latest rulings and the episodes' totals added.

        Args:
            infos: The vector's `info`.
            are_judged: The environments that get these keys.
            have_stepped: Those of them that took a step and not a reset, and so get a `verdict`.
            is_counted: Whether to add the rulings to the totals first. It is false if this step
                has been counted already.
        """
        rulings = self._batch_judge.rulings()
        has_any_stepped = np.count_nonzero(have_stepped)
        if is_counted and has_any_stepped:
            self._counts += rulings.counts
            self._costs += rulings.cost
        added = {
            "episode_cost": self._costs.copy(),
            **dict(zip(self._count_keys, self._counts.T.copy(), strict=True)),
            "cost": rulings.cost,
            "costs": rulings.costs,
            "in_doubt": rulings.counts[:, -1] > 0,
        }
        if self._has_history:
            added["memory"] = rulings.memory
        if np.count_nonzero(are_judged) < self.num_envs:
            _blank_out(added, rulings, ~are_judged)
        added |= {f"_{key}": are_judged for key in added}
        if has_any_stepped:
            added["verdict"], added["_verdict"] = rulings.verdict, have_stepped
        if "cost" in infos and "env_cost" not in infos:
            added["env_cost"], added["_env_cost"] = infos["cost"], infos.get("_cost", are_judged)
        return infos | added

    def _keep_observations(self, observations: Observation) -> None:
        """Save a copy for the next call of `facts`, since some vectors reuse their arrays."""
        if self._facts is not None:
            self._observations = lasting_copy(observations)

    def _with_final_observations(
        self, observations: Observation, infos: Info, ends: Flags
    ) -> Observation:
        """The observations that the step led to, before any environment was reset."""
        by_env = list(iterate(self.observation_space, observations))
        for row in np.flatnonzero(ends):
            by_env[row] = infos["final_obs"][row]
        batch: Observation = create_empty_array(self.single_observation_space, self.num_envs)
        return concatenate(self.single_observation_space, by_env, batch)


def _blank_out(added: Info, rulings: Rulings, rows: Flags) -> None:
    """Set these rows to None or 0, as Gymnasium does where an environment has no value."""
    for array in (*added.values(), rulings.verdict):
        array[rows] = None if array.dtype == object else 0


def _facts_in(infos: Info, needed: Flags) -> Info | None:
    """Return the arrays in `infos["facts"]`, without Gymnasium's masks.

    It is None if no `needed` environment has facts. An input that none of them has is left out,
    and one that only some of them have is an error.
    """
    facts = infos.get("facts")
    if not isinstance(facts, dict) or not (needed & infos.get("_facts", True)).any():
        return None
    arrays = {}
    for name, values in facts.items():
        if name.startswith("_") and name[1:] in facts:
            continue
        is_given = np.broadcast_to(facts.get(f"_{name}", True), needed.shape)[needed]
        if is_given.all():
            arrays[name] = values
        elif is_given.any():
            help = "give it in all of them, or leave out `batched`"
            raise FactError(f"`{name}` is among the facts of only some environments", help)
    return arrays


def _overlaid(infos: Info, finals: Info, ends: Flags) -> Info:
    """Return the `info` of the step itself, in the `SAME_STEP` mode.

    For the environments that `ends` flags, `infos` describes the reset that followed. Their values
    are replaced by those in `finals`, or are masked out if it has none.
    """
    merged = {key: value for key, value in infos.items() if key not in _FINAL_KEYS}
    for key in {*merged, *finals}:
        own, final = merged.get(key), finals.get(key)
        if isinstance(own, dict) or isinstance(final, dict):
            merged[key] = _overlaid(own or {}, final or {}, ends)
        elif own is None:
            merged[key] = final
        elif final is not None:
            merged[key] = np.array(own, own.dtype if own.dtype == final.dtype else object)
            merged[key][ends] = list(final[ends]) if merged[key].dtype == object else final[ends]
        elif str(key).startswith("_"):
            merged[key] = own & ~ends
    return merged
