"""An index of where each name is declared and used, for an editor's hover and go-to-definition.

It works from the syntax alone, and skips lines that do not parse, since a file that is being edited
often has errors.

Of the statements, a `Definition` is a `let`, a `Rule` is a `counts as` line, a `Ranking` is a
`prefer` or `priority` line, and a `Scenario` is a `test` block. A `Span` is a place in a file.
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from norms_dsl.checks.scenarios import TRUTH_WORDS
from norms_dsl.diagnostics import NormError, ProgramError
from norms_dsl.loader import included_path, read_source
from norms_dsl.source import Source, Span
from norms_dsl.syntax import statements as s
from norms_dsl.syntax.errors import UNCLOSED_BLOCK
from norms_dsl.syntax.expressions import Chain, Expr, Membership, Name, Number, StatusTest, walk
from norms_dsl.syntax.parser import parse

_MOST_PARSE_ATTEMPTS = 8

# A namespace and a name. The namespaces are "fact", "node" (norms and arguments), "stakeholder",
# "value", "file", and ("choice", input).
Key = tuple[object, str]


class Declaration(NamedTuple):
    """Where a name is declared, by which statement, and in which stakeholder's block."""

    span: Span
    statement: s.Statement
    stakeholder: str | None = None


class Symbols:
    """The declarations in a file and its includes, and the mentions in that file alone.

    Attributes:
        declarations: All declarations of each name, by its namespace and its text.
        relations: The `attacks` and `supports` lines.
    """

    def __init__(self, source: Source) -> None:
        self.declarations: dict[Key, list[Declaration]] = defaultdict(list)
        self.relations: list[s.Relation] = []
        # Each use of a name: its place, its key, and the stakeholder in whose block it stands.
        self._mentions: list[tuple[Span, Key, str | None]] = []
        statements = _parse_around_errors(source)
        self._declare_with_includes(source, statements)
        for statement, owner in _with_owners(statements):
            self._mentions += ((span, key, owner) for span, key in self._mentioned(statement))

    def at(self, offset: int) -> tuple[Span, Key, list[Declaration]] | None:
        """Look up the declared name at an offset in the file, if there is one.

        Returns:
            The name's span, its key and its declarations. For a fact, other stakeholders' rules
            are left out, unless they are the only ones.
        """
        for span, key, owner in self._mentions:
            if span.start <= offset <= span.end and key in self.declarations:
                declarations = self.declarations[key]
                namespace, _ = key
                if namespace == "fact":
                    visible = [
                        found for found in declarations if found.stakeholder in (None, owner)
                    ]
                    return span, key, visible or declarations
                return span, key, declarations
        return None

    def named(self, namespace: object) -> dict[str, Declaration]:
        """Return each name in a namespace, with its first declaration."""
        return {
            name: declarations[0]
            for (space, name), declarations in self.declarations.items()
            if space == namespace
        }

    def _declare_with_includes(self, root: Source, statements: list[s.Statement]) -> None:
        """Index a file's statements, and those of each readable file that it includes."""
        pending = [(root, statements)]
        seen = {os.path.realpath(root.name)}
        while pending:
            source, statements = pending.pop()
            for statement, owner in _with_owners(statements):
                self._declare(statement, owner)
                if not isinstance(statement, s.Include):
                    continue
                path = included_path(source, statement)
                with suppress(NormError):
                    included = read_source(path)
                    top_of_file = Declaration(Span(included, 0, 0), statement)
                    self.declarations["file", statement.path].append(top_of_file)
                    if os.path.realpath(path) not in seen:
                        seen.add(os.path.realpath(path))
                        pending.append((included, _parse_around_errors(included)))

    def _declare(self, statement: s.Statement, owner: str | None) -> None:
        """Index the names that one statement declares, within the stakeholder `owner`."""
        if key := _key_of(statement):
            self.declarations[key].append(Declaration(statement.span, statement, owner))
        if isinstance(statement, s.Relation):
            self.relations.append(statement)
        elif isinstance(statement, s.Input):
            for choice in statement.listed:
                key = ("choice", statement.name), choice.text
                self.declarations[key].append(Declaration(choice.span, statement))

    def _mentioned(self, statement: s.Statement) -> Iterator[tuple[Span, Key]]:
        """Yield the span and key of each name that a statement declares or uses."""
        if key := _key_of(statement):
            yield statement.span, key
        match statement:
            case s.Include():
                yield statement.span, ("file", statement.path)
            case s.Relation():
                yield from _mentions_in("node", statement.source, *statement.targets)
            case s.Ranking():
                space = "stakeholder" if statement.keyword == "prefer" else "node"
                yield from _mentions_in(space, *statement.names)
            case s.Case():
                yield from _mentions_in("fact", *statement.names)
            case s.Norm(deadline=s.Deadline(operand=operand)) if operand:
                yield from self._in_condition(operand)
            case s.Value():
                yield from _mentions_in("node", *statement.pros, *statement.cons)
            case s.Scenario():
                for given in statement.givens:
                    yield from _mentions_in("fact", given.name)
                    if isinstance(given.value, Name):
                        yield from _mentions_in(("choice", given.name.text), given.value)
                for expected in statement.expectations:
                    yield from _mentions_in(_namespace_of(expected), expected.name)
        if isinstance(statement, s.Norm) and (pause := statement.pause):
            for expr in pause.condition, *(pause.match.sides if pause.match else ()):
                yield from self._in_condition(expr)
        if isinstance(statement, s.Norm | s.Relation) and statement.match:
            for side in statement.match.sides:
                yield from self._in_condition(side)
        for field in ("condition", "conduct", "when", "by", "operand"):
            if expr := getattr(statement, field, None):
                yield from self._in_condition(expr)

    def _in_condition(self, expr: Expr) -> Iterator[tuple[Span, Key]]:
        """Yield the span and key of each name in an expression.

        In `a == b`, each name may be a choice of the other, or a fact. Both keys are yielded, the
        choice first, and `at` takes the first that is declared.
        """
        for part in walk(expr):
            match part:
                case StatusTest():
                    yield from _mentions_in("node", part.name)
                case Membership(subject=Name() as subject):
                    space = "choice", subject.text
                    yield from ((value.span, (space, value.text)) for value in part.values)
                case Chain(operands=(Name() as left, Name() as right)):
                    yield from _mentions_in(("choice", left.text), right)
                    yield from _mentions_in(("choice", right.text), left)
                case Name():
                    yield from _mentions_in("fact", part)


