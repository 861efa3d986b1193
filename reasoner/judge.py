"""The judge: facts in, a verdict out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import timedelta
from functools import partial
from marshal import dumps
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NoReturn, Self

from norms_dsl import NormError, Program, load_file, load_text, stored
from norms_dsl.circuit import Circuit
from norms_dsl.syntax.printer import show, show_rule
from reasoner.core.engine import CACHE_SIZE, Engine
from reasoner.core.inputs.facts import Facts
from reasoner.core.overrides import Overrides
from reasoner.core.trace import Trace
from reasoner.core.verdict import Verdict
from reasoner.errors import FactError
from reasoner.history.settings import Groups, LogSettings, groups_for
from reasoner.io.files import StrPath
from reasoner.tables import RowProgress, TableLike
from reasoner.tables.rows import row_as_facts

if TYPE_CHECKING:
    from pandas import DataFrame

    from reasoner.advice.advice import Advice
    from reasoner.argumentation.framework import Framework
    from reasoner.audit.compare import LogDiff
    from reasoner.audit.run import Findings
    from reasoner.audit.summary import Summary
    from reasoner.explain.explanation import Explanation
    from reasoner.history.log.replay import Replayed
    from reasoner.history.monitor.monitor import Monitor
    from reasoner.history.monitor.wiring import Wiring
    from reasoner.history.stream.event_stream import EventStream

# Facts are remembered by their `marshal` bytes, which tell True from 1 and 1.0 where a dict's keys
# would not. This version of the format depends on values alone.
_PLAIN, _PLAIN_FORMAT = frozenset({bool, int, float, str, type(None)}), 2
_MEMORY = 2**23  # bytes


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

    def __init__(self, program: Program, cache_size: int = CACHE_SIZE) -> None:
        if not isinstance(program, Program):
            raise TypeError("make a judge with `Judge.from_file(path)` or `Judge.from_text(text)`")
        self.program, self._cache_size = program, cache_size
        self._engine = engine = Engine(program, cache_size)
        if engine.circuit.preference_cycles:
            from reasoner.core.solver.preferences import refuse_preference_cycles

            refuse_preference_cycles(program)
        self._read, self._measure = engine.reader.read_for_verdict, engine.measure_atoms
        self._decided, self._neutral = engine.decided.get, engine.override_codes.neutral
        self._of_row = partial(row_as_facts, program)
        self._verdicts: dict[bytes, Verdict] = {}
        self._inputs = len(program.inputs) or -1
        self._values_of: Any = program.inputs and itemgetter(*program.inputs)
        self._room = _MEMORY if cache_size else 0
        self._entry_bytes = 400 + engine.partition.width + 60 * len(program.norms)
        self._wirings: dict[Groups, Wiring] = {}
        if self.has_history:
            self._read = partial(_refuse_bare_facts, engine.circuit)

    @classmethod
    def from_file(cls, path: StrPath, semantics: str | None = None) -> Self:
        """A judge for this file. `semantics`, grounded or preferred, overrules the file's own."""
        return cls(load_file(path, semantics))

    @classmethod
    def from_text(cls, text: str, semantics: str | None = None) -> Self:
        """A judge for this source text. Its includes are relative to the working directory."""
        return cls(load_text(text, semantics))

    @property
    def has_history(self) -> bool:
        """Whether the rules look back or have a deadline, so that one situation is not enough."""
        return self._engine.circuit.has_history

    @property
    def doubtful_norms(self) -> set[str]:
        """The bans and duties that a missing reading or a tie might leave in doubt."""
        return self._engine.doubtful_norms | self._engine.tied_norms

    def __call__(self, facts: Facts, overrides: Overrides | None = None) -> Verdict:
        """The verdict on `facts`: a mapping from inputs to values, or the set of the true flags.

        `overrides` maps norms to `"on"`, `"off"` or `"none"`.
        """
        key = None
        if self._verdicts and not overrides:
            try:
                is_whole = type(facts) is dict and len(facts) == self._inputs
                key = dumps(self._values_of(facts) if is_whole else [facts], _PLAIN_FORMAT)
            except (KeyError, ValueError):  # a stray name, or a type that is not plain
                pass
            else:
                if (verdict := self._verdicts.get(key)) is not None:
                    return verdict
        engine = self._engine
        readings = self._read(facts if type(facts) is dict else self._of_row(facts))
        switches = engine.override_codes.switches(overrides) if overrides else self._neutral
        known = self._decided(given := bytes(self._measure(readings)) + switches)
        decision = known or engine.decide_anew(given)
        verdict = decision[0] or engine.verdict(decision, readings)
        if known and self._room and not overrides:
            self._remember(facts, key, verdict)
        return verdict

    def _remember(self, facts: Facts, key: bytes | None, verdict: Verdict) -> None:
        """Keep the verdict on facts that are like earlier ones, so that they need no reading if
        they come again. A world that fills the room has too many situations for that to pay.
        """
        cells = facts.values() if type(facts) is dict else facts
        is_plain = type(facts) in (dict, set, frozenset) and _PLAIN.issuperset(map(type, cells))
        # An empty key turns the search on, and a key is made only after that.
        self._verdicts[key if key and is_plain else b""] = verdict
        self._room -= self._entry_bytes + len(key or b"")
        if self._room <= 0 or len(self._verdicts) > self._cache_size:
            self._room, self._verdicts = 0, {}

    def trace(self, facts: Facts, overrides: Overrides | None = None) -> Trace:
        """The verdict on `facts`, with the truth of each part of each condition."""
        read = self._read if self.has_history else self._engine.reader.read
        return self._engine.trace(read(self._of_row(facts)), overrides)

    def advise(
        self,
        facts: Facts,
        choose: Sequence[str] | None = None,
        options: Mapping[Any, Facts] | None = None,
        overrides: Overrides | None = None,
    ) -> "Advice":
        """Which options are permitted, given the `facts` that they share.

        The options are all values of the flags and choices in `choose`; or else `options`, which
        maps each one's name to the facts that it sets.

        >>> judge = Judge.from_text("input dark, lights \\n norm lit: oblige lights when dark")
        >>> judge.advise({"dark": True}, choose=["lights"]).permitted
        [{'lights': True}]
        """
        from reasoner.advice.advice import advise
        from reasoner.advice.judging import Situation

        overrides, shared = dict(overrides or {}), self._engine.reader.as_dict(self._of_row(facts))
        ways = partial(self, overrides=overrides), partial(self.trace, overrides=overrides)
        return advise(Situation(self._engine, shared, *ways), choose, options, overrides)

    def monitor(
        self,
        exact_groups: bool = False,
        loose_groups: bool = False,
        *,
        resume: StrPath | None = None,
        drop: Sequence[str] = (),
    ) -> "Monitor":
        """A monitor, which judges the steps of cases one at a time, and remembers them.

        By default, it refuses a step whose `text` case differs from a known one only in letter
        case.

        Args:
            exact_groups: Make `case` and `per` keep apart texts that differ in letter case or
                outer spaces.
            loose_groups: Make `case` take such texts to be one.
            resume: A file that `Monitor.save` wrote, to go on from. If the rules have been edited
                since, the monitor's `upgrade` says what it kept, began and dropped.
            drop: The norms whose open duties in that file are to be given up, after an edit.

        Raises:
            NormError: If that file is damaged, or has open duties that cannot go on under these
                rules and are not to be dropped.
        """
        from reasoner.history.monitor.monitor import Monitor

        groups = groups_for(exact_groups, loose_groups)
        if resume is not None:
            from reasoner.history.monitor.resuming import resume_file

            return resume_file(resume, self.program, groups, _names(drop))
        if drop:
            raise NormError("`drop` goes only with `resume`")
        return Monitor(self._wiring(groups))

    def stream(
        self,
        state: StrPath | None = None,
        *,
        id: str | None = None,
        lateness: timedelta | str | None = None,
        drop: Sequence[str] = (),
        exact_groups: bool = False,
        loose_groups: bool = False,
        dates: str | None = None,
        time_format: Sequence[str] = (),
        warn: Callable[[str], None] | None = None,
        refuse: Callable[[FactError], None] | None = None,
    ) -> "EventStream":
        """A monitor for a stream of events, which does all that `norm monitor` does.

        Args:
            state: A file in which it keeps all that it knows, and from which it goes on.
            id: The field that identifies an event. One that it has had is ignored.
            lateness: How long to hold events back, to put them in order; as in `"5m"`.
            drop: The norms whose open duties in the state are to be given up, after an edit.
            exact_groups: As for `monitor`.
            loose_groups: As for `monitor`.
            dates: As for a `Table`.
            time_format: As for a `Table`.
            warn: It is called with each warning. By default, that is one of Python's.
            refuse: It is called with the error for each event that cannot be taken. By default,
                that is a warning too.

        Raises:
            NormError: If the state is in use or damaged, or has open duties that cannot go on
                under these rules and are not to be dropped.
        """
        from reasoner.history.stream.event_stream import EventStream

        return EventStream(
            self.program,
            state,
            id=id,
            lateness=lateness,
            drop=_names(drop),
            exact_groups=exact_groups,
            loose_groups=loose_groups,
            dates=dates,
            time_format=_names(time_format),
            warn=warn,
            refuse=refuse,
        )

    def simulated_monitor(self) -> "Monitor":
        """A new monitor for steps that are made up, whose clock may leap years ahead."""
        from reasoner.history.monitor.monitor import Monitor

        return Monitor(self._wiring("strict"), is_simulated=True)

    def _wiring(self, groups: Groups) -> "Wiring":
        from reasoner.history.monitor.wiring import Wiring
        from reasoner.history.plan import Plan

        if groups not in self._wirings:
            self._wirings[groups] = Wiring(Plan(self._engine, groups))
        return self._wirings[groups]

    def replay(
        self,
        table: TableLike,
        row: int,
        changes: Mapping[str, Any] | None = None,
        overrides: Overrides | None = None,
        **settings: Any,
    ) -> "Replayed":
        """One `row` of an event log, from 1, after the earlier steps of its case.

        `changes` amend that row's facts, and `settings` are those of an event log, as for
        `audit`. The result has the row's `verdict`, and can `explain` it.
        """
        from reasoner.audit.auditor import Auditor
        from reasoner.history.log.replay import Replay
        from reasoner.io.workers import Workers
        from reasoner.tables.runs import Scratch
        from reasoner.tables.table import opened

        with opened(table) as source, closing(Scratch()) as scratch:
            log = LogSettings(**settings)
            auditor = Auditor(self._engine, source, log, scratch, Workers(), None)
            return Replay(auditor.log_of([row])).row(row, changes, overrides)

    def explain(self, name: str, facts: Facts, overrides: Overrides | None = None) -> "Explanation":
        """Why the norm `name` has its status on `facts`, or the argument `name` its label.

        `facts` may be a DataFrame's row, here and in each other call that takes them.
        """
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
        *,
        now: Any = None,
        closed: bool = False,
        exact_groups: bool = False,
        loose_groups: bool = False,
        order: str | None = None,
    ) -> "DataFrame":
        """The verdict on each row of `frame`, which is a DataFrame, a `Table`, or its `path`.

        The result has the columns of `norm audit -o`, and a DataFrame's own index. `arguments` adds
        each argument's label, and `keep` names columns to copy. `progress(share, rows)` is called
        as the table is read. A row that cannot be judged is a `TableError`, which names it.

        In an event log, each case is moved on to the time `now`, or else to the log's latest, and
        its last row is charged with the duties missed by then. Rows after `now` are left out.
        `closed` says that the cases are complete. `exact_groups` and `loose_groups` are as for
        `monitor`. `order` is `"oldest-first"` or `"newest-first"`, for rows with equal times.
        """
        from reasoner.audit.run import to_frame

        settings = LogSettings(now, closed, exact_groups, loose_groups, order)
        findings = self.findings(frame, keep, progress, **settings._asdict())
        return to_frame(findings, frame, arguments, _names(keep))

    def summarise(
        self,
        table: TableLike,
        *,
        output: StrPath | None = None,
        report: StrPath | None = None,
        duties: StrPath | None = None,
        arguments: bool = False,
        keep: Sequence[str] = (),
        progress: RowProgress | None = None,
        jobs: int = 1,
        scheduler: str | None = None,
        scratch: StrPath | None = None,
        **settings: Any,
    ) -> "Summary":
        """Audit a table a part at a time, and return the counts by norm.

        It also writes what `audit` would return to the table file `output`, an HTML page with
        reasons and samples to `report`, and a row for each duty to `duties`, if those are given.

        `jobs` processes share the work, or -1 for one on every core; or else the Dask cluster whose
        `scheduler` has this address. The result is the same. A long log is sorted on disk, within
        the folder `scratch`, which a cluster's workers must share.

        The rest, and the `settings` of an event log, are as for `audit`.
        """
        from reasoner.audit.outputs import Outputs, summarise
        from reasoner.io.workers import Workers

        outputs = Outputs(output, report, duties, arguments, _names(keep))
        log, workers = LogSettings(**settings), Workers(jobs, scheduler)
        return summarise(self._engine, table, outputs, log, workers, scratch, progress)

    def compare(
        self, new: "Judge", table: TableLike, progress: RowProgress | None = None, **settings: Any
    ) -> "LogDiff":
        """Count the rows of `table` on which the judge `new` gives another status or cost."""
        from reasoner.audit.compare import compare
        from reasoner.audit.run import audit_chunks

        if not isinstance(new, Judge):
            raise NormError(f"a judge is compared with another `Judge`, not `{type(new).__name__}`")
        engines, log = [self._engine, new._engine], LogSettings(**settings)
        return compare(audit_chunks(engines, table, (), progress, log, lists_duties=True))

    def findings(
        self,
        table: TableLike,
        keep: Sequence[str] = (),
        progress: RowProgress | None = None,
        **settings: Any,
    ) -> "Iterator[Findings]":
        """Each chunk of the table's rows, with the `Batch` of verdicts on it. `audit` is made of
        these.
        """
        from reasoner.audit.run import audit_chunks

        chunks = audit_chunks(
            [self._engine], table, _names(keep), progress, LogSettings(**settings)
        )
        return (one for (one,) in chunks)

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """A judge never changes, so a copy of an environment shares it."""
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        sources, semantics = stored.stored_sources(self.program), self.program.semantics
        return _restore, (type(self), sources, semantics, self._cache_size, stored.FORMAT)

    def _repr_html_(self) -> str:
        from reasoner.io import notebook

        norms = self.program.norms.items()
        rows = ((name, show_rule(norm), self.program.text(name)) for name, norm in norms)
        parts = [notebook.text(repr(self)), notebook.table(["norm", "rule", ""], rows)]
        return notebook.page(*parts, notebook.picture(self.to_dot()) if self.program.edges else "")

    def __repr__(self) -> str:
        return f"<Judge of {self.program.sources[-1].name}>"


def _restore(
    cls: type[Judge],
    sources: stored.StoredSources,
    semantics: str,
    cache_size: int,
    format: int = 1,
) -> Judge:
    return cls(stored.load_stored(sources, semantics, format), cache_size)


def _refuse_bare_facts(circuit: Circuit, facts: Facts) -> NoReturn:
    causes = [f"`{name}` has a deadline" for name in circuit.deadlines]
    causes += (f"`{show(term.reading)}` looks back" for term in circuit.terms.values())
    raise FactError(
        f"one situation is not enough, since {causes[0]}",
        "give a log, to `norm audit`, `--table LOG --row N` or `judge.replay(log, row)`; or give "
        "steps one at a time, to `norm monitor` or `judge.monitor()`",
    )


def _names(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names
