"""A recipe, to one Python function that checks a step's facts, judges it and takes it.

A case's state is a list: its number of steps, its clock, the readings that name it, the time for
which an alarm is set, and then a slot for each thing that it remembers. A group of a `per` is such
a list too. The engine's answers are remembered by the atoms that they depend on.
"""

import math
from collections import OrderedDict, deque
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache, partial
from typing import Any, NamedTuple

from norms_dsl.program import Program
from norms_dsl.syntax.printer import show
from norms_dsl.times import MICROSECONDS, SECONDS_IN, show_epoch
from reasoner.core.atoms.exact import rational
from reasoner.core.atoms.values import as_exact
from reasoner.core.engine import Engine
from reasoner.core.inputs.readings import as_readings
from reasoner.core.inputs.texts import Texts
from reasoner.core.verdict import Verdict
from reasoner.errors import FactError
from reasoner.history import instructions as i
from reasoner.history.monitor.ledger import Ledger
from reasoner.history.monitor.windows import RunningTotal, keep_group
from reasoner.history.recipe import Recipe
from reasoner.history.script import NEVER
from reasoner.history.settings import Groups
from reasoner.io.generated import define
from reasoner.tables.rows import row_as_facts

STEPS, CLOCK, LABEL, ALARM = range(4)

LONGEST_CASE = 30 * 365 * SECONDS_IN["day"] * MICROSECONDS  # where the clock is a duration

_MOST_BITS = 16

State = list[Any]


class Slot(NamedTuple):
    """Where an instruction keeps its state: at this `place` in the list of a case, or of a
    `group`.
    """

    instruction: i.Remembering
    group: i.Group | None
    place: int


def ticks(seconds: Any) -> int:
    """A time or a duration in whole microseconds."""
    if -1e12 < seconds < 1e12:
        return round(seconds * MICROSECONDS)  # type: ignore[no-any-return]
    if seconds != seconds:
        raise FactError("the clock or a deadline has no value here, as its arithmetic is undefined")
    return i.LONGEST if seconds > 0 else -i.LONGEST


def clock_is_no_duration(program: Program) -> FactError:
    """The error for a clock that is a duration of over 30 years, and so is surely a date."""
    assert program.timeline.clock is not None
    start = show_epoch(program.timeline.zone)
    return FactError(
        "the clock is a duration since the case began, and here it is over 30 years",
        f"if it counts from 1970, write `clock {start} + {show(program.timeline.clock)}`",
    )


