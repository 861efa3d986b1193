"""Advice on what may be done: the permitted options, and the reasons against the others.

The options are either *named*, each with the facts that it sets; or they are all the combinations
of values of some *chosen* inputs, where the values that an input can take are its *domain*. A few
options are judged one by one, and many are searched with clingo.

An option is *permitted* if it violates no norm and leaves none in doubt. If none is, there is a
*dilemma*, and the priorities among the norms say which options are least bad.
"""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from numbers import Integral
from typing import Any, TypeVar

from norms_dsl import NormError, Program
from norms_dsl.circuit import Atom
from norms_dsl.diagnostics import listing, wrong_type
from norms_dsl.graphs import reachable
from norms_dsl.syntax.expressions import (
    Choice,
    Name,
    Number,
    Recalled,
    all_operands_of,
    names_in,
    walk,
)
from norms_dsl.syntax.kinds import show_kind
from norms_dsl.syntax.statements import Input
from reasoner.advice.judging import Changes, Objections, Situation
from reasoner.core.inputs.facts import Facts, find_input
from reasoner.core.overrides import Overrides
from reasoner.core.priorities.comparison import compare, rounded
from reasoner.core.priorities.order import Priorities
from reasoner.errors import AssumptionError, FactError, LimitError, UnknownNameError

_LISTED_UP_TO = 256  # combinations; for more, it pays to start clingo
_MAX_UNSEARCHED = 2**16  # the most that are judged one by one, where the search cannot be used

Domains = dict[str, Sequence[object]]

T = TypeVar("T")


@dataclass(frozen=True)
class Advice:
    """What may be done in a situation. `Judge.advise` and `Monitor.advise` return one.

    An option is a dict with a value for each chosen input, or else one of the names that were
    given. An option that breaks an `assume` line is in none of the lists.

    Attributes:
        permitted: The options that violate nothing and leave nothing in doubt. This is a list, or a
            lazy `ManyOptions` if they are too many, and so is `best`.
        required: The chosen inputs on which all permitted options agree, with those values.
        best: The permitted options; or in a dilemma, those that no other beats by the priorities,
            with a norm in doubt counted as broken.
        ruled_out: The options that are not permitted, or None if the options were too many to list.
    """

    permitted: Sequence[Any]
    required: dict[str, Any]
    best: Sequence[Any]
    ruled_out: list[Any] | None
    _situation: Situation = field(repr=False, compare=False)
    _named: Mapping[Hashable, Changes] = field(default_factory=dict, repr=False, compare=False)
    _chosen: tuple[str, ...] = field(default=(), repr=False, compare=False)

    @property
    def dilemma(self) -> bool:
        """Whether no option is permitted."""
        return not self.permitted

    def why(self, option: object) -> Objections:
        """Explain what speaks against an option.

        Args:
            option: An option's name, or a dict with a value for each chosen input. If only one
                input is chosen, its value alone will do.

        Returns:
            An explanation for each norm that the option violates or leaves in doubt.

        Raises:
            NormError: If this is not one of the options.
        """
        if not self._chosen:
            if not isinstance(option, Hashable) or option not in self._named:
                raise UnknownNameError.among(option, "option", map(str, self._named))
            return self._situation.objections(self._named[option])
        if len(self._chosen) == 1 and not isinstance(option, Mapping):
            option = {self._chosen[0]: option}
        changes = self._situation.engine.reader.as_dict(option)
        if changes.keys() != set(self._chosen):
            raise FactError(f"an option gives a value for {listing(self._chosen)}, and no other")
        return self._situation.objections(changes)

    def rows(self, most: int) -> Iterator[tuple[str, str, str]]:
        """Yield the rows of a table of the options: the best, those ruled out, those left out.

        Args:
            most: How many options of each kind to show. A row of `...` stands for the rest.

        Yields:
            An option as text, its kind, and a summary of the objections to it.
        """
        if not isinstance(most, Integral):
            raise wrong_type("most", "a whole number", most)
        ruled_out = [option for option in self.ruled_out or () if option not in self.best]
        impossible = [
            name for name in self._named if name not in self.best and name not in ruled_out
        ]
        options_by_kind = {
            "least bad" if self.dilemma else "permitted": self.best,
            "ruled out": ruled_out,
            "left out": impossible,
        }
        for kind, options in options_by_kind.items():
            first = options[: most + 1]
            for option in first[:most]:
                yield show_option(option), kind, self.why(option).summary
            if len(first) > most:
                yield "...", kind, ""

    @property
    def remarks(self) -> list[str]:
        """Lines to show below the table: what is required, or that there is a dilemma."""
        remarks = []
        if self.required:
            remarks.append(f"required: {show_option(self.required)}")
        if self.dilemma:
            remarks.append("dilemma: no option is permitted")
        return remarks

    def _repr_html_(self) -> str:
        from reasoner.io import notebook

        table = notebook.table(["option", "advice", ""], self.rows(15))
        return notebook.page(table, *map(notebook.text, self.remarks))


