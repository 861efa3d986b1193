"""One framework, grounded in clingo under some encodings."""

from collections import deque
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing

from reasoner.argumentation.encodings import encoding
from reasoner.argumentation.graph import Extension, Graph
from reasoner.io.asp import ground
from reasoner.io.time_limit import check_time

# Two to four times as fast as the defaults on hard instances, where SAT preprocessing only costs.
_TUNING = ("--models=0", "--configuration=crafty", "--sat-prepro=no", "--no-backprop")


class Search:
    def __init__(
        self, graph: Graph, *encodings: str, options: Sequence[str] = (), extra: str = ""
    ) -> None:
        attacks = (f"att({y},{x})." for x, attackers in enumerate(graph) for y in attackers)
        facts = f"arg(0..{len(graph) - 1}). {''.join(attacks)} {extra}"
        self._control = ground(encoding(*encodings), facts, options=[*_TUNING, *options])

    def literals(self, name: str, arity: int = 1) -> list[int]:
        """The solver's literal for each atom of a predicate, in the order of its arguments."""
        atoms = self._control.symbolic_atoms.by_signature(name, arity)
        numbered = (([one.number for one in atom.symbol.arguments], atom.literal) for atom in atoms)
        return [literal for _, literal in sorted(numbered)]

    def forbid(self, literals: Sequence[int]) -> None:
        """From now on, no answer makes all of these true."""
        with self._control.backend() as backend:
            backend.add_rule([], literals)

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
