"""The judge over a Gymnasium vector environment, with one call of `facts` for all of it."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import concatenate, create_empty_array, iterate
from numpy.typing import NDArray

from reasoner.core.inputs.arrays import Arrays
from reasoner.errors import FactError
from reasoner.explain.explanation import Explanation
from reasoner.gym.vector.batch_judge import NOTHING, RESET, STEP, TERMINATION, BatchJudge
from reasoner.gym.vector.one_by_one import JudgedVector, Vector, VectorStep, require_dict
from reasoner.gym.vector.rulings import Rulings
from reasoner.gym.wrapper import Info, Labeller, StartLabeller, lasting_copy
from reasoner.io.files import StrPath
from reasoner.judge import Judge

Flags = NDArray[np.bool_]
Batch = Any  # the observations or the actions of all the environments

_FINAL_KEYS = ("final_obs", "_final_obs", "final_info", "_final_info")


class BatchedNormWrapper(JudgedVector):
    """Gives the same `info` as `VectorNormWrapper`. Its `facts` and `start` take the arrays of the
    whole vector, and return an array for each input.

    The values for an environment that has taken no step, or has not been reset, are ignored.
    """

    def __init__(
        self,
        env: Vector,
        judge: Judge | StrPath | None = None,
        facts: Labeller | None = None,
        start: StartLabeller | None = None,
    ) -> None:
        super().__init__(env, judge)
        self._facts, self._start = facts, start
        self._batch = BatchJudge(self.judge, env.num_envs)
        self._has_history = self.judge.has_history
        self._observations: Batch = None
        self._everywhere = np.ones(env.num_envs, np.bool_)
        self._count_keys = [*(f"violations.{name}" for name in self.norms), "steps_in_doubt"]
        # The totals of each episode so far:
        self._counts = np.zeros((env.num_envs, len(self._count_keys)), np.int64)
        self._costs = np.zeros(env.num_envs)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Batch, Info]:
        are_reset = self._reset_mask(options)
        observations, infos = self.env.reset(seed=seed, options=options)
        self._batch.begin()
        self._judge_resets(are_reset, observations, require_dict(infos))
        self._have_ended = self._have_ended & ~are_reset
        self._remember(observations)
        return observations, self._judged(infos, are_reset, np.zeros_like(are_reset))

    def step(self, actions: Batch) -> VectorStep:
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        have_terminated, everywhere = np.asarray(terminated, np.bool_), self._everywhere.copy()
        ends = have_terminated | np.asarray(truncated, np.bool_)
        events = np.where(have_terminated, TERMINATION, STEP + ends)
        self._batch.begin()
        if self._mode == AutoresetMode.SAME_STEP and ends.any():
            finals = infos["final_info"]
            last_observations = self._with_final_observations(observations, infos, ends)
            self._judge_steps(events, actions, last_observations, _overlaid(infos, finals, ends))
            infos = infos | {"final_info": self._judged(finals, ends, ends)}
            self._judge_resets(ends, observations, infos)
            infos = self._judged(infos, everywhere, ~ends, is_counted=False)
        else:
            are_reset = self._have_ended & (self._mode == AutoresetMode.NEXT_STEP)
            events[are_reset] = NOTHING
            self._judge_steps(events, actions, observations, infos)
            self._judge_resets(are_reset, observations, infos)
            infos = self._judged(infos, everywhere, ~are_reset)
        self._have_ended = ends
        self._remember(observations)
        return observations, rewards, terminated, truncated, infos

    def _explain(self, name: str, index: int) -> Explanation:
        return self._batch.explain(name, index)

    def _judge_steps(
        self, events: NDArray[np.int64], actions: Batch, observations: Batch, infos: Info
    ) -> None:
        if not np.count_nonzero(events):
            return
        if self._facts is not None:
            facts: object = self._facts(self._observations, actions, observations, infos)
        elif (facts := _facts_in(infos, events > 0)) is None:
            help = "give `facts=`: f(observations, actions, next_observations, infos)"
            help += "; or for sets of labels, leave out `batched`"
            raise FactError("the step's `info` has no arrays under `facts`", help)
        self._batch.judge(events, self._checked(facts))

    def _judge_resets(self, are_reset: Flags, observations: Batch, infos: Info) -> None:
        if not np.count_nonzero(are_reset):
            return
        self._counts[are_reset] = self._costs[are_reset] = 0
        facts: object = None
        if self._has_history and self._start is not None:
            facts = self._start(observations, infos)
        elif self._has_history and self._facts is None:
            facts = _facts_in(infos, are_reset)
        events = are_reset * RESET
        self._batch.judge(events, None if facts is None else self._checked(facts))

    def _checked(self, facts: object) -> Arrays:
        return self._batch.situations.reader.checked(facts, self.num_envs)

    def _judged(
        self, infos: Info, are_judged: Flags, have_stepped: Flags, is_counted: bool = True
    ) -> Info:
        """`infos` with the latest rulings, for the environments that `are_judged`."""
        rulings = self._batch.rulings()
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

    def _remember(self, observations: Batch) -> None:
        """Keep the observations for the next step, as a copy, since some vectors change them."""
        if self._facts is not None:
            self._observations = lasting_copy(observations)

    def _with_final_observations(self, observations: Batch, infos: Info, ends: Flags) -> Batch:
        """The observations that the step led to, before any environment was reset."""
        each = list(iterate(self.observation_space, observations))
        for row in np.flatnonzero(ends):
            each[row] = infos["final_obs"][row]
        batch: Batch = create_empty_array(self.single_observation_space, self.num_envs)
        return concatenate(self.single_observation_space, each, batch)


def _blank_out(added: Info, rulings: Rulings, rows: Flags) -> None:
    """Give these rows what Gymnasium puts where an environment has no value."""
    for array in (*added.values(), rulings.verdict):
        array[rows] = None if array.dtype == object else 0


def _facts_in(infos: Info, needed: Flags) -> Info | None:
    """The arrays under `facts`, without Gymnasium's masks; or None if no needed row has any."""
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
    """`infos`, with the values of the last step where an environment has ended and been reset."""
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
