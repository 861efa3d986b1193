"""One ground program in clingo, solved any number of times."""

from collections import deque
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing

from reasoner.argumentation.encodings import Program
from reasoner.argumentation.graph import Extension
from reasoner.io.asp import ground
from reasoner.io.time_limit import check_time

BY_PREFERENCE = "--heuristic=Domain,98"  # the option that makes `prefer` count

# Hard frameworks are like random formulas: rare restarts and a long memory for conflicts are
# several times as fast as the defaults, and SAT preprocessing only costs.
_TUNING = (
    *("--models=0", "--configuration=crafty", "--sat-prepro=no", "--no-backprop"),
    *("--restarts=x,500,1.5", "--score-other=all", "--score-res=min"),
)


class Search:
    def __init__(self, program: Program, *options: str) -> None:
        heuristic = () if BY_PREFERENCE in options else ("--heuristic=Vsids,98",)
        self._control = ground(str(program), options=[*_TUNING, *heuristic, *options])

    def new_switch(self) -> int:
        """A free atom, to make some constraints depend on an assumption."""
        with self._control.backend() as backend:
            backend.add_rule([switch := backend.add_atom()], choice=True)
        return int(switch)

    def forbid(self, literals: Sequence[int]) -> None:
        """From now on, no answer makes all of these true."""
        with self._control.backend() as backend:
            backend.add_rule([], literals)

    def try_first(self, atoms: Iterable[int], urgency: int) -> None:
        """Start the next search by deciding these, before any of a lower urgency."""
        from clingo import HeuristicType

        with self._control.backend() as backend:
            for atom in atoms:
                backend.add_heuristic(atom, HeuristicType.Init, urgency, urgency, [])

    def answers(self, assumptions: Iterable[int] = ()) -> Generator[Extension, None, None]:
        """The numbers that each answer set shows, computed as they are asked for."""
        with self._control.solve(list(assumptions), yield_=True, async_=True) as handle:
            while True:
                check_time()
                handle.resume()
                while not handle.wait(0.05):  # Python sees Ctrl-C only between waits
                    check_time()
                if (model := handle.model()) is None:
                    break
                yield frozenset(symbol.number for symbol in model.symbols(shown=True))
            if not handle.get().exhausted:
                raise RuntimeError("clingo stopped before the end of its search")

    def first(self, assumptions: Iterable[int] = ()) -> Extension | None:
        with closing(self.answers(assumptions)) as answers:
            return next(answers, None)

    def last(self) -> Extension:
        """Under brave or cautious reasoning, the last answer holds the consequences."""
        (consequences,) = deque(self.answers(), maxlen=1)
        return consequences