def show_option(option: object) -> str:
    """Return an option's name, or its values as a command line gives them: `lights=true gear=2`."""
    if not isinstance(option, Mapping):
        return str(option)
    return " ".join(
        f"{name}={str(value).lower() if isinstance(value, bool) else value}"
        for name, value in option.items()
    )


def advise(
    situation: Situation,
    choose: Sequence[str] | None,
    options: Mapping[Any, Facts] | None,
    overrides: Overrides | None,
) -> Advice:
    """Work out the advice for `Judge.advise` and `Monitor.advise`.

    Args:
        situation: The facts that all options share, and the means to judge them.
        choose: The flags and choices whose values make the options.
        options: Or else, the facts that each option sets, by its name.
        overrides: The norms that an operator has switched on or off.
    """
    if bool(choose) == bool(options):
        help = 'as in `choose=["action"]`, or `options={"brake": {"speed": 30}, ...}`'
        raise NormError("advice needs either inputs to `choose` or named `options`", help)
    program = situation.engine.program
    priorities = Priorities.of_program(program)
    if options:
        return _advise_on_named(situation, options, priorities)

    domains = _domains([choose] if isinstance(choose, str) else choose or (), program)
    size = math.prod(map(len, domains.values()))
    if size <= _LISTED_UP_TO:
        return _advise_by_listing(situation, domains, priorities)
    # The search knows only whether a norm is broken. It cannot be used where it matters how badly.
    graded = _norm_graded_by_choice(situation, domains)
    if not graded:
        advice, affected = _advise_by_search(situation, domains, overrides or {}, priorities)
        graded = next((name for name in affected if _can_miss_several(name, situation)), None)
        if not (graded and advice.dilemma):
            return advice
    if size > _MAX_UNSEARCHED:
        raise LimitError(
            f"the choice can change the degree of `{graded}`, so each option must be judged, and "
            f"there are over {_MAX_UNSEARCHED:,}",
            "choose fewer inputs at a time",
        )
    return _advise_by_listing(situation, domains, priorities)


def _advise_on_named(
    situation: Situation, options: Mapping[Hashable, Facts], priorities: Priorities
) -> Advice:
    """Judge each of some named options."""
    if not isinstance(options, Mapping):
        raise NormError("`options` maps each option's name to the facts that it sets")
    named = {name: situation.engine.reader.as_dict(facts) for name, facts in options.items()}
    permitted, best, ruled_out = _judge_each(situation, named.items(), priorities)
    return Advice(permitted, {}, best, ruled_out, situation, _named=named)


def _advise_by_listing(situation: Situation, domains: Domains, priorities: Priorities) -> Advice:
    """Judge each combination of values of the chosen inputs."""
    options = (dict(zip(domains, values, strict=True)) for values in product(*domains.values()))
    pairs = ((option, option) for option in options)
    permitted, best, ruled_out = _judge_each(situation, pairs, priorities)
    required = {}
    if permitted:
        for name, value in permitted[0].items():
            if all(option[name] == value for option in permitted):
                required[name] = value
    return Advice(permitted, required, best, ruled_out, situation, _chosen=tuple(domains))


def _domains(names: Sequence[str], program: Program) -> Domains:
    """Return the values that each chosen input can take, or raise if one cannot be chosen."""
    if not isinstance(names, Iterable):
        help = 'as in `choose=["action"]`'
        raise NormError(f"`choose` is a list of inputs' names, not `{type(names).__name__}`", help)
    domains: Domains = {}
    for name in names:
        input = find_input(name, program)
        if input.kind not in ("flag", "choice"):
            help = "list the values to weigh as named options, with `options=` or `--options`"
            raise FactError(
                f"`{input.name}` is {show_kind(input.kind)}, not a flag or a choice", help
            )
        if input.name in program.timeline.case:
            raise FactError(f"`{input.name}` names the case, so it cannot be chosen")
        choices = [_as_value(choice, input) for choice in input.listed]
        domains[input.name] = choices or [False, True]
    return domains


