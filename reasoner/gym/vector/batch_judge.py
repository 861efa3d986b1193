"""The judge of several episodes that run side by side, for facts that come as arrays.

Steps that are alike, and follow pasts that are alike, have the same verdict and leave the same
past. So the ordinary judge decides one step of each kind, and the others are looked up. Where
steps are seldom alike, each episode has a monitor of its own.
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

_MOST_RULINGS = 2**15  # that are remembered at once
_LEAST_USES = 10  # of a ruling, on average, for sharing them to be quicker than own monitors
_LONGEST_LOG = 10_000  # in turns, which are kept to explain the steps from

# The events in one environment. A truncation and a termination are steps that end the episode.
NOTHING, STEP, TRUNCATION, TERMINATION, RESET = _EVENTS = range(5)


class _Turn(NamedTuple):
    """An event for each environment, with their facts. A reset may have none."""

    events: NDArray[np.int64]
    facts: Arrays | None


class BatchJudge:
    """Judges `size` environments. For each step of the vector, call `begin`, `judge` and `rulings`.

    Attributes:
        situations: It checks and reads the facts.
    """

    def __init__(self, judge: Judge, size: int) -> None:
        self._judge, self._size = judge, size
        self._graded = {name for name, norm in judge.program.norms.items() if norm.by}
        contexts = MAX_MEMORIES * len(_EVENTS) if judge.has_history else 1
        self.situations = Situations(judge, contexts)
        self._forget_rulings()

        # The turns that explanations need: for each environment, from the start of the episode
        # of its last step. Turns are numbered from the first that there ever was.
        self._log, self._dropped_turns = list[_Turn](), 0
        self._episode_starts, self._explained_starts = np.zeros((2, size), np.int64)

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
        self._list = RulingList(tuple(self._judge.program.norms))
        self._table, self._uses = KeyTable(self.situations.key_type), 0
        self._latest = np.zeros(self._size, np.intp)  # each environment's ruling, by its number
        self._bare_reset = 0  # the number of the ruling on a reset with no facts, once there is one
        self._later_pasts = np.zeros(_MOST_RULINGS + 2 * self._size + 1, np.int64)  # by ruling

    def begin(self) -> None:
        """Start a step of the vector, or a reset. The earlier rulings are not needed any more."""
        if len(self._log) % 256 == 255:
            self._shorten_log()
        is_full = self._list.size > _MOST_RULINGS
        if self._pasts and (
            len(self._log) > _LONGEST_LOG or (is_full and self._uses < _LEAST_USES * _MOST_RULINGS)
        ):
            self._give_each_a_monitor()
        if self._relays:
            self._list.clear()
            self._latest[:] = 0
        elif is_full:
            self._keep_only_present_pasts()

    def _keep_only_present_pasts(self) -> None:
        old_pasts, present = self._pasts, self._later_pasts[self._latest]
        self._forget_rulings()
        if old_pasts:
            self._pasts = Pasts(self._episodes)
            for row, past in enumerate(present.tolist()):
                number = self._latest[row] = self._list.append(None, None)
                self._later_pasts[number] = self._pasts.adopt(old_pasts.examples[past])

    def judge(self, events: NDArray[np.int64], facts: Arrays | None) -> None:
        """Judge an event in each environment. They are all resets, or all steps, or nothing."""
        if not len(rows := events.nonzero()[0]):
            return
        turn, is_reset = _Turn(events, facts), events[rows[0]] == RESET
        if self._relays:
            for row in rows.tolist():
                with _naming(row):
                    info = _relay(self._relays[row], turn, row)
                self._latest[row] = self._list.append(info.get("verdict"), info.get("memory"))
        elif is_reset and not self._pasts:
            self._latest[rows] = 0
        else:
            self._latest[rows] = self._look_up(turn, rows)
            self._add_to_log(turn, rows, is_reset)

    def rulings(self) -> Rulings:
        """For each environment, the ruling on its latest event."""
        return self._list.rulings.at(self._latest)

    def explain(self, name: str, index: int) -> Explanation:
        """Why a norm or an argument stood as it did on the last step of one environment."""
        relay = self._relays[index] if self._relays else self._replayed(index)
        return relay.norms.explain(name)

    def _look_up(self, turn: _Turn, rows: Indices) -> Indices:
        """The numbers of these rows' rulings."""
        contexts, self._uses = np.zeros(len(rows), np.int64), self._uses + len(rows)
        if self._pasts:
            events = turn.events[rows]
            pasts = 0 if events[0] == RESET else self._later_pasts[self._latest[rows]]
            contexts = pasts * len(_EVENTS) + events
        if turn.facts is None:
            self._bare_reset = self._bare_reset or self._decide(turn, rows[0])
            return np.full(len(rows), self._bare_reset)
        if (keys := self.situations.keys(turn.facts, rows, contexts)) is None:
            return np.array([self._decide(turn, row) for row in rows.tolist()])

        numbers = self._table.get(keys)
        if numbers.min() < 0:
            unknown = np.flatnonzero(numbers < 0)
            new_keys, firsts = np.unique(keys[unknown], return_index=True)
            decided = [self._decide(turn, row) for row in rows[unknown[firsts]].tolist()]
            self._table.add(new_keys, np.array(decided))
            numbers = self._table.get(keys)
        if self._graded and not self._pasts:  # steps that are alike may differ in their degrees
            for place, verdict in enumerate(self._list.rulings.verdict[numbers]):
                if not self._graded.isdisjoint(verdict.violations):
                    numbers[place] = self._decide(turn, rows[place])
        return numbers

    def _decide(self, turn: _Turn, row: int) -> int:
        """Have the ordinary judge decide one environment's event. Returns the ruling's number."""
        event, facts = turn.events[row], None if turn.facts is None else row_of(turn.facts, row)
        verdict: Verdict | None = None
        with _naming(row):
            if self._pasts is None:
                return self._list.append(self._judge(facts or {}), None)
            if event == RESET:
                later = self._pasts.start(facts)
            else:
                past = int(self._later_pasts[self._latest[row]])
                ends = bool(event == TERMINATION), bool(event == TRUNCATION)
                verdict, later, _ = self._pasts.follow(past, facts, None, *ends)
        number = self._list.append(verdict, self._pasts.memories[later])
        self._later_pasts[number] = later
        return number

    def _add_to_log(self, turn: _Turn, rows: Indices, is_reset: bool) -> None:
        number = self._dropped_turns + len(self._log)
        self._log.append(turn)
        if is_reset:
            self._episode_starts[rows] = number
        else:
            self._explained_starts[rows] = self._episode_starts[rows] if self._pasts else number

    def _shorten_log(self) -> None:
        needless = int(self._explained_starts.min()) - self._dropped_turns
        del self._log[:needless]
        self._dropped_turns += needless

    def _replayed(self, row: int) -> Relay:
        """An ordinary wrapper that has been through one environment's latest events."""
        relay = Relay(self._judge, None, None)
        for turn in self._log[self._explained_starts[row] - self._dropped_turns :]:
            if turn.events[row]:
                _relay(relay, turn, row)
        return relay

    def _give_each_a_monitor(self) -> None:
        self._relays = [self._replayed(row) for row in range(self._size)]
        self._pasts, self._log = None, []


def _relay(relay: Relay, turn: _Turn, row: int) -> Info:
    """Put one environment's event through its wrapper, and return the judged `info`."""
    event = turn.events[row]
    info = {"facts": None if turn.facts is None else row_of(turn.facts, row)}
    if event == RESET:
        return relay.reset(None, info)
    ends = bool(event == TERMINATION), bool(event == TRUNCATION)
    return relay.step(None, (None, 0.0, *ends, info))


@contextmanager
def _naming(row: int) -> Iterator[None]:
    """Say which environment's facts were refused."""
    try:
        yield
    except FactError as error:
        raise type(error)(f"in environment {row}, {error.message}", error.help) from None