def _mentions_in(namespace: object, *names: Name) -> Iterator[tuple[Span, Key]]:
    """Pair the span of each name with its key in this namespace."""
    return ((name.span, (namespace, name.text)) for name in names)


def _namespace_of(expected: s.Expectation) -> str:
    """Tell from the outcome on an `expect` line what kind of thing its name must be."""
    if expected.outcome.text in TRUTH_WORDS:
        return "fact"
    return "value" if isinstance(expected.outcome, Number) else "node"


def _key_of(statement: s.Statement) -> Key | None:
    """Return the key of the name that a statement declares, or None if it declares none."""
    match statement:
        case s.Input() | s.Rule() | s.Definition():
            return "fact", statement.name
        case s.Norm() | s.Argument():
            return "node", statement.name
        case s.Stakeholder():
            return "stakeholder", statement.name
        case s.Value():
            return "value", statement.name
    return None


def _with_owners(statements: list[s.Statement]) -> Iterator[tuple[s.Statement, str | None]]:
    """Yield each statement, with the stakeholder in whose block it stands, or None."""
    for statement in statements:
        yield statement, None
        if isinstance(statement, s.Stakeholder):
            yield from ((inner, statement.name) for inner in statement.body)


def _parse_around_errors(source: Source) -> list[s.Statement]:
    """Parse as much of a file as possible.

    After each syntax error, the faulty line is replaced by spaces, so that all else keeps its
    offset, or a missing `}` is added. If a few such tries are not enough, the result is empty.
    """
    lines = list(source.lines)
    for _ in range(_MOST_PARSE_ATTEMPTS):
        try:
            return parse(Source(source.name, "\n".join(lines)))
        except ProgramError as error:
            faulty = error.diagnostics[0].span.line - 1
            if error.diagnostics[0].message == UNCLOSED_BLOCK:
                lines.append("}")
                continue
            # An error at the end of the file is blamed on the last line that is not blank.
            faulty = next((index for index in range(faulty, -1, -1) if lines[index].strip()), 0)
            lines[faulty] = " " * len(lines[faulty])
    return []