def _as_value(choice: Choice, input: Input) -> str | float:
    """Return the Python value for a choice: its text, or a number if it is written as one.

    It stays text if that number would be read back as another of the input's choices.
    """
    if not isinstance(choice, Number):
        return choice.text
    number = int(choice.exact) if choice.value.is_integer() else choice.value
    return number if input.choice(str(number)) == choice.text else choice.text


def _judge_each(
    situation: Situation, options: Iterable[tuple[T, Changes]], priorities: Priorities
) -> tuple[list[T], list[T], list[T]]:
    """Judge options that each come with their facts. Return the permitted, best and ruled out.

    Raises:
        AssumptionError: If every option breaks an `assume` line.
    """
    scored = []
    first_error = None
    for option, changes in options:
        try:
            scored.append((option, situation.scores(changes)))
        except AssumptionError as error:
            first_error = first_error or error
    if first_error and not scored:
        raise _all_impossible(first_error.message)
    permitted = [option for option, scores in scored if not scores]
    ruled_out = [option for option, scores in scored if scores]
    if permitted:
        return permitted, permitted.copy(), ruled_out
    outcomes = [tuple(scores.get(norm, 0.0) for norm in priorities.places) for _, scores in scored]
    unbeaten = _unbeaten(set(outcomes), priorities)
    best = [option for option, costs in zip(ruled_out, outcomes, strict=True) if costs in unbeaten]
    return [], best, ruled_out


def _unbeaten(outcomes: set[tuple[float, ...]], priorities: Priorities) -> set[tuple[float, ...]]:
    """Return the outcomes that no other is better than.

    An outcome has each norm's cost, in the order of the priorities. So in sorted order it comes
    after all that beat it, and need only be compared with the unbeaten ones before it.
    """
    unbeaten: dict[tuple[float, ...], dict[str, float]] = {}
    for outcome in sorted(outcomes, key=lambda outcome: list(map(rounded, outcome))):
        costs = dict(zip(priorities.places, outcome, strict=True))
        comparisons = (compare(priorities, rival, costs, ("", "")) for rival in unbeaten.values())
        if all(comparison.verdict != "better" for comparison in comparisons):
            unbeaten[outcome] = costs
    return set(unbeaten)


def _advise_by_search(
    situation: Situation, domains: Domains, overrides: Overrides, priorities: Priorities
) -> tuple[Advice, list[str]]:
    """Return the advice that clingo finds, and the norms that the choice can affect."""
    from reasoner.advice.searching import Searcher

    switched = {name: how for name, how in overrides.items() if how != "none"}
    searcher = Searcher(situation, domains, switched, priorities)
    best = searcher.best()
    if not best:
        first = {name: values[0] for name, values in domains.items()}
        raise _all_impossible(situation.objections(first).summary)
    is_dilemma = bool(situation.scores(best[0]))
    advice = Advice(
        permitted=[] if is_dilemma else best,
        required={} if is_dilemma else searcher.required(best[0]),
        best=best,
        ruled_out=None,
        _situation=situation,
        _chosen=tuple(domains),
    )
    return advice, searcher.affected


def _can_miss_several(name: str, situation: Situation) -> bool:
    """Return whether the choice at one step can decide that several duties of a norm are missed.

    A deadline on the clock is missed before the step, so the choice cannot affect it. Other duties
    have their last chance at the same step only if they are repairs that opened together, or if
    they differ in their keys and must be done `before` a condition.
    """
    program, circuit = situation.engine.program, situation.engine.circuit
    deadline = program.norms[name].deadline
    if deadline is None or deadline.is_on_clock or deadline.word == "eventually":
        return False
    waits_by_key = deadline.word == "before" and circuit.deadlines[name].matches
    return bool(waits_by_key or program.repaired_by(name))


def _norm_graded_by_choice(situation: Situation, domains: Domains) -> str | None:
    """Return a norm whose degree (`by`) has a history term that reads a chosen input, or None."""
    program, circuit = situation.engine.program, situation.engine.circuit
    for name, norm in program.norms.items():
        if not norm.by:
            continue
        terms = [read for read in names_in(norm.by).values() if isinstance(read, Recalled)]
        conditions = (vertex for term in terms for vertex in circuit.terms[term.text].recalls)
        vertices = (circuit.vertices[number] for number in reachable(conditions, circuit.operands))
        exprs = [*terms, *(vertex.expr for vertex in vertices if isinstance(vertex, Atom))]
        parts = (part for expr in exprs for part in walk(expr, all_operands_of))
        if any(isinstance(part, Name) and part.text in domains for part in parts):
            return name
    return None


def _all_impossible(cause: str) -> AssumptionError:
    return AssumptionError(f"every option breaks an `assume` line; in the first, {cause}")
