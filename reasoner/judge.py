"""The judge: facts in, a verdict out."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

from norms_dsl import NormError, Program, load_file, load_sources, load_text
from norms_dsl.source import Source
from reasoner.core.engine import Engine
from reasoner.core.inputs.facts import Facts
from reasoner.core.overrides import Overrides
from reasoner.core.trace import Trace
from reasoner.core.verdict import Verdict
from reasoner.io.files import StrPath
from reasoner.tables import RowProgress, TableLike

if TYPE_CHECKING:
    from pandas import DataFrame

    from reasoner.argumentation.framework import Framework
    from reasoner.audit.compare import LogDiff
    from reasoner.audit.run import Findings
    from reasoner.audit.summary import Summary
    from reasoner.explain.explanation import Explanation


class Judge:
    """Decides the status of each norm of a program, in any situation.

    >>> judge = Judge.from_text('''
    ...     input smoking, outdoors
    ...     norm no_smoking: forbid smoking
    ...     norm open_air: permit smoking when outdoors
    ... ''')
    >>> judge({"smoking": True})["no_smoking"].status
    'violated'
    >>> judge({"smoking", "outdoors"})
    Verdict({'no_smoking': 'defeated', 'open_air': 'granted'}, cost=0.0)

    A judge may be shared between threads, and pickles as its source text. It remembers at most
    `cache_size` situations, and as many for each debate; fewer if they would take much memory.
    """

    def __init__(self, program: Program, cache_size: int = 2**16) -> None:
        if not isinstance(program, Program):
            raise TypeError("make a judge with `Judge.from_file(path)` or `Judge.from_text(text)`")
        self.program, self._cache_size = program, cache_size
        self._engine = engine = Engine(program, cache_size)
        self._read, self._measure = engine.reader.read, engine.measure_atoms
        self._decide, self._neutral = engine.decide, engine.override_codes.neutral

    @classmethod
    def from_file(cls, path: StrPath, semantics: str | None = None) -> Self:
        """A judge for this file. `semantics`, grounded or preferred, overrules the file's own."""
        return cls(load_file(path, semantics))

    @classmethod
    def from_text(cls, text: str, semantics: str | None = None) -> Self:
        """A judge for this source text. Its includes are relative to the working directory."""
        return cls(load_text(text, semantics))

    def __call__(self, facts: Facts, overrides: Overrides | None = None) -> Verdict:
        """The verdict on `facts`: a mapping from inputs to values, or the set of the true flags.

        `overrides` maps norms to `"on"`, `"off"` or `"none"`.
        """
        readings = self._read(facts)
        switches = self._engine.override_codes.switches(overrides) if overrides else self._neutral
        decision = self._decide(self._measure(readings), switches)
        return decision.verdict or self._engine.verdict(decision, readings)

    def trace(self, facts: Facts, overrides: Overrides | None = None) -> Trace:
        """The verdict on `facts`, with the truth of each part of each condition."""
        return self._engine.trace(facts, overrides)

    def explain(self, name: str, facts: Facts, overrides: Overrides | None = None) -> "Explanation":
        """Why the norm `name` has its status on `facts`, or the argument `name` its label."""
        from reasoner.explain.explanation import explain

        return explain(name, self.trace(facts, overrides))

    def framework(self, facts: Facts, overrides: Overrides | None = None) -> "Framework[str]":
        """The norms and arguments that `facts` make present, with their attacks, for any solver."""
        from reasoner.explain.framework import framework_of

        return framework_of(self.trace(facts, overrides))

    def to_asp(self, facts: Facts, overrides: Overrides | None = None) -> str:
        """A program for plain clingo, whose answer set is the verdict on `facts`."""
        from reasoner.explain.export import to_asp

        return to_asp(self.trace(facts, overrides))

    def to_dot(self, facts: Facts | None = None, overrides: Overrides | None = None) -> str:
        """All norms and arguments as a Graphviz graph, with their labels if there are `facts`."""
        from reasoner.explain.drawing import debate_to_dot

        trace = None if facts is None else self.trace(facts, overrides)
        return debate_to_dot(self.program, self._engine.circuit.nodes, trace)

    def audit(
        self,
        frame: TableLike,
        arguments: bool = False,
        keep: Sequence[str] = (),
        progress: RowProgress | None = None,
    ) -> "DataFrame":
        """The verdict on each row of `frame`, which is a DataFrame, a file's path or a `Table`.

        The result has the columns of `norm audit -o`, and a DataFrame's own index. `arguments` adds
        each argument's label, and `keep` names columns to copy. `progress(share, rows)` is called
        as the table is read. A row that cannot be judged is a `TableError`, which names it.
        """
        from reasoner.audit.run import to_frame

        return to_frame(self.findings(frame, keep, progress), frame, arguments, _names(keep))

    def summarise(
        self,
        table: TableLike,
        *,
        output: StrPath | None = None,
        report: StrPath | None = None,
        arguments: bool = False,
        keep: Sequence[str] = (),
        progress: RowProgress | None = None,
    ) -> "Summary":
        """Audit a table in constant memory, and return the counts by norm.

        It also writes what `audit` would return to the table file `output`, and an HTML page with
        reasons and samples to `report`, if those are given. The rest is as for `audit`.
        """
        from reasoner.audit.outputs import summarise

        return summarise(self._engine, table, output, report, arguments, _names(keep), progress)

    def compare(
        self, new: "Judge", table: TableLike, progress: RowProgress | None = None
    ) -> "LogDiff":
        """Count the rows of `table` on which the judge `new` gives another status or cost."""
        from reasoner.audit.compare import compare
        from reasoner.audit.run import audit_chunks

        if not isinstance(new, Judge):
            raise NormError(f"a judge is compared with another `Judge`, not `{type(new).__name__}`")
        return compare(audit_chunks([self._engine, new._engine], table, (), progress))

    def findings(
        self, table: TableLike, keep: Sequence[str] = (), progress: RowProgress | None = None
    ) -> "Iterator[Findings]":
        """Each chunk of the table's rows, with the `Batch` of verdicts on it. `audit` is made of
        these.
        """
        from reasoner.audit.run import audit_chunks

        return (one for (one,) in audit_chunks([self._engine], table, _names(keep), progress))

    def __reduce__(self) -> tuple[Any, ...]:
        sources = [(source.name, source.text) for source in self.program.sources]
        return _restore, (type(self), sources, self.program.semantics, self._cache_size)

    def __repr__(self) -> str:
        return f"<Judge of {self.program.sources[-1].name}>"


def _restore(
    cls: type[Judge], sources: list[tuple[str, str]], semantics: str, cache_size: int
) -> Judge:
    return cls(load_sources((Source(*source) for source in sources), semantics), cache_size)


def _names(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
