"""An argumentation framework, with its arguments' names."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from norms_dsl.caching import cached_property
from norms_dsl.diagnostics import listing, suggest
from norms_dsl.text_files import read_text, tidy_text
from reasoner.argumentation import decomposition
from reasoner.argumentation.formats import reading, writing
from reasoner.argumentation.graph import Extension, attacked_by, graph_of
from reasoner.argumentation.names import Names
from reasoner.errors import FrameworkError, UnknownNameError, import_extra
from reasoner.io.files import StrPath, whole_file
from reasoner.io.worker import within

A = TypeVar("A", bound=Hashable)

_UNORDERED: tuple[type, ...] = (set, frozenset)


@dataclass(frozen=True)
class Acceptance(Generic[A]):
    """The answer to a query, which is true if `accepted` is.

    `witness` is the extension that shows a credulous yes or a sceptical no. Others have none.
    """

    accepted: bool
    witness: frozenset[A] | None = None

    def __bool__(self) -> bool:
        return self.accepted


class Framework(Generic[A]):
    """Arguments, and the attacks among them (Dung, 1995). A name is any hashable value.

    >>> framework = Framework("abc", [("a", "b"), ("b", "a"), ("b", "c")])
    >>> sorted(map(sorted, framework.extensions("preferred")))
    [['a', 'c'], ['b']]
    >>> framework.sceptical("c", "preferred")
    Acceptance(accepted=False, witness=frozenset({'b'}))

    With a `time_limit` in seconds, a search runs in a process of its own, and raises
    `TimeLimitError` unless it ends in time.
    """

    def __init__(self, arguments: Iterable[A], attacks: Iterable[tuple[A, A]] = ()) -> None:
        self.names: Names[A] = Names(list(dict.fromkeys(arguments)))
        self.graph = graph_of(len(self.names), _numbered_attacks(attacks, self.names.numbers))

    @staticmethod
    def from_parsed(parsed: reading.Parsed) -> "Framework[str]":
        """The framework of a file that has been read."""
        framework = Framework[str](())
        framework.names, framework.graph = parsed.names, parsed.graph
        return framework

    @cached_property
    def arguments(self) -> tuple[A, ...]:
        return tuple(self.names)

    @property
    def attacks(self) -> tuple[tuple[A, A], ...]:
        """Each attack, as a pair of the attacker and its target."""
        names = self.arguments
        return tuple((names[y], names[x]) for x, some in enumerate(self.graph) for y in some)

    def number(self, argument: A) -> int:
        """The argument's place in `arguments`, and in `graph`, which lists each one's attackers."""
        if (number := self.names.find(argument)) is None:
            some = self.names.of(range(min(5000, len(self.names))))
            raise UnknownNameError.among(argument, "argument", map(str, some))
        return number

    def _numbered(self, members: Collection[A]) -> Extension:
        if isinstance(members, str):
            raise FrameworkError(
                "a set of arguments is needed, not a string", f"try {{{members!r}}}"
            )
        return frozenset(map(self.number, members))

    def named(self, extension: Extension) -> frozenset[A]:
        """The names of an extension that is given by numbers."""
        return frozenset(self.names.of(extension))

    def extensions(
        self, semantics: str, *, time_limit: float | None = None
    ) -> Iterator[frozenset[A]]:
        """Each extension, computed as it is asked for; under a time limit, all of them first."""
        name = _checked(semantics)
        if time_limit is None:
            return map(self.named, decomposition.Solver(self.graph, name).extensions())
        return map(self.named, within(time_limit, decomposition.every_extension, self.graph, name))

    def extension(self, semantics: str, *, time_limit: float | None = None) -> frozenset[A] | None:
        """Some extension. Only stable semantics may have none."""
        found = within(time_limit, decomposition.some_extension, self.graph, _checked(semantics))
        return None if found is None else self.named(found)

    def count(self, semantics: str, *, time_limit: float | None = None) -> int:
        """The number of extensions under this semantics."""
        return within(time_limit, decomposition.count_extensions, self.graph, _checked(semantics))

    def credulous(
        self, argument: A, semantics: str, *, witness: bool = True, time_limit: float | None = None
    ) -> Acceptance[A]:
        """Whether some extension holds the argument. Without a witness it can be much quicker."""
        return self._query(argument, semantics, True, witness, time_limit)

    def sceptical(
        self, argument: A, semantics: str, *, witness: bool = True, time_limit: float | None = None
    ) -> Acceptance[A]:
        """Whether every extension holds the argument, as they do if there are none."""
        return self._query(argument, semantics, False, witness, time_limit)

    def _query(
        self, argument: A, semantics: str, inside: bool, whole: bool, time_limit: float | None
    ) -> Acceptance[A]:
        query = (self.graph, _checked(semantics), self.number(argument), inside, whole)
        found = within(time_limit, decomposition.find_extension, *query)
        witness = self.named(found) if whole and found is not None else None
        return Acceptance((found is not None) == inside, witness)

    def flaw(
        self, extension: Collection[A], semantics: str, *, time_limit: float | None = None
    ) -> str | None:
        """Why a set is not an extension, or None if it is one."""
        from reasoner.argumentation.definitions import flaw_in

        members = self._numbered(extension)
        names = list(map(str, self.arguments))
        return within(time_limit, flaw_in, members, _checked(semantics), self.graph, names)

    @staticmethod
    def from_file(path: StrPath, format: str | None = None) -> "Framework[str]":
        """Read APX, TGF or ICCMA 2023. Without a `format`, its name or content shows which."""
        return Framework.from_parsed(
            reading.parse(read_text(path, reading.MAX_BYTES), str(path), format)
        )

    @staticmethod
    def from_text(text: str, format: str | None = None) -> "Framework[str]":
        """As `from_file`, from the text of such a file."""
        return Framework.from_parsed(reading.parse(tidy_text(text), "<text>", format))

    def to_text(self, format: str) -> str:
        """The framework as `apx`, `tgf` or `i23`."""
        names = list(map(str, self.arguments))
        if len(set(names)) < len(names):
            raise FrameworkError("two arguments have the same name as text, such as `1` and `'1'`")
        return writing.to_text(names, self.graph, reading.format_named(format))

    def save(self, path: StrPath) -> None:
        """Write the format that the file's name asks for."""
        text = self.to_text(Path(path).suffix[1:])
        with whole_file(path) as draft:
            draft.write_text(text, encoding="utf-8")

    @staticmethod
    def from_networkx(graph: Any) -> "Framework[Any]":
        """The framework whose attacks are the edges of a directed NetworkX graph."""
        if not graph.is_directed():
            help = "`graph.to_directed()` makes each edge a mutual attack"
            raise FrameworkError("attacks have a direction, but this graph has none", help)
        return Framework(graph.nodes, graph.edges())

    def to_networkx(self) -> Any:
        """A directed NetworkX graph, with an edge for each attack."""
        graph = import_extra("networkx", "graph", "a NetworkX graph").DiGraph()
        graph.add_nodes_from(self.arguments)
        graph.add_edges_from(self.attacks)
        return graph

    def to_dot(self, extension: Collection[A] | None = None) -> str:
        """The Graphviz graph, labelled by an extension if one is given."""
        from reasoner.io.dot import Arrow, Box, to_dot

        labels: dict[int, Any] = {}
        if extension is not None:
            members = self._numbered(extension)
            labels = dict.fromkeys(range(len(self.graph)), "undecided")
            labels.update(dict.fromkeys(attacked_by(members, self.graph), "out"))
            labels.update(dict.fromkeys(members, "in"))
        boxes = {x: Box(str(name), labels.get(x)) for x, name in enumerate(self.arguments)}
        return to_dot(boxes, (Arrow(y, x) for x, some in enumerate(self.graph) for y in some))

    def draw(self, path: StrPath, extension: Collection[A] | None = None) -> None:
        """Save a picture: `.svg`, `.png`, `.pdf` or `.dot`."""
        from reasoner.io.dot import draw

        draw(self.to_dot(extension), path)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Framework) and self._as_sets() == other._as_sets()

    def __hash__(self) -> int:
        return hash(self._as_sets())

    def _as_sets(self) -> tuple[frozenset[A], frozenset[tuple[A, A]]]:
        return frozenset(self.arguments), frozenset(self.attacks)

    def _repr_html_(self) -> str:
        from reasoner.io import notebook
        from reasoner.io.dot import MOST_DRAWN

        picture = notebook.picture(self.to_dot()) if len(self.graph) <= MOST_DRAWN else ""
        return notebook.page(notebook.text(repr(self)), picture)

    def __repr__(self) -> str:
        return f"<Framework of {len(self.graph)} arguments, {sum(map(len, self.graph))} attacks>"


def _numbered_attacks(attacks: Iterable[Any], numbers: dict[Any, int]) -> Iterator[tuple[int, int]]:
    attack = None
    try:
        for attack in attacks:
            if type(attack) in _UNORDERED:
                raise TypeError
            attacker, target = attack
            yield numbers[attacker], numbers[target]
    except KeyError as error:
        raise FrameworkError(f"in the attack {attack}, `{error.args[0]}` is not declared") from None
    except (TypeError, ValueError) as error:
        raise FrameworkError(f"`{attack}` is not an ordered pair of arguments") from error


def _checked(semantics: str) -> str:
    if semantics not in decomposition.SEMANTICS:
        help = (
            suggest(str(semantics), decomposition.SEMANTICS)
            or f"write {listing(decomposition.SEMANTICS, 'or')}"
        )
        raise FrameworkError(f"`{semantics}` is not a semantics", help)
    return semantics
