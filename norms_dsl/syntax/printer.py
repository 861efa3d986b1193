"""Writing syntax trees as `.norm` text, in one canonical form.

Formulas that differ only in spacing, needless parentheses or the spelling of a number get the same
text, so the checks compare formulas by their text.

A `Lookback` is a *term* that looks back at earlier steps, such as `once(a)`. The checks replace
each by a `Recalled`: a made-up name for its value, which keeps the original as `term`. One with no
`term` names a state of a norm's duties, such as being overdue. A `Let` is a use of a `let`, with
its definition as its operand. A `Calendar` is a function that needs a time zone, such as `hour(t)`,
or a conversion that the checks put in, such as `as date`. An `Instant` is a literal time.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress, islice

from norms_dsl.numbers import read_number, show_number
from norms_dsl.syntax import expressions as e
from norms_dsl.syntax.statements import Deadline, Input, Norm
from norms_dsl.syntax.tokens import OPENING_WORDS, RESERVED
from norms_dsl.times import WEEKDAYS, LocalCalendar, with_unit

# Levels of precedence, from the loosest to the tightest.
_LOGIC = {"implies": 0, "or": 1, "and": 2, "not": 3, "~": 3}
_COMPARISON, _SUM, _PRODUCT, _MINUS, _OPERAND = range(4, 9)

# A part's text, and how tightly its outermost operator binds.
_Printed = tuple[str, int]


def show(expr: e.Expr) -> str:
    """Write an expression as a file would, with parentheses wherever connectives mix."""
    return e.fold(expr, _print, _shown_operands)[0]


def identity(expr: e.Expr) -> str:
    """Return text that is equal for two expressions, of any files, only if they mean the same.

    Unlike `show`, it spells out each `let`, time zone and calendar. It is not for users to read.
    """
    return e.fold(expr, _print_in_full)[0]


def _shown_operands(expr: e.Expr) -> Sequence[e.Expr]:
    """Return the operands that `show` prints. A `let` is shown by its name alone."""
    return () if isinstance(expr, e.Let) else e.all_operands_of(expr)


def _print_in_full(expr: e.Expr, operands: list[_Printed]) -> _Printed:
    """Print one part for `identity`, given its printed operands.

    A `let` is replaced by its definition, and whatever depends on a zone or a calendar gets that in
    square brackets, as in `hour(at)[Europe/Rome]`. A `Recalled`, the name that stands for a term
    such as `once(a)`, is printed by its `text`, which already holds the `identity` of that term.
    """
    match expr:
        case e.Let():
            return operands[0]
        case e.Recalled():
            return f"[{expr.text}]", _OPERAND
        case e.Calendar(function="working"):
            return f"{_print(expr, operands)[0]}[{show_calendar(expr.calendar)}]", _OPERAND
        case e.Calendar(function="as date" | "as time" | "add months"):
            return f"({_print(expr, operands)[0]})[{expr.function} {expr.calendar.zone}]", _OPERAND
        case e.Calendar():
            return f"{_print(expr, operands)[0]}[{expr.calendar.zone}]", _OPERAND
        case e.Instant():
            return f"{_print(expr, operands)[0]}[{expr.zone}]", _OPERAND
    return _print(expr, operands)


def show_calendar(calendar: LocalCalendar) -> str:
    """Return text that is equal only for equal calendars. It is not for users to read."""
    days = compress(WEEKDAYS, calendar.working_days)
    parts = calendar.zone, *days, *(calendar.working_hours or ()), *calendar.holidays
    return " ".join(map(str, parts))


def show_name(name: str) -> str:
    """Write a name, in backticks if it is reserved or is not an identifier.

    >>> print(show_name("speed"), show_name("Hx Smoking"), show_name("in"))
    speed `Hx Smoking` `in`
    """
    if name.isidentifier() and name not in RESERVED:
        return name
    return "`" + name.replace("`", "``") + "`"


def show_opening_name(name: str) -> str:
    """Write a name for the start of a line, where `input` and its like need backticks too."""
    return f"`{name}`" if name in OPENING_WORDS else show_name(name)


def show_text(text: str) -> str:
    """Write a string literal, with its quotes and escapes."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'


def show_choice(choice: str) -> str:
    """Write a choice: bare if it is a plain name or all digits, and otherwise in quotes."""
    bare = show_name(choice) == choice or (choice.isascii() and choice.isdigit())
    return choice if bare else show_text(choice)


def show_input(input: Input) -> str:
    """Write the line that declares an input."""
    keyword = "optional input" if input.optional else "input"
    line = f"{keyword} {show_name(input.name)}"
    if input.kind == "flag":
        return line
    if input.kind != "choice":
        return f"{line}: {input.kind}"
    # A lone choice is quoted, since a bare `number` or `text` would be read as the kind.
    choices = map(show_choice if len(input.choices) > 1 else show_text, input.choices)
    return f"{line}: {' | '.join(choices)}"


def show_rule(norm: Norm) -> str:
    """Write what a norm demands or permits, without its name, its degree or its weight."""
    words = [norm.modality, show(norm.conduct)]
    if norm.match:
        words.append(show_match(norm.match))
    if norm.deadline:
        words.append(show_deadline(norm.deadline))
    if norm.when:
        words += ["after" if norm.opens_after else "when", show(norm.when)]
    if norm.pause:
        words += ["paused while", show(norm.pause.condition)]
        if norm.pause.match:
            words.append(show_match(norm.pause.match))
    return " ".join(words)


