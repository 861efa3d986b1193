"""Entering statements in the program's tables, and refusing those that clash.

`Files` maps each source file to its statements, with included files first. Of the statements, a
`Definition` is a `let`, a `Rule` is a `counts as` line, a `Ranking` is a `prefer` or `priority`
line, and a `Scenario` is a `test` block.
"""

import math
from dataclasses import replace
from itertools import chain

from norms_dsl.diagnostics import NormError, Report
from norms_dsl.loader import Files
from norms_dsl.program import SEMANTICS, Program
from norms_dsl.syntax import statements as s

# Types of other languages. Here, `input x: int` would declare a choice with the one value `int`.
_FOREIGN_TYPES = {
    "int",
    "integer",
    "float",
    "real",
    "bool",
    "boolean",
    "flag",
    "str",
    "string",
    "datetime",
    "timestamp",
    "timedelta",
}


def declare(
    files: Files, semantics: str | None, report: Report
) -> tuple[Program, list[s.Relation]]:
    """Start a program, and enter each statement in its table. No expression is checked yet.

    Returns:
        The program; and its `attacks` and `supports` lines, from which edges are made later.
    """
    program = Program(tuple(files), _semantics(files, semantics, report))
    relations: list[s.Relation] = []
    for source, statements in files.items():
        for statement in _unfold(statements, program, report):
            match statement:
                case s.Input():
                    _declare_input(statement, program, report)
                case s.Definition():
                    _declare_let(statement, program, report)
                case s.Assumption():
                    program.assumptions.append(statement)
                case s.Rule():
                    rules = program.rules[statement.stakeholder]
                    rules.setdefault(statement.name, []).append(statement)
                case s.Norm():
                    _declare_norm(statement, program, report)
                case s.Argument():
                    _declare_argument(statement, program, report)
                case s.Relation():
                    relations.append(statement)
                case s.Ranking(keyword="prefer"):
                    program.preferences.append(statement)
                case s.Ranking():
                    program.priorities.append(statement)
                case s.Value():
                    _declare_value(statement, program, report)
                # An included file's tests speak of that file alone, which this one may amend.
                case s.Scenario() if source is program.sources[-1]:
                    program.scenarios.append(statement)
                case s.Claim() if source is program.sources[-1]:
                    program.claims.append(statement)
    facts = set(program.inputs).union(*program.rules.values())
    for name in sorted(facts.intersection(program.lets)):
        message = f"`{name}` names both a `let` and an input or a derived fact"
        report.error(program.lets.pop(name).span, message)
    return program, relations


def _unfold(statements: list[s.Statement], program: Program, report: Report) -> list[s.Statement]:
    """Replace each stakeholder's block by its contents, and register the stakeholder.

    The rules and arguments from a block are marked with its stakeholder's name.
    """
    unfolded: list[s.Statement] = []
    for block in statements:
        if not isinstance(block, s.Stakeholder):
            unfolded.append(block)
            continue
        program.stakeholders[block.name] = program.stakeholders.get(block.name) or block.text
        program.rules.setdefault(block.name, {})
        for statement in block.body:
            if isinstance(statement, s.Rule | s.Argument):
                statement = replace(statement, stakeholder=block.name)
            elif not isinstance(statement, s.Relation):
                report.error(
                    statement.span,
                    "a stakeholder holds only rules, arguments, attacks and supports",
                    f"move this statement out of `{block.name}`",
                )
            unfolded.append(statement)
    return unfolded


def _declare_input(new: s.Input, program: Program, report: Report) -> None:
    """Enter an input. It may be declared again, but only in the same way."""
    old = program.inputs.setdefault(new.name, new)
    if (old.kind, old.optional, old.choices.keys()) != (new.kind, new.optional, new.choices.keys()):
        message = f"input `{new.name}` is declared again in another way"
        report.error(new.span, message, _first_declared(old))
    if len(new.listed) == 1 and new.listed[0].span.text.lower() in _FOREIGN_TYPES:
        word = new.listed[0]
        help = (
            "the types are `number`, `text`, `id`, `time`, `date` and `duration`; quote a lone "
            "choice"
        )
        report.warn(word.span, f"`{word.text}` is not a type, so `{new.name}` is a choice", help)
    for place, value in enumerate(new.listed):
        if new.choices[value.text] != place:
            report.error(value.span, f"`{value.text}` is listed twice for `{new.name}`")


def _declare_let(new: s.Definition, program: Program, report: Report) -> None:
    old = program.lets.setdefault(new.name, new)
    if old is not new:
        report.error(new.span, f"`{new.name}` is declared twice", _first_declared(old))


def _first_declared(old: s.Statement) -> str:
    """Return the help that points to an earlier declaration."""
    return f"it is first declared at {old.span}"


def _declare_norm(norm: s.Norm, program: Program, report: Report) -> None:
    """Enter a norm unless its name is taken, and check that its weight makes sense."""
    if norm.name in program.norms:
        help = _first_declared(program.norms[norm.name])
        report.error(norm.span, f"norm `{norm.name}` is declared twice", help)
    elif norm.name in program.arguments:
        _clash(norm, program.arguments[norm.name][0], report)
    else:
        program.norms[norm.name] = norm

    if norm.modality == "permit":
        for word, part in (("by", norm.by), ("weight", norm.stated_weight)):
            if part is not None:
                help = "it cannot be violated, so it has no cost"
                report.error(part.span, f"a permission takes no `{word}`", help)
    elif norm.stated_weight and not 0 < norm.weight < math.inf:
        message = f"the weight of `{norm.name}` must be a positive, finite number"
        report.error(norm.stated_weight.span, message, "no violation is free")


def _declare_argument(argument: s.Argument, program: Program, report: Report) -> None:
    """Enter one declaration of an argument, unless a norm has its name."""
    if argument.name in program.norms:
        _clash(argument, program.norms[argument.name], report)
    else:
        program.arguments.setdefault(argument.name, []).append(argument)


def _clash(new: s.Norm | s.Argument, old: s.Norm | s.Argument, report: Report) -> None:
    """Report that a norm and an argument have the same name."""
    message = f"`{new.name}` names both a norm and an argument"
    report.error(new.span, message, _first_declared(old))


def _declare_value(value: s.Value, program: Program, report: Report) -> None:
    old = program.values.setdefault(value.name, value)
    if old is not value:
        report.error(value.span, f"value `{value.name}` is declared twice", _first_declared(old))


def _semantics(files: Files, chosen: str | None, report: Report) -> str:
    """Return the semantics: the caller's `chosen` one, or else the files', or else grounded.

    The files' `semantics` lines must all agree, even if they are overruled.
    """
    help = "write `grounded` or `preferred`"
    if chosen not in (None, *SEMANTICS):
        raise NormError(f"`{chosen}` is not a semantics of the judge", help)
    lines = [line for line in chain(*files.values()) if isinstance(line, s.Semantics)]
    for line in lines:
        if line.name not in SEMANTICS:
            report.error(line.span, f"`{line.name}` is not a semantics of the judge", help)
        elif line.name != lines[0].name:
            message = f"`{line.name}` contradicts the semantics chosen at {lines[0].span}"
            report.error(line.span, message, "a file and its includes have one semantics")
    return chosen or (lines[0].name if lines else "grounded")