class Stepper:
    """`take` and `peek` are the methods of a monitor, which has `_cases`, `_touched` and `_last`.

    `take` puts the variables that are `recorded` in `_last`. `slots` says where things are in a
    state, and `group_places` where its groups are.
    """

    def __init__(self, engine: Engine, groups: Groups) -> None:
        self.engine, self.groups = engine, groups
        self.recipe = recipe = Recipe(engine, groups == "exact")
        self.ledgers = {name: Ledger(owe) for name, owe in recipe.duties.items()}
        self.slots: list[Slot] = []
        self.queues: dict[str, int] = {}
        self.group_places: dict[i.Group, int] = {}
        self.recorded = dict.fromkeys(["memos[0]", "s", "verdict", "step", "clock"])
        self.recorded |= dict.fromkeys([*recipe.readings, *recipe.atoms, *recipe.doubted.values()])
        self._look: list[str] = list(engine.reader.lines)
        self._take: list[str] = []
        self._starts: dict[i.Group | None, list[str]] = {None: ["0", "None", "label", "None"]}
        self._solvers: list[Callable[..., Any]] = []
        self._names: dict[str, Any] = engine.reader.names | _NAMES | {"texts": recipe.texts}
        self._names |= {"judge": self._judge, "learn": self._learn, "as_dict": self.as_dict}
        atoms = zip(engine.partition.atoms, recipe.atoms, strict=True)
        self._two_valued = {name for vertex, name in atoms if vertex not in engine.unsure_vertices}
        self._always_false = {
            x.overdue for x in recipe.duties.values() if not x.deadline.is_on_clock
        }
        self._write()

        self.memos_for = lru_cache(64)(self._new_memos)
        self._names["neutral"] = self.memos_for(engine.override_codes.neutral)
        self._names["memos_of"] = lambda given: self.memos_for(
            engine.override_codes.switches(given)
        )
        for number, start in enumerate(self._starts.values()):
            define(f"start{number}(label=None)", [f"return [{', '.join(start)}]"], self._names)
        signature = "(self, facts, overrides=None)"
        self.peek = define("peek" + signature, [*self._look, "return verdict"], self._names)
        self.take = define("take" + signature, [*self._look, *self._take], self._names)
        self.start: Callable[[], State] = self._names["start0"]

    def as_dict(self, facts: Any) -> dict[str, Any]:
        """A step's facts in any form, a DataFrame's row included, by the names of their inputs."""
        return self.engine.reader.as_dict(row_as_facts(self.engine.program, facts))

    def start_of(self, group: i.Group) -> State:
        """The state of a group that has had no step."""
        state: State = self._names[f"start{list(self._starts).index(group)}"]()
        return state

    def _write(self) -> None:
        recipe, timeline = self.recipe, self.engine.program.timeline
        places = dict(zip(self.engine.program.inputs, recipe.readings, strict=False))
        label = _tuple([places[name] for name in timeline.case])
        self._look += [
            "memos = memos_of(overrides) if overrides else neutral",
            f"case = {_tuple(recipe.case) if recipe.case[1:] else ''.join(recipe.case) or None}",
            "try: s = self._cases[case]",
            f"except KeyError: s = start0({label})",
            f"step = s[{STEPS}]",
        ]
        inputs = self.engine.program.inputs
        if self.groups == "strict" and any(inputs[x].kind == "text" for x in timeline.case):
            self._look.append(f"if s[{LABEL}] != {label}: self._check_spelling(s, {label})")
        self._take += ["if not step: self._cases[case] = s", f"s[{STEPS}] = step + 1"]
        for instruction in recipe.opening:
            self._add(instruction)
        if timeline.clock_kind == "duration":
            error = self._named(partial(clock_is_no_duration, self.engine.program))
            self._look.append(f"if abs(clock) > {LONGEST_CASE}: raise {error}()")
        if timeline.clock:
            self._look.append(f"if step and clock < s[{CLOCK}]: raise self._too_early(s, clock)")
            self._take.append(f"s[{CLOCK}] = clock")
        else:
            self._look.append("clock = None")
        for instruction in recipe.instructions:
            self._add(instruction)

        atoms = _tuple(recipe.atoms)
        self._recall("verdict", recipe.atoms, lambda given, x: self.engine.decide(x, given).verdict)
        if any(norm.by for norm in self.engine.program.norms.values()):
            lists = map(_tuple, (recipe.readings, list(recipe.doubts.values())))
            self._look.append(
                f"if verdict is None: verdict = judge(memos, {atoms}, {', '.join(lists)})"
            )
        for name, owe in recipe.duties.items():
            if owe.deadline.is_on_clock:
                more = f"{{{self._named(name)}: len(missed{owe.owed}) - 1}}"
                weights = self._named(self.engine.weights)
                charged = f"verdict.with_missed({more}, {weights})"
                self._look.append(f"if len(missed{owe.owed}) > 1: verdict = {charged}")
        self._take += [f"self._last = {_tuple(list(self.recorded))}", "return verdict"]

    def _add(self, instruction: i.Instruction) -> None:
        match instruction:
            case i.Assign(target, code):
                self._look.append(f"{target} = {code}")
            case i.Measure(targets, evaluator, sources):
                readings, codes = f"[{', '.join(sources)}]", evaluator.as_code(sources)
                call = f"{_tuple(targets)} = {self._named(evaluator.on_scalars())}"
                usual = codes and "; ".join(map("{} = {}".format, targets, codes))
                self._look.append(f"if is_precise: {call}(as_readings({readings}))")
                self._look.append(f"else: {usual or f'{call}({readings})'}")
            case i.Compute(target, value, sources):
                self._look.append(f"{target} = {self._named(value.on_scalars)}{_tuple(sources)}")
            case i.Solve(targets, _, atoms, _):
                self._recall(
                    _tuple(targets), list(atoms.values()), partial(self._solve, instruction)
                )
            case i.Previous(target, source, default, values, _):
                slot = self._slot(instruction, None, default)
                self._look += [f"{target} = {slot}", *[_may_be_precise(target)] * (values is None)]
                self._take.append(f"{slot} = {source}")
            case i.Latest():
                self._latest(instruction)
            case i.Total():
                self._total(instruction)
            case i.Owe():
                self._owe(instruction)

    def _recall(self, target: str, atoms: list[str], solver: Callable[..., Any]) -> None:
        """Set `target` to what `solver(switches, atoms)` gives, which is remembered by the atoms.

        A few that are each true or false make a number, which is quicker to look up than a tuple.
        """
        varying = [atom for atom in atoms if atom not in self._always_false]
        key = _tuple(varying)
        if len(varying) <= _MOST_BITS and self._two_valued.issuperset(varying):
            key = " + ".join(f"({2**n} if {atom} else 0)" for n, atom in enumerate(varying)) or "0"
        self._solvers.append(solver)
        number = len(self._solvers)
        self._look += [
            f"try: {target} = memos[{number}][{key}]",
            f"except KeyError: {target} = learn(memos, {number}, {key}, {_tuple(atoms)})",
        ]

    def _latest(self, latest: i.Latest) -> None:
        """Its slot has the latest step that is old enough, and the next one those that are not."""
        group, since, least, most, _ = latest.window
        now, hit = self._now(latest.window), f"hit{latest.found}"
        slot = self._slot(latest, group, "None")
        entry = f"({now}, {latest.source}, step, clock)"
        if not least:
            earlier = f"None if {since} else {slot}" if since else slot
            self._look.append(f"{hit} = {entry} if {latest.flag} else {earlier}")
        else:
            waiting, ripe = f"waiting{latest.found}", f"ripe{latest.found}"
            self._look += [
                f"{hit} = {slot}; {waiting} = {self._slot(None, group, 'deque()')}; {ripe} = 0",
                *[f"if {since}: {hit} = None; {ripe} = len({waiting})"] * bool(since),
                f"{'el' * bool(since)}if {waiting} and {now} - {waiting}[0][0] >= {least}:",
                f" for entry in {waiting}:",
                f"  if {now} - entry[0] < {least}: break",
                f"  {hit} = entry; {ripe} += 1",
            ]
            self._take += [
                f"while {ripe}: {waiting}.popleft(); {ripe} -= 1",
                f"if {latest.flag}: {waiting}.append({entry})",
            ]
        is_young = "" if most is None else f" and {now} - {hit}[0] <= {most}"
        self._look.append(f"{latest.found} = {hit} is not None{is_young}")
        self._take.append(f"{slot} = {hit}")
        if latest.target:
            self._look.append(f"{latest.target} = {hit}[1] if {latest.found} else {latest.default}")
            self._look += [_may_be_precise(latest.target)] * (latest.values is None)
        if latest.found in self.recipe.witnesses.values():
            self.recorded |= dict.fromkeys([hit, latest.found])

    def _total(self, total: i.Total) -> None:
        group, since, least, most, _ = total.window
        now, target = self._now(total.window), total.target
        slot = self._slot(total, group, f"RunningTotal({least}, {most})")
        arguments = f"{now}, weight{target}, {since or NEVER}"
        self._look += [
            f"weight{target} = {'int' if total.is_count else 'rational'}({total.source})",
            f"sum{target} = {slot}.look({arguments})",
            f"{target} = {'float' if total.is_count else 'as_exact'}(sum{target})",
            *[_may_be_precise(target)] * (not total.is_count),
        ]
        self._take.append(f"{slot}.take({arguments}, sum{target})")

    def _owe(self, owe: i.Owe) -> None:
        """Its slot has the queue, and for a repair the next one whether its debate last let
        it stand.
        """
        ledger, own = self._named(self.ledgers[owe.norm]), owe.owed
        queue, missed, repairs, ended = (x + own for x in ("queue", "missed", "repairs", "ended"))
        self.queues[owe.norm] = len(self._starts[None])
        self._look.append(f"{queue} = {self._slot(owe, None, 'deque()')}")
        stood = self._slot(None, None, "True") if owe.primary else ""
        self._look.append(
            f"{own} = True if {queue} else {'step == 0' if owe.opens_first else NEVER}"
        )
        self._look.append(f"{owe.overdue} = False")
        if owe.last_chance:
            self._look.append(f"{owe.last_chance} = {queue}[0][0] == step if {queue} else False")

        events = [f"{queue} and {queue}[0][0] < clock"] * owe.deadline.is_on_clock
        breaches = "()"
        if owe.primary and owe.opens_between:
            events.append(primary := f"missed{self.recipe.duties[owe.primary].owed}")
            breaches = f"{primary} if {stood} else ()"
        if events:
            self._look += [
                f"{missed} = {repairs} = ()",
                f"if {' or '.join(events)}:",
                f" {missed}, {repairs}, {own} = {ledger}.look({queue}, step, clock, {breaches})",
                f" {owe.overdue} = len({missed}) > 0",
            ]
            self._take.append(
                f"if {missed} or {repairs}: {ledger}.catch_up({queue}, clock, {repairs})"
            )
            self.recorded[missed] = None
        if owe.deadline.is_on_clock:
            self._take.append(f"if {owe.opens} or {repairs}: self._touched[case] = None")

        last_chance = owe.last_chance or owe.before or str(owe.deadline.steps == 0)
        opening = f"{ledger}.open({queue}, step, clock, {owe.length})"
        if owe.deadline.steps is not None and not owe.opens_between:  # no two are ever due together
            opening = f"{queue}.append((step + {owe.deadline.steps}, step, clock))"
        self._take += [
            f"if {owe.opens}: {opening}",
            f"if not {queue}: {ended} = ()",
            f"elif not {owe.stays}: {ended} = tuple({queue}); {queue}.clear()",
            f"else: {ended} = ({queue}.popleft(),) if {last_chance} else ()",
            *[f"{stood} = {owe.label} & 3 == 1"] * bool(stood),
        ]
        self.recorded |= dict.fromkeys([ended, owe.label, owe.stays])

    def _now(self, window: i.Window) -> str:
        """Code for the present step's place in a window's unit. It finds the group, if that
        is new.
        """
        if (group := window.group) is None:
            return "step" if window.in_steps else "clock"
        if group not in self._starts:
            number, groups = len(self._starts), self._slot(None, None, "OrderedDict()")
            self.group_places[group] = len(self._starts[None]) - 1
            self._starts[group] = ["0", "None"]
            self._look += [
                f"key{number} = None if {group.is_unknown} else {group.key}",
                f"g{number} = {groups}.get(key{number}) or start{number}()",
                f"step{number} = g{number}[{STEPS}]",
            ]
            self._take.append(f"g{number}[{STEPS}] = step{number} + 1; g{number}[{CLOCK}] = clock")
            self._take.append(
                f"{groups}[key{number}] = g{number}"
                if group.most is None
                else f"keep_group({groups}, key{number}, g{number}, clock - {group.most})"
            )
        return f"step{list(self._starts).index(group)}" if window.in_steps else "clock"

    def _slot(self, owner: i.Remembering | None, group: i.Group | None, start: str) -> str:
        """Code for a new slot, which begins as `start`."""
        place = len(self._starts[group])
        self._starts[group].append(start)
        if owner:
            self.slots.append(Slot(owner, group, place))
        return f"g{list(self._starts).index(group)}[{place}]" if group else f"s[{place}]"

    def _named(self, value: Any) -> str:
        self._names[name := f"given{len(self._names)}"] = value
        return name

    def _new_memos(self, switches: bytes) -> tuple[Any, ...]:
        """Some overrides, and a memo under those for each `Solve` and for the verdict."""
        return switches, *({} for _ in self._solvers)

    def _learn(self, memos: Any, number: int, key: Any, atoms: Sequence[int]) -> Any:
        if len(memo := memos[number]) >= self.engine.cache_size:
            memo.clear()
        memo[key] = answer = self._solvers[number - 1](memos[0], atoms)
        return answer

    def _solve(self, solve: i.Solve, switches: bytes, values: Sequence[int]) -> list[int]:
        atoms = solve.fixed | dict(zip(solve.atoms, values, strict=True))
        return self.engine.values_of(solve.vertices, atoms, switches)

    def _judge(self, memos: Any, atoms: Sequence[int], readings: Any, doubts: Any) -> Verdict:
        decision = self.engine.decide(atoms, memos[0])
        doubts = dict(zip(self.recipe.doubts, doubts, strict=True))
        return self.engine.verdict(decision, as_readings(readings), doubts)


def _tuple(codes: Sequence[str]) -> str:
    return f"({''.join(code + ', ' for code in codes)})"


def _may_be_precise(variable: str) -> str:
    return f"if type({variable}) is Fraction: is_precise = True"


_NAMES: dict[str, Any] = {
    **{"where": lambda condition, one, other: one if condition else other, "ticks": ticks},
    **{"nan": math.nan, "inf": math.inf, "fold": Texts.fold, "no_text": Texts.unknown},
    **{"rational": rational, "as_exact": as_exact, "Fraction": Fraction, "keep_group": keep_group},
    **{"deque": deque, "OrderedDict": OrderedDict, "RunningTotal": RunningTotal},
}
