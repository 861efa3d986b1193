"""Running clingo on one ground program, any number of times.

An atom is a positive number, and a literal is an atom or its negative. An *assumption* is a literal
that must be true in one search only.
"""

from collections import deque
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing

from reasoner.argumentation.encodings import Program
from reasoner.argumentation.graph import Extension
from reasoner.io.asp import ground
from reasoner.io.time_limit import check_time

BY_PREFERENCE = "--heuristic=Domain,98"  # without this option, clingo ignores `Program.prefer`

# Hard frameworks are like random formulas: rare restarts and a long memory for conflicts are
# several times as fast as the defaults, and SAT preprocessing only costs.
_TUNING = (
    "--models=0",
    "--configuration=crafty",
    "--sat-prepro=no",
    "--no-backprop",
    "--restarts=x,500,1.5",
    "--score-other=all",
    "--score-res=min",
)


class Search:
    """An incremental clingo solver for a `program`, with further command-line `options`."""

    def __init__(self, program: Program, *options: str) -> None:
        heuristic = () if BY_PREFERENCE in options else ("--heuristic=Vsids,98",)
        self._control = ground(str(program), options=[*_TUNING, *heuristic, *options])

    def new_switch(self) -> int:
        """Add a free atom. A constraint that includes it can be turned on or off by assumption."""
        with self._control.backend() as backend:
            switch = backend.add_atom()
            backend.add_rule([switch], choice=True)
        return int(switch)

    def forbid(self, literals: Sequence[int]) -> None:
        """Add a constraint, so that no later answer set makes all of these literals true."""
        with self._control.backend() as backend:
            backend.add_rule([], literals)

    def try_first(self, atoms: Iterable[int], priority: int) -> None:
        """Have the next search start by deciding these atoms, before any of a lower priority."""
        from clingo import HeuristicType

        with self._control.backend() as backend:
            for atom in atoms:
                backend.add_heuristic(atom, HeuristicType.Init, priority, priority, [])

    def answers(self, assumptions: Iterable[int] = ()) -> Generator[Extension, None, None]:
        """Yield the numbers that each answer set shows, searching for one at a time."""
        with self._control.solve(list(assumptions), yield_=True, async_=True) as handle:
            while True:
                check_time()
                handle.resume()
                while not handle.wait(0.05):  # Python sees Ctrl-C only between waits
                    check_time()
                model = handle.model()
                if model is None:
                    break
                yield frozenset(symbol.number for symbol in model.symbols(shown=True))
            if not handle.get().exhausted:
                raise RuntimeError("clingo stopped before the end of its search")

    def first(self, assumptions: Iterable[int] = ()) -> Extension | None:
        """Return the numbers that the first answer set shows, or None if there is none."""
        with closing(self.answers(assumptions)) as answers:
            return next(answers, None)

    def last(self) -> Extension:
        """Return the last answer, which under brave or cautious reasoning is the consequences."""
        (consequences,) = deque(self.answers(), maxlen=1)
        return consequences
