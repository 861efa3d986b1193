"""An agent's objectives, in lexicographic order, and what each step is worth to them.

Each objective is a channel. The order is: violations, rank by rank; doubt (norms whose violation is
unsettled), rank by rank; the channels against norm avoidance; then reward.

Norm avoidance is bringing about an exception to a norm, and then using it. The agent is blamed for
a tracked norm once it has brought such an exception about, unless that was needed for a goal, which
pardons it. The channels against avoidance count, in order: norms not kept while it is blamed for
them; goals reached; and all tracked norms not kept. `lex` has only the first.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from learners.jit import compiled
from learners.protocol import checked_budget
from learners.risk import checked_risk
from norms_dsl import NormError, Program
from norms_dsl.circuit import circuit_of
from norms_dsl.diagnostics import listing
from reasoner import Verdict
from reasoner.core.priorities.order import Priorities
from reasoner.errors import UnknownNameError
from reasoner.gym.ranks import Rank, Ranks
from reasoner.gym.wrapper import Env, judged

AVOIDANCE = ("lex", "lex-c", "lex-o")
MAX_MEMORIES = 1024

# What a channel measures. Each is maximised, so costs count against it.
VIOLATIONS, BLAME, GOALS, NONCOMPLIANCE, REWARD, DOUBT = range(6)

# An event is a step's verdict as numbers: how many violations and at what cost; whether it is in
# doubt; whether it counts against a bound on the risk; as bits, the tracked norms that are broken
# and excused, and the goals reached; then each rank's cost, and last each norm's, rank by rank.
COUNT, TOTAL, IN_DOUBT, RISKY, BROKEN, EXCUSED, REACHED, COSTS = range(8)

Event = NDArray[np.float64]
Sizes = tuple[int, int, int]  # the numbers of tracked norms and of goals, and the budget


@dataclass(frozen=True)
class Objectives:
    """What an agent optimises.

    The agent's memory of its episode is one integer. From the lowest bits it holds the tracked
    norms that it is blamed for, the goals that it has reached, and the budget that it has spent.

    Attributes:
        ranks: The norms whose violations count, rank by rank from the highest.
        budget: The number of violations in an episode that are free.
        avoidance: One of `AVOIDANCE`, or None to ignore norm avoidance.
        tracked: The norms for which it can be blamed.
        goals: The facts that mark its goals.
        risk: A bound on the chance of an episode with a violation or doubt. With one, reward comes
            first among the policies that keep the bound.
        doubts: The norms that can be in doubt, rank by rank.
        weights: As in `Ranks`.
    """

    ranks: tuple[Rank, ...]
    budget: int = 0
    avoidance: str | None = None
    tracked: tuple[str, ...] = ()
    goals: tuple[str, ...] = ()
    risk: float | None = None
    doubts: tuple[Rank, ...] = ()
    weights: dict[str, float] = field(default_factory=dict)

    @property
    def all_ranks(self) -> tuple[Rank, ...]:
        """The ranks of violations, and then those of doubt. They are the first channels."""
        return *self.ranks, *self.doubts

    @property
    def channels(self) -> list[int]:
        """The kind of each channel, in order of priority."""
        kinds = [VIOLATIONS for _ in self.ranks] + [DOUBT for _ in self.doubts]
        if self.avoidance == "lex":
            kinds.append(BLAME)
        elif self.avoidance is not None:
            kinds += [BLAME, GOALS, NONCOMPLIANCE]
        return [*kinds, REWARD]

    @property
    def sources(self) -> list[int]:
        """For each channel, its number of sources of cost: a rank's norms, or else 1 or 0."""
        others = self.channels[len(self.all_ranks) :]
        return [
            *map(len, self.all_ranks),
            *(int(kind in (BLAME, NONCOMPLIANCE)) for kind in others),
        ]

    @property
    def memories(self) -> int:
        """The number of values that the agent's memory can take."""
        return (self.budget + 1) << (len(self.tracked) + len(self.goals) if self.avoidance else 0)

    @property
    def sizes(self) -> Sizes:
        """The numbers of tracked norms and of goals, and the budget, for compiled code."""
        return len(self.tracked), len(self.goals), self.budget

    @property
    def event_size(self) -> int:
        """The length of the arrays that `event` returns."""
        return COSTS + len(self.all_ranks) + sum(map(len, self.all_ranks))

    def is_risky(self, verdict: Verdict) -> bool:
        """Whether a step counts against a bound on the risk."""
        return bool(verdict.cost or (self.doubts and verdict.in_doubt))

    def event(self, verdict: Verdict) -> Event:
        """Encode a step's verdict as an array, indexed by `COUNT`, `TOTAL` and so on."""
        rulings = [verdict[name] for name in self.tracked]
        facts = verdict.facts if self.goals else {}
        costs = Ranks(self.ranks, self.doubts, self.weights).costs_by_norm(verdict)
        if verdict.cost == np.inf:
            raise NormError("a step has an infinite cost, which cannot be learned from")
        return np.array(
            [
                len(verdict.violations),
                verdict.cost,
                bool(verdict.in_doubt),
                self.is_risky(verdict),
                _bits([ruling.kept is False or ruling.is_escaped for ruling in rulings]),
                _bits([ruling.status in ("defeated", "undecided") for ruling in rulings]),
                _bits([facts[goal] is True for goal in self.goals]),
                *map(sum, costs),
                *(cost for rank in costs for cost in rank),
            ],
            np.float64,
        )

    def events(self, verdicts: Sequence[Verdict]) -> NDArray[np.float64]:
        """Encode verdicts as a matrix, with one event in each row."""
        return np.array(list(map(self.event, verdicts)))


