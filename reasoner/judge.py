"""`Judge`, the main entry point: it gives verdicts on facts, and leads to all that builds on them.

*Facts* give the value of each input in one *situation*. A *verdict* has each norm's status and the
cost of the violations. Rules that look back or have deadlines need more than one situation: they
judge the *steps* of a *case*, which come one at a time to a monitor, or as the rows of an event
log.

Most methods import what they need when they are called, so that a plain verdict starts quickly.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import timedelta
from functools import partial
from marshal import dumps
from numbers import Integral
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NoReturn, Self, TypedDict, Unpack

from norms_dsl import NormError, Program, load_file, load_text, stored
from norms_dsl.circuit import Circuit
from norms_dsl.collector import collector_paused
from norms_dsl.diagnostics import wrong_type
from norms_dsl.syntax.printer import show, show_rule
from reasoner.core.engine import CACHE_SIZE, Engine
from reasoner.core.inputs.facts import Facts
from reasoner.core.overrides import Overrides
from reasoner.core.trace import Trace
from reasoner.core.verdict import Verdict
from reasoner.errors import FactError
from reasoner.history.settings import Groups, LogSettings, groups_for
from reasoner.io.files import StrPath, require_path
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
_MARSHAL_VERSION = 2
_PLAIN_TYPES = frozenset({bool, int, float, str, type(None)})  # only such values are remembered
_CACHE_BYTES = 2**23


class LogOptions(TypedDict, total=False):
    """The keyword arguments for an event log, which `Judge.audit` describes."""

    now: object
    closed: bool
    exact_groups: bool
    loose_groups: bool
    order: str | None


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

    Make one with `from_file` or `from_text`. A judge may be shared between threads, and pickles as
    its source text.

    Args:
        program: The checked rules.
        cache_size: How many situations to remember, overall and for each debate. It keeps fewer if
            they would take much memory, and none if this is 0.

    Attributes:
        program: The checked rules, with their `inputs`, `norms`, `arguments` and `warnings`.

    Raises:
        NormError: If `program` is not a `Program`, or its `prefer` lines can form a cycle.
    """

    def __init__(self, program: Program, cache_size: int = CACHE_SIZE) -> None:
        if not isinstance(program, Program):
            help = "make a judge with `Judge.from_file(path)` or `Judge.from_text(text)`"
            raise wrong_type("program", "a `Program`", program, help)
        if not isinstance(cache_size, int | Integral):
            raise wrong_type("cache_size", "a whole number", cache_size)
        self.program = program
        self._cache_size = cache_size
        with collector_paused():
            self._engine = engine = Engine(program, cache_size)
        if engine.circuit.preference_cycles:
            from reasoner.core.solver.preferences import refuse_preference_cycles

            refuse_preference_cycles(program)
        self._wirings: dict[Groups, Wiring] = {}

        # The stages of `__call__` are looked up once, here, since it runs for every situation.
        self._of_row = partial(row_as_facts, program)
        self._read = engine.reader.read_for_verdict
        if self.has_history:
            self._read = partial(_refuse_bare_facts, engine.circuit)
        self._measure = engine.measure_atoms
        self._cached_decision = engine.decided.get
        self._no_overrides = engine.override_codes.neutral

        # Verdicts by the bytes of their facts. See `_remember`.
        self._verdicts: dict[bytes, Verdict] = {}
        self._input_count = len(program.inputs)
        self._values_of: Callable[..., Any] = (
            itemgetter(*program.inputs) if program.inputs else tuple
        )
        self._bytes_left = _CACHE_BYTES if cache_size else 0
        self._bytes_per_verdict = 400 + engine.partition.width + 60 * len(program.norms)

    @classmethod
    def from_file(cls, path: StrPath, semantics: str | None = None) -> Self:
        """Make a judge for a `.norm` file.

        Args:
            path: The file.
            semantics: `"grounded"` or `"preferred"`, to overrule the file's own choice.

        Returns:
            The judge. Make it once, and call it often.

        Raises:
            ProgramError: If the rules have errors.
            NormError: If the file cannot be read.
        """
        return cls(load_file(path, semantics))

    @classmethod
    def from_text(cls, text: str, semantics: str | None = None) -> Self:
        """Make a judge for the text of a `.norm` file.

        Args:
            text: The rules. Their includes are relative to the working directory.
            semantics: `"grounded"` or `"preferred"`, to overrule the text's own choice.

        Returns:
            The judge. Make it once, and call it often.

        Raises:
            ProgramError: If the rules have errors.
        """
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
        """Judge one situation.

        Args:
            facts: A mapping from inputs to values, the set of the true flags, or a DataFrame's row.
            overrides: An operator's switches, which map norms to `"on"`, `"off"` or `"none"`.

        Returns:
            The verdict, with each norm's status and the cost of the violations.

        Raises:
            FactError: If the facts or the overrides do not fit the rules. Also if the rules need a
                history, for which there are `monitor` and `audit`.
        """
        # First cache: these very facts have been judged before.
        key = None
        if self._verdicts and not overrides:
            try:
                # A dict of all the inputs is known by its values alone, which is quicker.
                is_whole = type(facts) is dict and len(facts) == self._input_count
                key = dumps(self._values_of(facts) if is_whole else [facts], _MARSHAL_VERSION)
            except (KeyError, ValueError):  # a stray name, or a type that is not plain
                pass
            else:
                if (verdict := self._verdicts.get(key)) is not None:
                    return verdict

        # Second cache: other facts have made the same comparisons and flags true.
        engine = self._engine
        readings = self._read(facts if type(facts) is dict else self._of_row(facts))
        switches = engine.override_codes.switches(overrides) if overrides else self._no_overrides
        situation = bytes(self._measure(readings)) + switches
        cached = self._cached_decision(situation)
        decision = cached or engine.decided[situation]
        # A decision has no verdict if a cost depends on the readings, through a norm's `by`.
        verdict = decision.verdict or engine.verdict(decision, readings)
        if cached and self._bytes_left and not overrides:
            self._remember(facts, key, verdict)
        return verdict

    def _remember(self, facts: Facts, key: bytes | None, verdict: Verdict) -> None:
        """Cache a verdict under the `key` of its facts, so that they need no reading next time.

        This is called only when a situation recurs. `__call__` makes no key while the cache is
        empty, so the first entry, under the empty key, only switches the cache on. Facts that are
        not plain go there too. If the cache fills up, facts repeat too seldom for it to pay, so it
        is dropped for good.
        """
        values = facts.values() if type(facts) is dict else facts
        is_plain = type(facts) in (dict, set, frozenset) and _PLAIN_TYPES.issuperset(
            map(type, values)
        )
        self._verdicts[key if key and is_plain else b""] = verdict
        self._bytes_left -= self._bytes_per_verdict + len(key or b"")
        if self._bytes_left <= 0 or len(self._verdicts) > self._cache_size:
            self._bytes_left = 0
            self._verdicts = {}

    def trace(self, facts: Facts, overrides: Overrides | None = None) -> Trace:
        """Judge one situation, and keep the truth of each part of each condition.

        Args:
            facts: The situation, as for a call of the judge.
            overrides: An operator's switches, as for a call of the judge.

        Returns:
            The trace, which has the `verdict` too.

        Raises:
            FactError: If the facts or the overrides do not fit, or the rules need a history.
        """
        facts = self._of_row(facts)
        if self.has_history:
            _refuse_bare_facts(self._engine.circuit, facts)
        return self._engine.trace(self._engine.reader.read(facts), overrides)

    def advise(
        self,
        facts: Facts,
        choose: Sequence[str] | None = None,
        options: Mapping[Any, Facts] | None = None,
        overrides: Overrides | None = None,
    ) -> "Advice":
        r"""Find which options are permitted, before one is taken. Give `choose` or `options`.

        >>> judge = Judge.from_text("input dark, lights \n norm lit: oblige lights when dark")
        >>> judge.advise({"dark": True}, choose=["lights"]).permitted
        [{'lights': True}]

        Args:
            facts: The facts that all options share.
            choose: Flags and choices to decide on. Each combination of their values is an option.
            options: The options by name, each with the facts that it sets.
            overrides: An operator's switches, as for a call of the judge.

        Returns:
            The advice, whose `permitted` options violate no norm and leave none in doubt.

        Raises:
            NormError: If the facts or the options do not fit the rules.
        """
        from reasoner.advice.advice import advise
        from reasoner.advice.judging import Situation

        if overrides and not isinstance(overrides, Mapping):
            raise wrong_type("overrides", "a mapping", overrides, 'as in `{"no_speeding": "on"}`')
        if choose is not None:
            choose = _as_list("choose", choose)
        overrides = dict(overrides or {})
        shared = self._engine.reader.as_dict(self._of_row(facts))
        verdict_on = partial(self, overrides=overrides)
        trace_of = partial(self.trace, overrides=overrides)
        situation = Situation(self._engine, shared, verdict_on, trace_of)
        return advise(situation, choose, options, overrides)

    def monitor(
        self,
        exact_groups: bool = False,
        loose_groups: bool = False,
        *,
        resume: StrPath | None = None,
        drop: Sequence[str] = (),
    ) -> "Monitor":
        """Make a monitor, which judges the steps of cases one at a time, and remembers them.

        By default, it refuses a step whose `text` case differs from a known one only in letter
        case.

        Args:
            exact_groups: Make `case` and `per` keep apart texts that differ in letter case or
                outer spaces.
            loose_groups: Make `case` take such texts to be one.
            resume: A file that `Monitor.save` wrote, to go on from. If the rules have been edited
                since, the monitor's `upgrade` says what it kept, began and dropped.
            drop: The norms whose open duties in that file are to be given up, after an edit.

        Returns:
            The monitor. Call it with the facts of each step.

        Raises:
            NormError: If that file is damaged, or has open duties that cannot go on under these
                rules and are not to be dropped.
        """
        from reasoner.history.monitor.monitor import Monitor

        if isinstance(exact_groups, str | os.PathLike):
            help = "to go on from a saved monitor, write `judge.monitor(resume=path)`"
            raise wrong_type("exact_groups", "true or false", exact_groups, help)
        _require_paths(resume=resume)
        groups = groups_for(exact_groups, loose_groups)
        if resume is not None:
            from reasoner.history.monitor.resuming import resume_file

            return resume_file(resume, self.program, groups, _as_list("drop", drop))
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
        """Make a monitor for a stream of events, which does all that `norm monitor` does.

        Args:
            state: A file in which it keeps all that it knows, and from which it goes on.
            id: The field that identifies an event. An event whose id came before is ignored.
            lateness: How long to hold events back, to put them in order; as in `"5m"`.
            drop: The norms whose open duties in the state are to be given up, after an edit.
            exact_groups: As for `monitor`.
            loose_groups: As for `monitor`.
            dates: As for a `Table`.
            time_format: As for a `Table`.
            warn: Called with the text of each warning. By default, it becomes a Python warning.
            refuse: Called with the error for each event that cannot be taken. By default, that
                becomes a warning too.

        Returns:
            The stream, which takes the events.

        Raises:
            NormError: If the state is in use or damaged, or has open duties that cannot go on
                under these rules and are not to be dropped.
        """
        from reasoner.history.stream.event_stream import EventStream

        _require_paths(state=state)
        return EventStream(
            self.program,
            state,
            id=id,
            lateness=lateness,
            drop=_as_list("drop", drop),
            exact_groups=exact_groups,
            loose_groups=loose_groups,
            dates=dates,
            time_format=_as_list("time_format", time_format),
            warn=warn,
            refuse=refuse,
        )

    def simulated_monitor(self) -> "Monitor":
        """Make a monitor for made-up steps, whose clock may leap years past the real time."""
        from reasoner.history.monitor.monitor import Monitor

        return Monitor(self._wiring("strict"), is_simulated=True)

    def _wiring(self, groups: Groups) -> "Wiring":
        """Return the rules compiled for a monitor. All monitors with these `groups` share them."""
        from reasoner.history.monitor.wiring import Wiring
        from reasoner.history.plan import Plan

        if groups not in self._wirings:
            self._wirings[groups] = Wiring(Plan(self._engine, groups))
        return self._wirings[groups]

    def replay(
        self,
        table: TableLike,
        row: int,
        changes: Mapping[str, object] | None = None,
        overrides: Overrides | None = None,
        **settings: Unpack[LogOptions],
    ) -> "Replayed":
        """Judge one row of an event log, in the light of the steps before it.

        Args:
            table: The log: a DataFrame, a `Table`, or a path.
            row: The row's number, from 1.
            changes: Facts to use in place of the row's own.
            overrides: An operator's switches, as for a call of the judge.
            **settings: `now`, `closed`, `exact_groups`, `loose_groups` and `order`, as for `audit`.

        Returns:
            The replayed step, which has the row's `verdict` and can `explain` it.

        Raises:
            NormError: If the log cannot be read, does not fit the rules, or has no such row.
        """
        from reasoner.audit.auditor import Auditor
        from reasoner.history.log.replay import Replay
        from reasoner.io.workers import Workers
        from reasoner.tables.runs import Scratch
        from reasoner.tables.table import opened

        if not isinstance(row, int | Integral):
            raise wrong_type("row", "a whole number", row, "rows count from 1")
        if changes is not None and not isinstance(changes, Iterable):
            raise wrong_type("changes", "a mapping from inputs to values", changes)
        with opened(table) as source, closing(Scratch()) as scratch:
            log = LogSettings(**settings)
            auditor = Auditor(self._engine, source, log, scratch, Workers(), None)
            return Replay(auditor.log_of([row])).row(row, changes, overrides)

    def explain(self, name: str, facts: Facts, overrides: Overrides | None = None) -> "Explanation":
        """Explain why a norm has its status, or an argument its label, in one situation.

        Args:
            name: The norm or the argument.
            facts: The situation, as for a call of the judge.
            overrides: An operator's switches, as for a call of the judge.

        Returns:
            The explanation, which can be printed or drawn.

        Raises:
            NormError: If nothing has that name, or the facts do not fit the rules.
        """
        from reasoner.explain.explanation import explain

        if not isinstance(name, str):
            help = "the name comes first, as in `judge.explain(name, facts)`"
            raise wrong_type("name", "the name of a norm or an argument", name, help)
        return explain(name, self.trace(facts, overrides))

    def framework(self, facts: Facts, overrides: Overrides | None = None) -> "Framework[str]":
        """Export one situation as an abstract argumentation framework, for any solver.

        Args:
            facts: The situation, as for a call of the judge.
            overrides: An operator's switches, as for a call of the judge.

        Returns:
            The norms and arguments that the facts make present, with their attacks.
        """
        from reasoner.explain.framework import framework_of

        return framework_of(self.trace(facts, overrides))

    def to_asp(self, facts: Facts, overrides: Overrides | None = None) -> str:
        """Export one situation as an answer set program for plain clingo.

        Args:
            facts: The situation, as for a call of the judge.
            overrides: An operator's switches, as for a call of the judge.

        Returns:
            The text of a program whose answer set is the verdict.
        """
        from reasoner.explain.export import to_asp

        return to_asp(self.trace(facts, overrides))

    def to_dot(self, facts: Facts | None = None, overrides: Overrides | None = None) -> str:
        """Export all norms and arguments, with their attacks and supports, for Graphviz.

        Args:
            facts: A situation, if the graph is to show each node's label and status in it.
            overrides: An operator's switches in that situation.

        Returns:
            The graph, in the DOT language.
        """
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
        now: object = None,
        closed: bool = False,
        exact_groups: bool = False,
        loose_groups: bool = False,
        order: str | None = None,
    ) -> "DataFrame":
        """Judge each row of a table.

        Args:
            frame: The table: a DataFrame, a `Table`, or a path.
            arguments: Whether to add a column for each argument's label.
            keep: Columns of the table to copy to the result.
            progress: Called as `progress(share, rows)` while the table is read.
            now: In an event log, the time as of which to judge; by default, the log's latest. Later
                rows are left out, and each case's last row is charged with the duties missed by
                then.
            closed: Whether the log's cases are complete, so that their open duties are missed.
            exact_groups: As for `monitor`.
            loose_groups: As for `monitor`.
            order: `"oldest-first"` or `"newest-first"`, for a case's rows that have equal times.

        Returns:
            A DataFrame with the columns of `norm audit -o`. If `frame` is a DataFrame, it has the
            same index.

        Raises:
            TableError: If the table cannot be read, or a row cannot be judged. It names the row.
        """
        from reasoner.audit.run import to_frame

        settings = LogSettings(now, closed, exact_groups, loose_groups, order)
        keep = _as_list("keep", keep)
        findings = self.findings(frame, keep, progress, **settings._asdict())
        return to_frame(findings, frame, arguments, keep)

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
        **settings: Unpack[LogOptions],
    ) -> "Summary":
        """Audit a table a part at a time, without holding its verdicts in memory.

        Args:
            table: A DataFrame, a `Table`, or a path.
            output: A table file to which to write what `audit` would return.
            report: An HTML file to write, with reasons and sample rows.
            duties: A table file to write, with a row for each duty.
            arguments: Whether `output` has a column for each argument's label.
            keep: Columns of the table to copy to `output`.
            progress: Called as `progress(share, rows)` while the table is read.
            jobs: How many processes share the work, or -1 for every core. The result is the same.
            scheduler: The address of a Dask scheduler, whose cluster then does the work.
            scratch: The folder in which a long log is sorted. A cluster's workers must share it.
            **settings: `now`, `closed`, `exact_groups`, `loose_groups` and `order`, as for `audit`.

        Returns:
            The counts and the costs, in all and by norm.

        Raises:
            TableError: If the table cannot be read, or a row cannot be judged.
            NormError: If a file cannot be written.
        """
        from reasoner.audit.outputs import Outputs, summarise
        from reasoner.io.workers import Workers

        _require_paths(output=output, report=report, duties=duties, scratch=scratch)
        _require_progress(progress)
        outputs = Outputs(output, report, duties, arguments, _as_list("keep", keep))
        log = LogSettings(**settings)
        workers = Workers(jobs, scheduler)
        return summarise(self._engine, table, outputs, log, workers, scratch, progress)

    def compare(
        self,
        new: "Judge",
        table: TableLike,
        progress: RowProgress | None = None,
        **settings: Unpack[LogOptions],
    ) -> "LogDiff":
        """Count the rows of a table on which another judge gives another status or cost.

        Args:
            new: The other judge, such as one for an edited file.
            table: A DataFrame, a `Table`, or a path.
            progress: Called as `progress(share, rows)` while the table is read.
            **settings: `now`, `closed`, `exact_groups`, `loose_groups` and `order`, as for `audit`.

        Returns:
            How many rows have `changed`, and the changes for each norm.

        Raises:
            NormError: If `new` is not a judge, or the table does not fit both.
        """
        from reasoner.audit.compare import compare
        from reasoner.audit.run import audit_chunks

        if not isinstance(new, Judge):
            raise NormError(f"a judge is compared with another `Judge`, not `{type(new).__name__}`")
        _require_progress(progress)
        engines = [self._engine, new._engine]
        log = LogSettings(**settings)
        return compare(audit_chunks(engines, table, (), progress, log, lists_duties=True))

    def findings(
        self,
        table: TableLike,
        keep: Sequence[str] = (),
        progress: RowProgress | None = None,
        **settings: Unpack[LogOptions],
    ) -> "Iterator[Findings]":
        """Judge a table a chunk of rows at a time. `audit` joins the results into a DataFrame.

        Args:
            table: A DataFrame, a `Table`, or a path.
            keep: Columns to read beside the inputs.
            progress: Called as `progress(share, rows)` while the table is read.
            **settings: `now`, `closed`, `exact_groups`, `loose_groups` and `order`, as for `audit`.

        Returns:
            An iterator that gives each chunk with the `Batch` of verdicts on it.
        """
        from reasoner.audit.run import audit_chunks

        _require_progress(progress)
        log = LogSettings(**settings)
        chunks = audit_chunks([self._engine], table, _as_list("keep", keep), progress, log)
        return (findings for (findings,) in chunks)  # each has a result for each engine

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """A judge never changes, so a copy of an environment shares it."""
        return self

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the rules' source text, from which `_restore` builds the judge again."""
        sources = stored.stored_sources(self.program)
        semantics = self.program.semantics
        return _restore, (type(self), sources, semantics, self._cache_size, stored.FORMAT)

    def _repr_html_(self) -> str:
        """Show the norms in a notebook, with a graph if there are attacks or supports."""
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
    """Rebuild a pickled judge. Pickles name this function, and the oldest give no `format`."""
    return cls(stored.load_stored(sources, semantics, format), cache_size)


def _refuse_bare_facts(circuit: Circuit, facts: Facts) -> NoReturn:
    """Raise the error for one situation given to rules that need a history, and say why."""
    causes = [f"`{name}` has a deadline" for name in circuit.deadlines]
    causes += (f"`{show(term.reading)}` looks back" for term in circuit.terms.values())
    raise FactError(
        f"one situation is not enough, since {causes[0]}",
        "give a log, to `norm audit`, `--table LOG --row N` or `judge.replay(log, row)`; or give "
        "steps one at a time, to `norm monitor` or `judge.monitor()`",
    )


def _as_list(argument: str, names: Iterable[str] | None) -> list[str]:
    """Turn the value of an argument that takes one string, or several, into a list."""
    if names is None:
        return []
    items = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    for item in items:
        if not isinstance(item, str):
            raise wrong_type(argument, "a string or a list of strings", item)
    return items


def _require_paths(**paths: StrPath | None) -> None:
    """Check that each of these optional arguments is a path, if it is given."""
    for argument, path in paths.items():
        if path is not None:
            require_path(argument, path)


def _require_progress(progress: RowProgress | None) -> None:
    if progress and not callable(progress):
        help = "it is called as `progress(share, rows)`"
        raise wrong_type("progress", "a function", progress, help)
