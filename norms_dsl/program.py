"""A checked program: what a `.norm` file and its includes say, with every name resolved.

A *node* is a norm or an argument, and an *edge* is an attack or a support between two nodes. A
*rule* is a `counts as` line, which derives a fact. A *stakeholder* is a named block with rules and
arguments of its own; None stands for the top level. A *term* is an expression that looks back at
earlier steps, such as `once(a)`, and a *match* (`per key`) says which earlier steps count.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

from norms_dsl.diagnostics import Diagnostic
from norms_dsl.graphs import reachable
from norms_dsl.source import Source, Span
from norms_dsl.syntax import statements as s
from norms_dsl.syntax.expressions import Expr, Kind, Match, Name, StatusTest, all_operands_of
from norms_dsl.syntax.printer import identity, show_match
from norms_dsl.times import LocalCalendar

Status = Literal["inactive", "defeated", "undecided", "complied", "violated", "granted", "pending"]
Label = Literal["out", "in", "undecided", "absent"]

SEMANTICS = ("grounded", "preferred")
STATUSES: tuple[Status, ...] = get_args(Status)
LABELS: tuple[Label, ...] = get_args(Label)


class Rivalry(NamedTuple):
    """The stakeholders whose ranking decides, in each situation, whether an attack counts.

    The attack is dropped where one of the `winners` is preferred to all of the `losers`.

    Attributes:
        winners: Holders of the attack's target that `prefer` lines could rank that high.
        losers: The holders of the attacker.
    """

    winners: tuple[str, ...]
    losers: tuple[str, ...]


class Edge(NamedTuple):
    """An attack or a support, from one norm or argument to another.

    Attributes:
        source: The name of the attacker or the supporter.
        verb: Which of the two it is.
        target: The name of what it attacks or supports.
        span: Where it is written.
        implied: Whether it is an attack that a permission adds, with no `attacks` line.
        guard: A condition, if the attack counts only where that is true.
        rivalry: Set if `prefer` lines with a `when` can drop the attack. No edge also has a guard.
        matches: The match of each line that states the edge, or None for a line that has none.
    """

    source: str
    verb: Literal["attacks", "supports"]
    target: str
    span: Span
    implied: bool = False
    guard: Expr | None = None
    rivalry: Rivalry | None = None
    matches: tuple[Match | None, ...] = (None,)


class DroppedAttack(NamedTuple):
    """An attack that `prefer` removes, since a holder of its target ranks higher.

    Attributes:
        source: The name of the attacker.
        target: The name of what it would attack.
        winner: The stakeholder that holds the target, and outranks all the `losers`.
        losers: The stakeholders that hold the attacker.
        grounds: If that rests on `prefer` lines with a `when`, the reason why they hold.
    """

    source: str
    target: str
    winner: str
    losers: tuple[str, ...]
    grounds: str = ""


@dataclass
class Timeline:
    """How a program's steps are grouped into cases and placed in time.

    Attributes:
        case: The inputs whose values identify a case, such as one patient or one order.
        clock: The expression that gives a step's time, if there is a `clock` line.
        clock_kind: `time`, `date` or `duration`, if there is a clock.
        calendar: The time zone, the working week and the holidays.
        states_zone: Whether the file has a `timezone` line.
    """

    case: tuple[str, ...] = ()
    clock: Expr | None = None
    clock_kind: Kind | None = None
    calendar: LocalCalendar = field(default_factory=LocalCalendar)
    states_zone: bool = False

    @property
    def zone(self) -> str:
        """The name of the program's time zone."""
        return self.calendar.zone

    @property
    def clock_calendar(self) -> LocalCalendar:
        """The calendar in which the clock's readings are counted and shown."""
        return self.calendar if self.clock_kind == "time" else self.calendar.for_dates()


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """The checked contents of a `.norm` file and its includes.

    `load_file` and `load_text` make one. The checks fill its tables, and nothing changes them
    after that.

    Attributes:
        sources: The files. The last is the one that was asked for.
        semantics: `"grounded"` or `"preferred"`.
        inputs: The declaration of each input, by name.
        lets: Each `let`, by name.
        timeline: The `case` line, the clock and the calendar.
        assumptions: The `assume` lines.
        rules: The `counts as` lines, by stakeholder (None for the top level) and then by the fact
            that they conclude.
        norms: Each norm, by name.
        arguments: The declarations of each argument, by name. There may be several.
        stakeholders: The description of each stakeholder, by name, or None if it has none.
        edges: The attacks and supports in force. They include the attacks that permissions add, and
            leave out those that are `dropped`.
        dropped: The attacks that `prefer` removes in every situation.
        preferences: The `prefer` lines.
        priorities: The `priority` lines.
        values: Each `value` block, by name.
        scenarios: The `test` blocks of the last file.
        claims: The `claim` lines of the last file.
        warnings: What the checks found doubtful, but not wrong.
    """

    sources: tuple[Source, ...]
    semantics: str
    inputs: dict[str, s.Input] = field(default_factory=dict)
    lets: dict[str, s.Definition] = field(default_factory=dict)
    timeline: Timeline = field(default_factory=Timeline)
    assumptions: list[s.Assumption] = field(default_factory=list)
    rules: dict[str | None, dict[str, list[s.Rule]]] = field(default_factory=lambda: {None: {}})
    norms: dict[str, s.Norm] = field(default_factory=dict)
    arguments: dict[str, list[s.Argument]] = field(default_factory=dict)
    stakeholders: dict[str, str | None] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    dropped: list[DroppedAttack] = field(default_factory=list)
    preferences: list[s.Ranking] = field(default_factory=list)
    priorities: list[s.Ranking] = field(default_factory=list)
    values: dict[str, s.Value] = field(default_factory=dict)
    scenarios: list[s.Scenario] = field(default_factory=list)
    claims: list[s.Claim] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)

    @property
    def paths(self) -> list[str]:
        """The names of the program's files, each after those that it includes."""
        return [source.name for source in self.sources]

    def has_node(self, name: str) -> bool:
        """Return whether a norm or an argument has this name.

        Args:
            name: The name to look for.

        Returns:
            True for a norm or an argument, and false for any other name, such as an input's.
        """
        return name in self.norms or name in self.arguments

    def derives(self, name: str, stakeholder: str | None) -> bool:
        """Return whether a `counts as` rule concludes a fact.

        Args:
            name: The fact.
            stakeholder: Whose rules count beside those of the top level, or None for nobody's.
        """
        return name in self.rules[None] or name in self.rules[stakeholder]

    def repaired_by(self, name: str) -> str | None:
        """Return the name of the norm that the norm `name` repairs, or None.

        A repair is a norm with a deadline whose whole trigger is `violated(other)`, where `other`
        has a deadline too. Each missed duty of `other` opens a duty of the repair.
        """
        norm = self.norms[name]
        if norm.deadline and isinstance(norm.when, StatusTest) and norm.when.test == "violated":
            primary = self.norms.get(norm.when.name.text)
            return primary.name if primary and primary.deadline else None
        return None

    def repair_chain(self, name: str) -> list[str]:
        """Return `name`, the norm that it repairs, the one that this repairs, and so on."""
        return list(reachable([name], lambda norm: filter(None, [self.repaired_by(norm)])))

    def parts_behind(self, *exprs: Expr) -> Iterable[Expr]:
        """Return the given expressions and every subexpression that they depend on.

        The search goes into terms that look back, and from a derived fact into the conditions of
        its top-level rules.

        Args:
            *exprs: Expressions of this program, such as a norm's `when`.

        Returns:
            Those expressions and all that the search finds, each once.
        """

        def parts_of(expr: Expr) -> list[Expr]:
            parts = list(all_operands_of(expr))
            if isinstance(expr, Name):
                for rule in self.rules[None].get(expr.text, ()):
                    parts += rule.conditions
            return parts

        return reachable(exprs, parts_of)

    def expressions(self) -> Iterator[Expr]:
        """Iterate over every whole expression that a verdict can depend on."""
        exprs: list[Expr | None] = [self.timeline.clock]
        for rules_by_fact in self.rules.values():
            for rules in rules_by_fact.values():
                exprs += (condition for rule in rules for condition in rule.conditions)
        for norm in self.norms.values():
            exprs += norm.conduct, norm.when, norm.by
            if norm.deadline:
                exprs.append(norm.deadline.operand)
            if norm.pause:
                exprs.append(norm.pause.condition)
        for declarations in self.arguments.values():
            exprs += (argument.when for argument in declarations)
        exprs += (assumption.condition for assumption in self.assumptions)
        exprs += (preference.when for preference in self.preferences)
        exprs += (side for match in self.matches_of_duties() for side in match.sides)
        return filter(None, exprs)

    def parts(self) -> Collection[Expr]:
        """Return the `expressions` and all their subexpressions, even those within terms."""
        return reachable(self.expressions(), all_operands_of)

    def matches_of_duties(self) -> Iterator[Match]:
        """Yield the match of each norm, pause and attack that has one."""
        yield from (match for norm in self.norms.values() for match in norm.matches)
        yield from (match for edge in self.edges for match in edge.matches if match)

    def attack_matches(self) -> dict[str, dict[str, Match]]:
        """Collect the distinct matches of the attacks on each norm.

        Returns:
            For each norm that has such attacks, a dict from a match's canonical text to the match.
        """
        found: dict[str, dict[str, Match]] = {}
        for edge in self.edges:
            for match in filter(None, edge.matches):
                found.setdefault(edge.target, {}).setdefault(show_match(match, identity), match)
        return found

    def declarers(self, name: str) -> list[str]:
        """Return the stakeholders that declare the argument `name`, each once."""
        declarations = self.arguments.get(name, ())
        return list(
            dict.fromkeys(argument.stakeholder for argument in declarations if argument.stakeholder)
        )

    def text(self, name: str) -> str | None:
        """Return the description of the norm or argument `name`, or None if it has none."""
        if name in self.norms:
            return self.norms[name].text
        return next((argument.text for argument in self.arguments[name] if argument.text), None)
