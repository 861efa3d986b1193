"""Judging several episodes that run side by side, from facts that come as arrays.

An *event* is what happens in one environment: a step, a reset or nothing. Its *ruling* is the
verdict together with the rules' memory afterwards. A *past* is the number of one state of that
memory (see `Pasts`). A *row* is the index of an environment.

Steps that the rules cannot tell apart, after the same past, have the same ruling. So the ordinary
judge decides one step of each kind, and the others are looked up. If steps are seldom alike, each
environment gets a `Relay`, with a monitor of its own, instead.

A *turn* is one event for every environment. A `Relay` replays finished steps to an ordinary
`NormWrapper`. `Arrays` has an array for each input, with a value for each environment.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reasoner.core.inputs.arrays import Arrays, row_of
from reasoner.core.verdict import Verdict
from reasoner.errors import FactError
from reasoner.explain.explanation import Explanation
from reasoner.gym.episode import MAX_MEMORIES, Episodes
from reasoner.gym.mdp.model import NoModelError
from reasoner.gym.mdp.pasts import Pasts
from reasoner.gym.relay import Relay
from reasoner.gym.vector.rulings import RulingList, Rulings
from reasoner.gym.vector.situations import Indices, KeyTable, Situations
from reasoner.gym.wrapper import Info
from reasoner.judge import Judge

_MOST_RULINGS = 2**15  # the most that are cached at once
_LEAST_USES = 10  # the mean uses of a ruling below which separate monitors are quicker
_LONGEST_LOG = 10_000  # the most turns that are kept, to be replayed for explanations

# The events in one environment. A truncation and a termination are steps that end the episode.
NOTHING, STEP, TRUNCATION, TERMINATION, RESET = _EVENTS = range(5)


class _Turn(NamedTuple):
    """An event for each environment, with their facts. A reset may have none."""

    events: NDArray[np.int64]
    facts: Arrays | None


class BatchJudge:
    """Judges `size` environments. For each step of the vector, call `begin`, `judge` and `rulings`.

    Attributes:
        situations: The reader of the facts, which gives alike steps the same key.
    """

    def __init__(self, judge: Judge, size: int) -> None:
        self._judge = judge
        self._size = size
        # The norms whose cost depends on the degree of a violation.
        self._graded = {name for name, norm in judge.program.norms.items() if norm.by}
        contexts = MAX_MEMORIES * len(_EVENTS) if judge.has_history else 1
        self.situations = Situations(judge, contexts)
        self._forget_rulings()

        # The turns that explanations need: for each environment, from the start of the episode
        # of its last step. Turns are numbered from the first that there ever was.
        self._log: list[_Turn] = []
        self._dropped_turns = 0
        self._episode_starts = np.zeros(size, np.int64)
        self._explained_starts = np.zeros(size, np.int64)  # where a replay must begin

        self._pasts: Pasts | None = None
        self._relays: list[Relay] = []
        if judge.has_history:
            self._episodes = Episodes(judge, None)
            has_room = _MOST_RULINGS + 2 * size < MAX_MEMORIES  # for the pasts of one more step
            with suppress(NoModelError):  # if the memory is not finite
                if has_room and not self.situations.reads_values:
                    self._pasts = Pasts(self._episodes)
            if self._pasts is None:
                self._give_each_a_monitor()

    def _forget_rulings(self) -> None:
        """Empty the cache of rulings, and all that refers to them by number."""
        self._cache = RulingList(tuple(self._judge.program.norms))
        self._numbers_by_key = KeyTable(self.situations.key_type)
        self._uses = 0  # the events that have been looked up in this cache
        self._latest = np.zeros(self._size, np.intp)  # each environment's ruling, by its number
        self._bare_reset = 0  # the number of the ruling on a reset with no facts, once there is one
        # For each ruling, the past that follows it.
        self._later_pasts = np.zeros(_MOST_RULINGS + 2 * self._size + 1, np.int64)

    def begin(self) -> None:
        """Prepare for a step or a reset of the vector, by trimming the log and the cache.

        This is also where it changes to separate monitors, if sharing rulings does not pay.
        """
        if len(self._log) % 256 == 255:
            self._shorten_log()
        is_full = self._cache.size > _MOST_RULINGS
        if self._pasts and (
            len(self._log) > _LONGEST_LOG or (is_full and self._uses < _LEAST_USES * _MOST_RULINGS)
        ):
            self._give_each_a_monitor()
        if self._relays:
            self._cache.clear()
            self._latest[:] = 0
        elif is_full:
            self._keep_only_present_pasts()

    def _keep_only_present_pasts(self) -> None:
        """Empty the cache, and renumber the pasts, keeping those that environments are in now."""
        old_pasts = self._pasts
        present = self._later_pasts[self._latest]
        self._forget_rulings()
        if old_pasts:
            self._pasts = Pasts(self._episodes)
            for row, past in enumerate(present.tolist()):
                number = self._cache.append(None, None)  # a blank ruling, to carry the past
                self._latest[row] = number
                self._later_pasts[number] = self._pasts.adopt(old_pasts.examples[past])

    def judge(self, events: NDArray[np.int64], facts: Arrays | None) -> None:
        """Judge an event in each environment. Apart from `NOTHING`, all are resets or none is."""
        rows = events.nonzero()[0]
        if not len(rows):
            return
        turn = _Turn(events, facts)
        is_reset = events[rows[0]] == RESET
        if self._relays:
            for row in rows.tolist():
                with _naming_environment(row):
                    info = _judge_with_relay(self._relays[row], turn, row)
                self._latest[row] = self._cache.append(info.get("verdict"), info.get("memory"))
        elif is_reset and not self._pasts:
            self._latest[rows] = 0
        else:
            self._latest[rows] = self._look_up(turn, rows)
            self._add_to_log(turn, rows, is_reset)

    def rulings(self) -> Rulings:
        """For each environment, the ruling on its latest event."""
        return self._cache.rulings.at(self._latest)

    def explain(self, name: str, index: int) -> Explanation:
        """Explain the status that a norm or an argument had on one environment's last step."""
        relay = self._relays[index] if self._relays else self._replayed(index)
        return relay.norms.explain(name)

    def _look_up(self, turn: _Turn, rows: Indices) -> Indices:
        """Return the number of each row's ruling, deciding those that are not yet cached."""
        self._uses += len(rows)
        contexts = np.zeros(len(rows), np.int64)  # each row's past and kind of event, as one number
        if self._pasts:
            events = turn.events[rows]
            pasts = 0 if events[0] == RESET else self._later_pasts[self._latest[rows]]
            contexts = pasts * len(_EVENTS) + events
        if turn.facts is None:
            self._bare_reset = self._bare_reset or self._decide(turn, rows[0])
            return np.full(len(rows), self._bare_reset)
        keys = self.situations.keys(turn.facts, rows, contexts)
        if keys is None:
            return np.array([self._decide(turn, row) for row in rows.tolist()])

        numbers = self._numbers_by_key.get(keys)
        if numbers.min() < 0:
            unknown = np.flatnonzero(numbers < 0)
            new_keys, firsts = np.unique(keys[unknown], return_index=True)
            decided = [self._decide(turn, row) for row in rows[unknown[firsts]].tolist()]
            self._numbers_by_key.add(new_keys, np.array(decided))
            numbers = self._numbers_by_key.get(keys)
        if self._graded and not self._pasts:  # steps that are alike may differ in their degrees
            for index, verdict in enumerate(self._cache.rulings.verdict[numbers]):
                if not self._graded.isdisjoint(verdict.violations):
                    numbers[index] = self._decide(turn, rows[index])
        return numbers

    def _decide(self, turn: _Turn, row: int) -> int:
        """Have the ordinary judge decide one environment's event. Returns the ruling's number."""
        event = turn.events[row]
        facts = None if turn.facts is None else row_of(turn.facts, row)
        verdict: Verdict | None = None
        with _naming_environment(row):
            if self._pasts is None:
                return self._cache.append(self._judge(facts or {}), None)
            if event == RESET:
                later = self._pasts.start(facts)
            else:
                past = int(self._later_pasts[self._latest[row]])
                verdict, later, _ = self._pasts.follow(
                    past,
                    facts or {},
                    overrides=None,
                    terminated=bool(event == TERMINATION),
                    truncated=bool(event == TRUNCATION),
                )
        number = self._cache.append(verdict, self._pasts.memories[later])
        self._later_pasts[number] = later
        return number

    def _add_to_log(self, turn: _Turn, rows: Indices, is_reset: bool) -> None:
        """Log a turn, and note from which turn each of its rows must be replayed to explain it."""
        number = self._dropped_turns + len(self._log)
        self._log.append(turn)
        if is_reset:
            self._episode_starts[rows] = number
        else:
            self._explained_starts[rows] = self._episode_starts[rows] if self._pasts else number

    def _shorten_log(self) -> None:
        """Drop the oldest turns, which no explanation needs any more."""
        needless = int(self._explained_starts.min()) - self._dropped_turns
        del self._log[:needless]
        self._dropped_turns += needless

    def _replayed(self, row: int) -> Relay:
        """Return a new relay, to which one environment's logged events have been replayed."""
        relay = Relay(self._judge, None, None)
        for turn in self._log[self._explained_starts[row] - self._dropped_turns :]:
            if turn.events[row]:
                _judge_with_relay(relay, turn, row)
        return relay

    def _give_each_a_monitor(self) -> None:
        """Stop sharing rulings, and judge each environment with a relay of its own from now on."""
        self._relays = [self._replayed(row) for row in range(self._size)]
        self._pasts = None
        self._log = []


def _judge_with_relay(relay: Relay, turn: _Turn, row: int) -> Info:
    """Put one environment's event through its wrapper, and return the judged `info`."""
    event = turn.events[row]
    info = {"facts": None if turn.facts is None else row_of(turn.facts, row)}
    if event == RESET:
        return relay.reset(None, info)
    terminated = bool(event == TERMINATION)
    truncated = bool(event == TRUNCATION)
    return relay.step(None, (None, 0.0, terminated, truncated, info))


@contextmanager
def _naming_environment(row: int) -> Iterator[None]:
    """Add the environment's index to the message of a `FactError` raised in the block."""
    try:
        yield
    except FactError as error:
        raise type(error)(f"in environment {row}, {error.message}", error.help) from None