def show_match(match: e.Match, show_side: Callable[[e.Expr], str] = show) -> str:
    """Write a match, as in `per (user, vendor = payee) across cases`.

    Args:
        match: The match.
        show_side: Writes each expression of its key. This may be `identity`.
    """
    return _print_match(match, map(show_side, match.sides))


def _print_match(match: e.Match, sides: Iterator[str]) -> str:
    """Write a match, taking the text of each of its `sides` in turn from an iterator."""
    parts = [" = ".join(islice(sides, len(part.sides))) for part in match.key]
    words = []
    if len(match.sides) > 1:
        words.append(f"per ({', '.join(parts)})")
    elif parts:
        words.append(f"per {parts[0]}")
    if match.is_across:
        words.append("across cases")
    return " ".join(words)


def show_deadline(deadline: Deadline) -> str:
    """Write a deadline, as in `within 5 days rounded up to a working day`."""
    text = deadline.word + (f" {show(deadline.operand)}" if deadline.operand else "")
    return f"{text} rounded up to a {deadline.rounding}" if deadline.rounding else text


def _print(expr: e.Expr, operands: list[_Printed]) -> _Printed:
    """Print one part of an expression, given its printed operands.

    Returns:
        Its text, and the precedence of its outermost operator.
    """
    match expr:
        case e.Recalled():
            return operands[0] if expr.term else (expr.text.strip(), _OPERAND)
        case e.Lookback():
            return _print_lookback(expr, operands), _OPERAND
        case e.Let():
            return show_name(expr.name), _OPERAND
        case e.Calendar(function="as date" | "as time"):
            return operands[0]
        case e.Calendar(function="add months"):
            return f"{_wrap(operands[0], _SUM)} {_print_months(expr.months)}", _SUM
        case e.Calendar():
            return f"{expr.function}({operands[0][0]})", _OPERAND
        case e.Name():
            return show_name(expr.text), _OPERAND
        case e.Text():
            return show_text(expr.text), _OPERAND
        case e.Instant():
            return expr.text, _OPERAND
        case e.Duration():
            amount = show_number(read_number(expr.text)).replace("inf", "1e999")
            return with_unit(amount, expr.unit), _OPERAND
        case e.Number():
            return show_number(expr.exact).replace("inf", "1e999"), _OPERAND
        case e.Truth():
            return str(expr.value).lower(), _OPERAND
        case e.StatusTest():
            return f"{expr.test}({show_name(expr.name.text)})", _OPERAND
        case e.Missing():
            return f"unknown({operands[0][0]})", _OPERAND
        case e.Membership():
            values = [show_choice(value.text) for value in expr.values]
            return _print_test(operands[0], expr.operator, values)
        case e.TextTest():
            return _print_test(operands[0], expr.operator, [text for text, _ in operands[1:]])
        case e.Chain():
            return _print_chain(expr, operands)
        case e.Operation(operator="-"):
            return "-" + _wrap(operands[0], _MINUS), _MINUS
        case e.Operation(operator="not" | "~" as operator):
            level = _LOGIC[operator]
            return ("not " if operator == "not" else "~") + _wrap(operands[0], level), level
        case e.Operation(operator="and" | "or" | "implies" as operator):
            texts = (_wrap(operand, _LOGIC["not"]) for operand in operands)
            return f" {operator} ".join(texts), _LOGIC[operator]
        case e.Operation():
            arguments = ", ".join(text for text, _ in operands)
            return f"{expr.operator.removesuffix('()')}({arguments})", _OPERAND


def _print_test(subject: _Printed, operator: str, values: list[str]) -> _Printed:
    """Print `subject == value`, `subject != value` or `subject in {a, b}`."""
    text, _ = subject
    listed = ", ".join(values)
    if operator == "in":
        listed = "{" + listed + "}"
    return f"{text} {operator} {listed}", _COMPARISON


def _print_chain(chain: e.Chain, operands: list[_Printed]) -> _Printed:
    """Print a sum, a product or a comparison.

    Arithmetic groups to the left, so its first operand needs no parentheses at the same level.
    """
    if chain.compares:
        level = _COMPARISON
    elif chain.operators[0] in ("*", "/"):
        level = _PRODUCT
    else:
        level = _SUM
    words = [_wrap(operands[0], level + 1 if chain.compares else level)]
    for operator, operand in zip(chain.operators, operands[1:], strict=True):
        words += [operator, _wrap(operand, level + 1)]
    return " ".join(words), level


def _print_months(months: int) -> str:
    """Write a signed number of months, as in `+ 6 months`, or `- 1 year` for whole years."""
    sign = "-" if months < 0 else "+"
    if months != 0 and months % 12 == 0:
        return f"{sign} {with_unit(str(abs(months) // 12), 'year')}"
    return f"{sign} {with_unit(str(abs(months)), 'month')}"


def _print_lookback(term: e.Lookback, operands: list[_Printed]) -> str:
    """Write a term that looks back. Its `operands` are its parts, and then its key's sides."""
    printed = (text for text, _ in operands)
    texts = dict(zip(term.parts, printed, strict=False))
    if term.ages:
        texts["within"] = " to ".join(show(age) for age in term.ages if age)
        if term.rounding:
            texts["within"] += f" rounded up to a {term.rounding}"
    words = [f"{word} {texts[word]}" for word in ("when", "within", "since") if word in texts]
    if term.match:
        words.append(_print_match(term.match, printed))
    return f"{term.function}({' '.join([texts['operand'], *words])})"


def _wrap(printed: _Printed, needed: int) -> str:
    """Return a printed part's text, in parentheses if its precedence is below `needed`."""
    text, level = printed
    return text if level >= needed else f"({text})"