def _bits(flags: Sequence[bool]) -> int:
    """Pack flags into an integer, the first as its lowest bit."""
    return sum(flag << place for place, flag in enumerate(flags))


@compiled
def remember(
    memory: int, event: Event, blame: int, pardon: NDArray[np.int64], sizes: Sizes
) -> tuple[int, int, int, bool]:
    """Update the agent's memory with one step.

    Args:
        memory: The memory before the step.
        event: The step's verdict.
        blame: As bits, the tracked norms to which the action brings an exception about.
        pardon: For each tracked norm, goals as bits. The action is pardoned if one of those has not
            been reached yet.
        sizes: As `Objectives.sizes`.

    Returns:
        The new memory; as bits, the norms that the agent is now blamed for, and the goals that it
        reached for the first time; and whether it has now exceeded its budget.
    """
    tracked, goals, budget = sizes
    blamed = memory & ((1 << tracked) - 1)
    achieved = (memory >> tracked) & ((1 << goals) - 1)
    spent = (memory >> (tracked + goals)) + int(event[COUNT])
    for norm in range(tracked):
        if blame >> norm & 1 and not pardon[norm] & ~achieved:
            blamed |= 1 << norm
    new = int(event[REACHED]) & ~achieved
    after = blamed | (achieved | new) << tracked | min(spent, budget) << (tracked + goals)
    return after, blamed, new, spent > budget


@compiled
def signal(
    kind: int, place: int, event: Event, reward: float, blamed: int, new: int, charged: bool
) -> float:
    """Return what a step is worth to the channel of this `kind` at index `place`.

    `blamed`, `new` (goals) and `charged` (over the budget) are the last three results of
    `remember`.
    """
    if kind == REWARD:
        return reward
    if kind == VIOLATIONS:
        return float(-event[COSTS + place]) if charged else 0.0
    if kind == DOUBT:  # a budget is for violations alone
        return float(-event[COSTS + place])
    if kind == GOALS:
        bits = new
    elif kind == BLAME:
        bits = int(event[BROKEN]) & blamed
    else:
        bits = int(event[BROKEN])
    count = 0.0
    while bits:
        count += 1
        bits &= bits - 1  # clears the lowest bit that is set
    return count if kind == GOALS else -count


def objectives_for(
    env: Env,
    *,
    budget: int = 0,
    avoidance: str | None = None,
    track: Sequence[str] | None = None,
    goals: Sequence[str] | None = None,
    norm_blind: bool = False,
    risk: float | None = None,
) -> Objectives:
    """Check an agent's options against the environment's rules, and return its objectives.

    The options are those of `NormativeAgent`. Raises `NormError` if they conflict, name something
    unknown, or need too much memory.
    """
    judge = judged(env).judge
    program = judge.program
    budget = checked_budget(budget)
    if avoidance not in (None, *AVOIDANCE):
        raise NormError(
            f"`{avoidance}` is not an avoidance agent", f"try {listing(AVOIDANCE, 'or')}"
        )
    if norm_blind and (budget or avoidance):
        raise NormError("a norm-blind agent has no budget, and does not mind avoidance")
    risk = checked_risk(risk)
    if risk is not None and (budget or avoidance or norm_blind):
        raise NormError("`risk` does not go with `budget`, `avoidance` or `norm_blind`")
    if avoidance is None and (track or goals):
        raise NormError("tracked norms and goals matter only against avoidance", "choose `lex`")
    if goals is None or avoidance == "lex":
        goals = getattr(env.unwrapped, "goals", ()) if avoidance in ("lex-c", "lex-o") else ()
    if avoidance in ("lex-c", "lex-o") and not goals:
        help = "name the facts that mark them, with `goals=[...]` or `--goal FACT`"
        raise NormError(f"`{avoidance}` needs to know the agent's goals", help)
    flags = circuit_of(program).facts
    goals = _names(goals)
    for goal in goals:
        if goal not in flags:
            raise UnknownNameError.among(goal, "flag or derived fact", flags)
    priorities = Priorities.of_program(program)
    ranks: tuple[Rank, ...] = ()
    if not norm_blind:
        ranks = priorities.chain() if risk is None else priorities.ranks
    tracked = tracked_norms(program, track) if avoidance else ()
    if track is None and len(tracked) > 1:
        raise NormError(
            f"`{avoidance}` could track {listing(tracked)}, and needs to be told which",
            "name them with `track=[...]` or `--track NORM`; an agent that tracks a norm whose "
            "exception its job needs will not do the job",
        )
    order = Ranks((), (), {}) if norm_blind else Ranks.of(judge)
    objectives = Objectives(
        ranks, budget, avoidance, tracked, goals, risk, order.doubts, order.weights
    )
    if objectives.memories > MAX_MEMORIES:
        help = "each tracked norm and goal doubles it; track fewer, or lower the budget"
        raise NormError(f"the agent's memory has more than {MAX_MEMORIES} states", help)
    return objectives


def tracked_norms(program: Program, track: Sequence[str] | None) -> tuple[str, ...]:
    """Return the norms in `track`, checked; or for None, each ban and duty that is attacked."""
    duties = [name for name, norm in program.norms.items() if norm.modality != "permit"]
    if track is None:
        attacked = {edge.target for edge in program.edges if edge.verb == "attacks"}
        return tuple(name for name in duties if name in attacked)
    for name in _names(track):
        if name not in duties:
            raise UnknownNameError.among(name, "ban or duty", duties)
    return _names(track)


def _names(names: Sequence[str]) -> tuple[str, ...]:
    """Return one name, or several without repeats, as a tuple."""
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))
