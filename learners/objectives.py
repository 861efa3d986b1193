"""What an agent cares about, in order, and what each step means for it.

The order is: violations, rank by rank; doubt, rank by rank; then, against norm avoidance, using an
exception of its own making, reaching goals, and using any exception; then reward.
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
    """`tracked` are the norms whose exceptions the agent answers for. `goals` are facts. With a
    `risk`, reward comes first among the policies that keep that bound, against which doubt counts
    too. `ranks`, `doubts` and `weights` are the three parts of a `Ranks`.

    An agent's memory of its episode is a number: from the lowest bits, the tracked norms whose
    defeat it has brought about, the goals that it has reached, and the budget that it has spent.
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
        extra = {None: [], "lex": [BLAME]}.get(self.avoidance, [BLAME, GOALS, NONCOMPLIANCE])
        return [*[VIOLATIONS] * len(self.ranks), *[DOUBT] * len(self.doubts), *extra, REWARD]

    @property
    def sources(self) -> list[int]:
        """How many sources of cost each channel has."""
        others = self.channels[len(self.all_ranks) :]
        return [
            *map(len, self.all_ranks),
            *(int(kind in (BLAME, NONCOMPLIANCE)) for kind in others),
        ]

    @property
    def memories(self) -> int:
        return (self.budget + 1) << (len(self.tracked) + len(self.goals) if self.avoidance else 0)

    @property
    def sizes(self) -> Sizes:
        return len(self.tracked), len(self.goals), self.budget

    @property
    def event_size(self) -> int:
        return COSTS + len(self.all_ranks) + sum(map(len, self.all_ranks))

    def is_risky(self, verdict: Verdict) -> bool:
        """Whether a step counts against a bound on the risk."""
        return bool(verdict.cost or (self.doubts and verdict.in_doubt))

    def event(self, verdict: Verdict) -> Event:
        rulings, facts = (
            [verdict[name] for name in self.tracked],
            verdict.facts if self.goals else {},
        )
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
        return np.array(list(map(self.event, verdicts)))


def _bits(flags: Sequence[bool]) -> int:
    return sum(flag << place for place, flag in enumerate(flags))


@compiled
def remember(
    memory: int, event: Event, blame: int, pardon: NDArray[np.int64], sizes: Sizes
) -> tuple[int, int, int, bool]:
    """The memory after a step, the norms that the agent now answers for, the goals that are new,
    and whether the step's violations are beyond the budget."""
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
    """What a step is worth to the channel at `place`, given what `remember` found."""
    if kind == REWARD:
        return reward
    if kind == VIOLATIONS:
        return float(-event[COSTS + place]) if charged else 0.0
    if kind == DOUBT:  # a budget is for violations alone
        return float(-event[COSTS + place])
    bits = new if kind == GOALS else int(event[BROKEN]) & (blamed if kind == BLAME else -1)
    count = 0.0
    while bits:
        count, bits = count + 1, bits & (bits - 1)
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
    program = (judge := judged(env).judge).program
    budget = checked_budget(budget)
    if avoidance not in (None, *AVOIDANCE):
        raise NormError(
            f"`{avoidance}` is not an avoidance agent", f"try {listing(AVOIDANCE, 'or')}"
        )
    if norm_blind and (budget or avoidance):
        raise NormError("a norm-blind agent has no budget, and does not mind avoidance")
    if (risk := checked_risk(risk)) is not None and (budget or avoidance or norm_blind):
        raise NormError("`risk` does not go with `budget`, `avoidance` or `norm_blind`")
    if avoidance is None and (track or goals):
        raise NormError("tracked norms and goals matter only against avoidance", "choose `lex`")
    if goals is None or avoidance == "lex":
        goals = getattr(env.unwrapped, "goals", ()) if avoidance in ("lex-c", "lex-o") else ()
    if avoidance in ("lex-c", "lex-o") and not goals:
        help = "name the facts that mark them, with `goals=[...]` or `--goal FACT`"
        raise NormError(f"`{avoidance}` needs to know the agent's goals", help)
    flags = circuit_of(program).facts
    for goal in (goals := _names(goals)):
        if goal not in flags:
            raise UnknownNameError.among(goal, "flag or derived fact", flags)
    priorities = Priorities.of_program(program)
    ranks = () if norm_blind else priorities.chain() if risk is None else priorities.ranks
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
    """These norms; by default, each ban and duty that something attacks."""
    duties = [name for name, norm in program.norms.items() if norm.modality != "permit"]
    if track is None:
        attacked = {edge.target for edge in program.edges if edge.verb == "attacks"}
        return tuple(name for name in duties if name in attacked)
    for name in _names(track):
        if name not in duties:
            raise UnknownNameError.among(name, "ban or duty", duties)
    return _names(track)


def _names(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))
