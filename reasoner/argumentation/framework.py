"""`Framework`: arguments with names, the attacks among them, and the queries on them.

The solvers work on numbered arguments. This module translates between names and numbers.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from norms_dsl.caching import cached_property
from norms_dsl.diagnostics import listing, require_type, suggest
from norms_dsl.text_files import read_text, tidy_text
from reasoner.argumentation import decomposition
from reasoner.argumentation.formats import reading, writing
from reasoner.argumentation.graph import Extension, attacked_by, graph_of
from reasoner.argumentation.names import Names
from reasoner.errors import FrameworkError, UnknownNameError, import_extra
from reasoner.io.files import StrPath, require_path, whole_file
from reasoner.io.worker import within

if TYPE_CHECKING:
    from norms_dsl.program import Label

A = TypeVar("A", bound=Hashable)

_UNORDERED: tuple[type, ...] = (set, frozenset)
_MOST_SUGGESTED = 5000  # names among which to look for one that is like a misspelt name


@dataclass(frozen=True)
class Acceptance(Generic[A]):
    """The answer to a credulous or a sceptical query. It is true if `accepted` is.

    Attributes:
        accepted: Whether the argument is accepted.
        witness: The extension that shows a credulous yes or a sceptical no. It is None for the
            other answers, and if no witness was asked for.
    """

    accepted: bool
    witness: frozenset[A] | None = None

    def __bool__(self) -> bool:
        return self.accepted


class Framework(Generic[A]):
    """An abstract argumentation framework: arguments, and the attacks among them (Dung, 1995).

    >>> framework = Framework("abc", [("a", "b"), ("b", "a"), ("b", "c")])
    >>> sorted(map(sorted, framework.extensions("preferred")))
    [['a', 'c'], ['b']]
    >>> framework.sceptical("c", "preferred")
    Acceptance(accepted=False, witness=frozenset({'b'}))

    A `semantics` is `grounded`, `complete`, `preferred`, `stable`, `semi-stable`, `stage` or
    `ideal`; any other raises `FrameworkError`. With a `time_limit` in seconds, a search runs in a
    process of its own, and raises `TimeLimitError` unless it ends in time.

    Args:
        arguments: The arguments' names, which are any hashable values. Repeats count once.
        attacks: Pairs of an attacker and its target. Repeats count once.

    Attributes:
        names: The mapping between the arguments' names and their numbers, from 0.
        graph: For each argument, by its number, the numbers of its attackers.

    Raises:
        FrameworkError: If a name is not hashable, or an attack is not an ordered pair of the
            arguments.
    """

    def __init__(self, arguments: Iterable[A], attacks: Iterable[tuple[A, A]] = ()) -> None:
        try:
            distinct = list(dict.fromkeys(arguments))
        except TypeError as error:
            help = "give a list of strings, say; to read a file, call `Framework.from_file`"
            raise FrameworkError("the arguments must be a list of hashable names", help) from error
        self.names: Names[A] = Names(distinct)
        self.graph = graph_of(len(self.names), _numbered_attacks(attacks, self.names.numbers))

    @staticmethod
    def from_parsed(parsed: reading.Parsed) -> "Framework[str]":
        """Return the framework of a file that `formats.reading.parse` has already read.

        Args:
            parsed: The names of the file's arguments, and its graph of attacks.

        Returns:
            A framework that shares those names and that graph, without copying them.
        """
        framework = Framework[str](())
        framework.names = parsed.names
        framework.graph = parsed.graph
        return framework

    @cached_property
    def arguments(self) -> tuple[A, ...]:
        """The arguments' names, in the order in which they were given."""
        return tuple(self.names)

    @property
    def attacks(self) -> tuple[tuple[A, A], ...]:
        """Each attack, as a pair of the attacker and its target."""
        names = self.arguments
        return tuple(
            (names[attacker], names[target])
            for target, attackers in enumerate(self.graph)
            for attacker in attackers
        )

    def number(self, argument: A) -> int:
        """Return an argument's number, which is its index in `arguments` and in `graph`.

        Args:
            argument: The argument's name.

        Returns:
            Its number, from 0.

        Raises:
            NormError: If the framework has no such argument.
        """
        try:
            number = self.names.find(argument)
        except TypeError:  # it is not hashable
            number = None
        if number is None:
            known = map(str, self.names[:_MOST_SUGGESTED])
            raise UnknownNameError.among(argument, "argument", known)
        return number

    def _numbered(self, members: Collection[A]) -> Extension:
        """Return the numbers of a set of arguments that a user gave by name."""
        if isinstance(members, str):
            help = f"try {{{members!r}}}"
            raise FrameworkError("a set of arguments is needed, not a string", help)
        require_type(members, Iterable, "a set of arguments", "put their names in a set or a list")
        return frozenset(map(self.number, members))

    def named(self, extension: Extension) -> frozenset[A]:
        """Return the names of the arguments whose numbers are in `extension`."""
        return frozenset(self.names.of(extension))

    def extensions(
        self, semantics: str, *, time_limit: float | None = None
    ) -> Iterator[frozenset[A]]:
        """Iterate over the extensions, computing each one when it is asked for.

        Args:
            semantics: The name of a semantics, such as `preferred`.
            time_limit: The most seconds to take. With a limit, all are computed first.

        Raises:
            LimitError: If they are all computed first, and are too many to hold.
        """
        _check_semantics(semantics)
        if time_limit is None:
            return map(self.named, decomposition.Solver(self.graph, semantics).extensions())
        found = within(time_limit, decomposition.every_extension, self.graph, semantics)
        return map(self.named, found)

    def extension(self, semantics: str, *, time_limit: float | None = None) -> frozenset[A] | None:
        """Find one extension.

        Args:
            semantics: The name of a semantics, such as `preferred`.
            time_limit: The most seconds to take, or None for no limit.

        Returns:
            An extension, or None if there is none, which happens only under stable semantics.
        """
        _check_semantics(semantics)
        found = within(time_limit, decomposition.some_extension, self.graph, semantics)
        return None if found is None else self.named(found)

    def count(self, semantics: str, *, time_limit: float | None = None) -> int:
        """Count the extensions.

        Args:
            semantics: The name of a semantics, such as `preferred`.
            time_limit: The most seconds to take, or None for no limit.
        """
        _check_semantics(semantics)
        return within(time_limit, decomposition.count_extensions, self.graph, semantics)

    def credulous(
        self, argument: A, semantics: str, *, witness: bool = True, time_limit: float | None = None
    ) -> Acceptance[A]:
        """Decide whether some extension holds an argument.

        Args:
            argument: The argument's name.
            semantics: The name of a semantics, such as `preferred`.
            witness: Whether to give such an extension too. Without it, this can be much quicker.
            time_limit: The most seconds to take, or None for no limit.

        Returns:
            The answer, whose `witness` after a yes is an extension that holds the argument.

        Raises:
            NormError: If the framework has no such argument.
        """
        return self._query(argument, semantics, inside=True, witness=witness, time_limit=time_limit)

    def sceptical(
        self, argument: A, semantics: str, *, witness: bool = True, time_limit: float | None = None
    ) -> Acceptance[A]:
        """Decide whether every extension holds an argument. If there are none, that is true.

        Args:
            argument: The argument's name.
            semantics: The name of a semantics, such as `preferred`.
            witness: Whether to give a counter-example too. Without it, this can be much quicker.
            time_limit: The most seconds to take, or None for no limit.

        Returns:
            The answer, whose `witness` after a no is an extension that lacks the argument.

        Raises:
            NormError: If the framework has no such argument.
        """
        return self._query(
            argument, semantics, inside=False, witness=witness, time_limit=time_limit
        )

    def _query(
        self, argument: A, semantics: str, inside: bool, witness: bool, time_limit: float | None
    ) -> Acceptance[A]:
        """Decide credulous acceptance if `inside`, and otherwise sceptical acceptance.

        The first looks for an extension that holds the argument, and the second for one without it.
        """
        _check_semantics(semantics)
        number = self.number(argument)
        found = within(
            time_limit, decomposition.find_extension, self.graph, semantics, number, inside, witness
        )
        if found is None:
            return Acceptance(accepted=not inside)
        return Acceptance(accepted=inside, witness=self.named(found) if witness else None)

    def flaw(
        self, extension: Collection[A], semantics: str, *, time_limit: float | None = None
    ) -> str | None:
        """Check whether a set of arguments is an extension.

        Args:
            extension: The names of the set's members.
            semantics: The name of a semantics, such as `preferred`.
            time_limit: The most seconds to take, or None for no limit.

        Returns:
            None if it is an extension, or else a sentence that says why not.

        Raises:
            NormError: If a member is not an argument of the framework.
        """
        from reasoner.argumentation.definitions import flaw_in

        members = self._numbered(extension)
        _check_semantics(semantics)
        names = list(map(str, self.arguments))
        return within(time_limit, flaw_in, members, semantics, self.graph, names)

    @staticmethod
    def from_file(path: StrPath, format: str | None = None) -> "Framework[str]":
        """Read a framework from an APX, TGF or ICCMA 2023 file. Its names are strings.

        Args:
            path: The file.
            format: `apx`, `tgf` or `i23`. By default, the file's name or content shows which.

        Raises:
            NormError: If the file cannot be read.
            FrameworkError: If it is malformed.
        """
        require_path("path", path)
        text = read_text(path, reading.MAX_BYTES)
        return Framework.from_parsed(reading.parse(text, str(path), format))

    @staticmethod
    def from_text(text: str, format: str | None = None) -> "Framework[str]":
        """Read a framework from APX, TGF or ICCMA 2023 text. Its names are strings.

        Args:
            text: What such a file would hold.
            format: `apx`, `tgf` or `i23`. By default, the text shows which.

        Raises:
            FrameworkError: If the text is malformed.
        """
        require_type(text, str, "a string", "to read a file, call `Framework.from_file`")
        return Framework.from_parsed(reading.parse(tidy_text(text), "<text>", format))

    def to_text(self, format: str) -> str:
        """Write the framework as the text of a file.

        Args:
            format: `apx`, `tgf` or `i23`.

        Raises:
            FrameworkError: If there is no such format, or two names are the same as text.
        """
        names = list(map(str, self.arguments))
        if len(set(names)) < len(names):
            raise FrameworkError("two arguments have the same name as text, such as `1` and `'1'`")
        return writing.to_text(names, self.graph, reading.format_named(format))

    def save(self, path: StrPath) -> None:
        """Write the framework to a file.

        Args:
            path: The file, whose suffix gives the format, such as `.apx`, `.tgf` or `.af`.

        Raises:
            NormError: If the suffix is not a format's, or the file cannot be written.
        """
        require_path("path", path)
        text = self.to_text(Path(path).suffix[1:])
        with whole_file(path) as draft:
            draft.write_text(text, encoding="utf-8")

    @staticmethod
    def from_networkx(graph: Any) -> "Framework[Any]":
        """Return the framework whose arguments and attacks are a NetworkX graph's nodes and edges.

        Raises:
            FrameworkError: If `graph` is not a directed NetworkX graph.
        """
        if not hasattr(graph, "is_directed"):
            help = "for lists of arguments and attacks, call `Framework(arguments, attacks)`"
            raise FrameworkError(
                f"expected a NetworkX graph, but got `{type(graph).__name__}`", help
            )
        if not graph.is_directed():
            help = "`graph.to_directed()` makes each edge a mutual attack"
            raise FrameworkError("attacks have a direction, but this graph has none", help)
        return Framework(graph.nodes, graph.edges())

    def to_networkx(self) -> Any:
        """Return a NetworkX `DiGraph` of the arguments, with an edge for each attack."""
        graph = import_extra("networkx", "graph", "a NetworkX graph").DiGraph()
        graph.add_nodes_from(self.arguments)
        graph.add_edges_from(self.attacks)
        return graph

    def to_dot(self, extension: Collection[A] | None = None) -> str:
        """Return the framework as the source of a Graphviz graph.

        Args:
            extension: A set of arguments to label as in. Those that it attacks are labelled out,
                and the rest undecided. By default, there are no labels.
        """
        from reasoner.io.dot import Arrow, Box, to_dot

        labels: dict[int, Label] = {}
        if extension is not None:
            members = self._numbered(extension)
            labels = dict.fromkeys(range(len(self.graph)), "undecided")
            labels.update(dict.fromkeys(attacked_by(members, self.graph), "out"))
            labels.update(dict.fromkeys(members, "in"))
        boxes = {
            number: Box(str(name), labels.get(number)) for number, name in enumerate(self.arguments)
        }
        arrows = (
            Arrow(attacker, target)
            for target, attackers in enumerate(self.graph)
            for attacker in attackers
        )
        return to_dot(boxes, arrows)

    def draw(self, path: StrPath, extension: Collection[A] | None = None) -> None:
        """Save a picture of the framework.

        Args:
            path: The file, whose name ends in `.svg`, `.png`, `.pdf` or `.dot`.
            extension: A set of arguments by which to label the picture, as for `to_dot`.
        """
        from reasoner.io.dot import draw

        require_path("path", path)
        draw(self.to_dot(extension), path)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Framework) and self._as_sets() == other._as_sets()

    def __hash__(self) -> int:
        return hash(self._as_sets())

    def _as_sets(self) -> tuple[frozenset[A], frozenset[tuple[A, A]]]:
        """Return the arguments and the attacks, in a form in which their order does not count."""
        return frozenset(self.arguments), frozenset(self.attacks)

    def _repr_html_(self) -> str:
        from reasoner.io import notebook
        from reasoner.io.dot import MOST_DRAWN

        picture = notebook.picture(self.to_dot()) if len(self.graph) <= MOST_DRAWN else ""
        return notebook.page(notebook.text(repr(self)), picture)

    def __repr__(self) -> str:
        return f"<Framework of {len(self.graph)} arguments, {sum(map(len, self.graph))} attacks>"


def _numbered_attacks(
    attacks: Iterable[tuple[A, A]], numbers: dict[object, int]
) -> Iterator[tuple[int, int]]:
    """Yield each attack as a pair of numbers. Raise `FrameworkError` for a malformed one."""
    require_type(attacks, Iterable, "a list of attacks", 'write them as in `[("a", "b")]`')
    attack = None
    try:
        for attack in attacks:
            if type(attack) in _UNORDERED:
                raise TypeError  # a set would unpack, but in an arbitrary order
            attacker, target = attack
            yield numbers[attacker], numbers[target]
    except KeyError as error:
        raise FrameworkError(f"in the attack {attack}, `{error.args[0]}` is not declared") from None
    except (TypeError, ValueError) as error:
        raise FrameworkError(f"`{attack}` is not an ordered pair of arguments") from error


def _check_semantics(semantics: str) -> None:
    """Raise `FrameworkError` unless this is the name of a semantics."""
    known = decomposition.SEMANTICS
    if semantics not in known:
        help = suggest(str(semantics), known) or f"write {listing(known, 'or')}"
        raise FrameworkError(f"`{semantics}` is not a semantics", help)
