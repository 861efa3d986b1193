"""Which learner each agent of a society has, and how they are all stored.

A *seat* is one agent's view of a parallel environment. A tabular agent has a learner of its own.
Deep agents with the same spaces, rules and selfishness are a *team*, and share one. A learner's
*place* is its index in the society's list of learners.
"""

from collections.abc import Callable, Collection
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

from gymnasium import spaces

from learners.agent_files import (
    Arrays,
    Contents,
    Settings,
    blaming_damage_on,
    digest_of_rules,
    require_fit,
    spaces_of,
    under_prefix,
    with_prefix,
)
from learners.enforcement import Enforcement
from learners.society.tabular import TabularLearner
from learners.society.worlds import Learner
from learners.tabular.spaces import suits_a_table
from norms_dsl import NormError
from reasoner.gym.parallel.judging import Agent
from reasoner.gym.parallel.seats import Seat


class _Stored(NamedTuple):
    """A learner from the file at `path`. It is restored when one of its agents first has a seat."""

    contents: Contents
    path: Path


class Members:
    """The learners of a society. An agent gets one when it is first met.

    Args:
        selfish: The names of the selfish agents, as text; or True for all.
        enforcement: How those are fined.
        new_seed: Gives a seed for a new network.
    """

    def __init__(
        self, selfish: Collection[str] | bool, enforcement: Enforcement, new_seed: Callable[[], int]
    ) -> None:
        self.selfish = selfish
        self.enforcement = enforcement
        self._new_seed = new_seed
        self._learners: list[Learner | _Stored] = []
        self._places: dict[str, int] = {}  # each learner's place, by its agent's name as text
        self._teams: dict[str, int] = {}  # each deep learner's place, by `_team_of`
        self.by_agent: dict[Agent, Learner] = {}  # of the agents that have been met
        self._by_seat = WeakKeyDictionary[Seat, Learner]()
        self._spaces: dict[Agent, object] = {}
        self._masked: set[str] = set()  # the names of those that have been given action masks

    def knows(self, agent: Agent) -> bool:
        """Whether this agent has a learner, restored or not."""
        return str(agent) in self._places

    def is_welcome(self, seat: Seat) -> bool:
        """Whether a seat's agent has a learner, or can share that of a team."""
        return self.knows(seat.agent) or _team_of(seat, self.is_selfish(seat.agent)) in self._teams

    def has_masks(self, agent: Agent) -> bool:
        """Whether this agent has been given an action mask as it entered."""
        return str(agent) in self._masked

    def is_selfish(self, agent: Agent) -> bool:
        """Whether this agent minds only its reward and its fines."""
        return self.selfish if isinstance(self.selfish, bool) else str(agent) in self.selfish

    def learner_of(self, seat: Seat) -> Learner:
        """Return the learner of a seat's agent. It is made or restored on first use."""
        if seat.info.get("action_mask") is not None:
            self._masked.add(str(seat.agent))
        if (learner := self._by_seat.get(seat)) is None:
            if self._spaces.setdefault(seat.agent, spaces_of(seat)) != spaces_of(seat):
                message = f"`{seat.agent}` has other spaces in another copy of the environment"
                raise NormError(message)
            learner = self._by_seat[seat] = self.by_agent[seat.agent] = self._meet(seat)
        return learner

    def _meet(self, seat: Seat) -> Learner:
        """Return the learner for a new seat, after making or restoring it if need be."""
        enforcement = self.enforcement if self.is_selfish(seat.agent) else None
        if not self.knows(seat.agent):
            self._places[str(seat.agent)] = self._place_for(seat, enforcement)
        place = self._places[str(seat.agent)]
        learner = self._learners[place]
        if isinstance(learner, _Stored):
            learner = self._learners[place] = _restored(learner, seat, enforcement)
        return learner

    def _place_for(self, seat: Seat, enforcement: Enforcement | None) -> int:
        """Return the place of a new agent's learner: its team's, or else a new one."""
        if suits_a_table(seat):
            self._learners.append(TabularLearner(seat, enforcement))
            return len(self._learners) - 1
        team = _team_of(seat, is_selfish=enforcement is not None)
        if team not in self._teams:
            from learners.society.deep import DeepLearner

            self._learners.append(DeepLearner.new(seat, enforcement, self._new_seed()))
            self._teams[team] = len(self._learners) - 1
        return self._teams[team]

    def contents(self) -> Contents:
        """Return the settings and arrays to save. Array names start with their learner's place."""
        by_learner = [
            learner.contents if isinstance(learner, _Stored) else learner.contents()
            for learner in self._learners
        ]
        settings = {
            "kind": "society",
            "selfish": self.selfish if isinstance(self.selfish, bool) else sorted(self.selfish),
            "fine": self.enforcement.fine,
            "detection": self.enforcement.detection,
            "agents": self._places,
            "teams": self._teams,
            "masked": sorted(self._masked),
            "learners": [contents.settings for contents in by_learner],
        }
        arrays = {
            name: array
            for place, contents in enumerate(by_learner)
            for name, array in with_prefix(f"{place}/", contents.arrays).items()
        }
        return Contents(settings, arrays)

    @classmethod
    def restored(
        cls, settings: Settings, arrays: Arrays, path: Path, new_seed: Callable[[], int]
    ) -> Self:
        """The members that have these `contents`, which are from the file at `path`."""
        selfish = settings["selfish"]
        enforcement = Enforcement.checked(settings["fine"], settings["detection"])
        members = cls(selfish if isinstance(selfish, bool) else set(selfish), enforcement, new_seed)
        for place, own in enumerate(settings["learners"]):
            own_arrays = under_prefix(f"{place}/", arrays)
            contents = Contents({"format": settings["format"], **own}, own_arrays)
            members._learners.append(_Stored(contents, path))
        members._places = dict(settings["agents"])
        members._teams = dict(settings["teams"])
        members._masked = set(settings["masked"])
        places = {*members._places.values(), *members._teams.values()}
        if not places <= set(range(len(members._learners))):
            raise ValueError("places")
        return members


def _restored(stored: _Stored, seat: Seat, enforcement: Enforcement | None) -> Learner:
    """Rebuild a stored learner, after checking that it fits this seat's spaces and rules."""
    with blaming_damage_on(stored.path):
        settings = stored.contents.settings
        require_fit(settings, seat, f"the agent `{seat.agent}` in `{stored.path}`")
        if settings["kind"] == "tabular":
            return TabularLearner.restored(seat, enforcement, stored.contents)
        from learners.society.deep import DeepLearner

        return DeepLearner.restored(seat, enforcement, stored.contents)


def _team_of(seat: Seat, is_selfish: bool) -> str:
    """Return a hash that is the same for agents with the same spaces, rules and selfishness."""
    actions = seat.action_space
    bounds = (
        [actions.low.tolist(), actions.high.tolist()] if isinstance(actions, spaces.Box) else []
    )
    described = ascii([spaces_of(seat), bounds, digest_of_rules(seat), is_selfish])
    return blake2b(described.encode(), digest_size=8).hexdigest()
