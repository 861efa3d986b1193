"""Stores the duties of one norm with a deadline, indexed by case, by key and by deadline.

A *duty* is one instance of the norm. A `Book` holds those of one case, and the `Ledger` holds all
the books. An *agenda* is a heap of deadlines. A *key* is the value by which a *match*, such as
`per bill`, ties a step to a duty, and a *place* is an entry of the ledger's index of open duties. A
*repair* is a duty that opens when one of another norm is missed.

A duty is *in doubt* if a missing reading could have opened, met or cancelled it, and is otherwise
*certain*. A *possible* duty is one that might still be open, had the readings been there.

Every change goes through the ledger, so that it can undo those of a *trial*: a step that is judged
but not kept.

A duty remembers the `earlier` keys of the step that opened it, and a later step is about it if that
step's `present` key is equal. A match's `place` is just the index of its key in `earlier`. A missed
duty is *charged* to the step of its case that shows the miss, or else to the last one.

Of the norm's `Rule`, `can_doubt` says that some facts could put a duty in doubt, `is_asked` that
some condition tests the norm's status, and `is_global` that it, or a norm linked to it by repairs,
goes `across cases`. A deadline `is_loose` if a duty in doubt could be due at any later time.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from reasoner.history.duties.hearing import Hearing
from reasoner.history.duties.rule import CaseKey, Keys, Rule
from reasoner.history.keys import Key

# A heap of each duty's deadline, its serial number and itself. Ended duties may linger in it.
Agenda = list[tuple[int, int, "Duty"]]
Duties = dict["Duty", None]  # a set that keeps its order


class Act(NamedTuple):
    """The step at which a duty's act was done: its number in its case, its time and its row."""

    step: int
    clock: int
    row: int


class Pauses(NamedTuple):
    """The times at which the count towards a duty's deadline has stood still.

    Attributes:
        since: When the present pause began, or None if the duty is running.
        total: By how many microseconds of its span the finished pauses have put its deadline off.
        number: How many pauses have finished.
        latest: The start and the end of the last few of those.
    """

    since: int | None = None
    total: int = 0
    number: int = 0
    latest: tuple[tuple[int, int], ...] = ()


NO_PAUSES = Pauses()
_NO_DUTIES: Duties = {}  # it stays empty, and saves each book a set that its rule never fills


class Duty:
    """One duty, which a trigger has opened.

    Attributes:
        book: The book of its case.
        due: The clock or the step at which it is due. It is None under `before` and `eventually`,
            and while it is paused.
        amount: For a deadline on the clock, its length in the unit of its span, such as months.
        pauses: The pauses that it has had.
        step: The step that opened it, from 0. It is None for a repair that opened between two
            steps.
        clock: The time at which it opened.
        row: The number of that step among the steps of all cases.
        keys: The keys of the step that opened it, or for a repair that opened its `origin`.
        origin: For a repair, the first missed duty of the chain that led to it.
        in_doubt: Whether a missing reading could have opened, met or cancelled it.
        places: The entries of the ledger's index under which it is filed.
        serial: Its number among the norm's duties, in the order in which they opened.
        status: How it ended, once it has.
        ended_row: The row of the step that ended it, or that its miss is charged to.
        ended_clock: That step's time.
        missed_after: The `steps` of its book when it was missed, from which a repair counts.
        done: An act that came after it was missed, if an audit has looked for that.
    """

    __slots__ = (
        "amount",
        "book",
        "clock",
        "done",
        "due",
        "ended_clock",
        "ended_row",
        "in_doubt",
        "keys",
        "missed_after",
        "origin",
        "pauses",
        "places",
        "row",
        "serial",
        "status",
        "step",
    )
    places: list[Hashable]
    status: str
    ended_row: int
    ended_clock: int
    missed_after: int

    def __init__(
        self,
        book: "Book",
        due: int | None,
        step: int | None,
        clock: int,
        row: int | None,
        keys: Keys | None,
        amount: int = 0,
    ) -> None:
        self.book = book
        self.due = due
        self.step, self.clock, self.row = step, clock, row
        self.keys = keys
        self.amount = amount
        self.pauses = NO_PAUSES
        self.origin: Duty | None = None
        self.in_doubt = False
        self.serial = 0
        self.done: Act | None = None


@dataclass(slots=True, eq=False)
class Book:
    """The duties of one norm in one case.

    Attributes:
        case: That case.
        agenda: The deadlines of its duties. All books share one, if the norm goes across cases and
            its deadline is on the clock.
        open: Its open duties.
        certain: Those of them that are not in doubt. It is filled only if any could be in doubt.
        possible: The duties that may or may not be open. They put tests of the norm's status in
            doubt until their deadlines, so they are kept only if there are such tests.
        missed: The duties that have been missed, but not yet charged to a step.
        news: Bits to add to the report on the case's next step. See `duties.report`.
        steps: The number of the case's steps. It is kept where another case's step can open a
            repair.
        last: For a repair, the hearing and the keys of the case's last step, if that could cancel
            or pause one.
    """

    case: CaseKey
    agenda: Agenda
    open: Duties = field(default_factory=dict)
    certain: Duties = field(default_factory=lambda: _NO_DUTIES)
    possible: Duties = field(default_factory=lambda: _NO_DUTIES)
    missed: list[Duty] = field(default_factory=list)
    news: int = 0
    steps: int = 0
    last: tuple[Hearing, Keys | None] | None = None


class Ledger:
    """All the duties of one norm.

    Attributes:
        books: The book of each case. A case with nothing to remember has none.
        certain: The `certain` duties of all the books.
        possible: The `possible` duties of all the books.
        rescheduled: If it is set, each case in which a duty goes on after a pause is added to it.
    """

    def __init__(self, rule: Rule) -> None:
        self._rule, self._serials = rule, count()
        self.books: dict[CaseKey, Book] = {}
        self.certain: Duties = {}
        self.possible: Duties = {}
        self.rescheduled: dict[CaseKey, None] | None = None
        self._pauses_across = bool(rule.pause_match and rule.pause_match.is_across)
        self._is_indexed = bool(rule.matches) or rule.can_pause
        self._by_key: dict[Hashable, Duties] = {}
        is_shared = rule.is_global and rule.deadline.is_on_clock
        self._agenda: Agenda | None = [] if is_shared else None
        self._undo: list[Callable[[], object]] | None = None

    @property
    def owed(self) -> int:
        """The number of duties that are open, or missed and not yet charged to a step."""
        return sum(len(book.open) + len(book.missed) for book in self.books.values())

    def new_book(self, case: CaseKey) -> Book:
        """Add an empty book for a case, and return it."""
        book = self.books[case] = Book(case, [] if self._agenda is None else self._agenda)
        if self._rule.can_doubt:
            book.certain = {}
        if self._rule.is_asked:
            book.possible = {}
        if self._undo is not None:
            self._undo.append(partial(self.books.pop, case))
        return book

    def tidy(self, book: Book) -> None:
        """Delete a book that has no open duty, unless it holds anything else or this is a trial."""
        if not (book.possible or book.missed or book.news or book.last) and self._undo is None:
            del self.books[book.case]
            if self._agenda is None:  # the duties that linger there refer back to the book
                book.agenda.clear()

    def add(self, duty: Duty) -> None:
        """Enter a new duty as open, and put its deadline on the agenda."""
        self.schedule(duty)
        self._file(duty)
        if self._undo is not None:
            self._undo.append(partial(self.remove, duty))

    def schedule(self, duty: Duty) -> None:
        """Give a duty its serial number, and put its deadline on the agenda, without opening it."""
        duty.serial = next(self._serials)
        if duty.due is not None:
            heappush(duty.book.agenda, (duty.due, duty.serial, duty))

    def reschedule(self, duty: Duty, due: int | None, pauses: Pauses) -> None:
        """Give an open duty another deadline, or none, as a pause ends or begins."""
        self.remove(duty)
        self.change(duty, "due", due)
        self.change(duty, "pauses", pauses)
        self._file(duty)
        if due is not None:
            heappush(duty.book.agenda, (due, duty.serial, duty))
        if self._undo is not None:
            self._undo.append(partial(self.remove, duty))
        elif due is not None and self.rescheduled is not None:
            self.rescheduled[duty.book.case] = None

    def _file(self, duty: Duty) -> None:
        """Add a duty to its book's open ones, to the certain ones if it is, and to the index."""
        rule = self._rule
        duty.book.open[duty] = None
        if rule.can_doubt and not duty.in_doubt:
            duty.book.certain[duty] = self.certain[duty] = None
        if self._is_indexed:
            duty.places = self._places_of(duty)
            for place in duty.places:
                self._by_key.setdefault(place, {})[duty] = None

    def remove(self, duty: Duty) -> None:
        """Take a duty out of the open ones and the index. Its entry on the agenda stays."""
        rule = self._rule
        del duty.book.open[duty]
        if rule.can_doubt:
            duty.book.certain.pop(duty, None)
            self.certain.pop(duty, None)
        if self._is_indexed:
            for place in duty.places:
                alike = self._by_key[place]
                del alike[duty]
                if not alike:
                    del self._by_key[place]
        if self._undo is not None:
            self._undo.append(partial(self._file, duty))

    def _places_of(self, duty: Duty) -> list[Hashable]:
        """List the index entries for a duty: those for `matching`, and for `by_pause` or `twin`."""
        rule, case = self._rule, duty.book.case
        places: list[Hashable] = []
        earlier = duty.keys.earlier if duty.keys else ()
        for number, match in enumerate(rule.matches):
            if (key := earlier[match.place]) is not None:
                places.append((number, None if match.is_across else case, key))
        if rule.can_pause:
            places.append(self._pause_place(duty.due is None, case, ()))
            if rule.pause_match and (key := earlier[rule.pause_match.place]) is not None:
                places.append(self._pause_place(duty.due is None, case, (key,)))
        elif duty.due is None and duty.keys:
            places.append(self._twins_place(case, duty.keys))
        return places

    def _pause_place(self, is_paused: bool, case: CaseKey, key: tuple[Key, ...]) -> Hashable:
        """Return the index entry for the paused or the running duties of a case and a key."""
        return "paused" if is_paused else "running", None if self._pauses_across else case, key

    def by_pause(self, is_paused: bool, book: Book, key: tuple[Key, ...] = ()) -> list[Duty]:
        """List the paused, or else the running, duties that a step could pause or let go on.

        Args:
            is_paused: Which of the two to list.
            book: The book of the step's case.
            key: A tuple of the step's key, to list only the duties that have it; or an empty one
                for all.
        """
        return list(self._by_key.get(self._pause_place(is_paused, book.case, key), ()))

    def _twins_place(self, case: CaseKey, keys: Keys) -> Hashable:
        """Return the index entry for the duties with no deadline that have this case and keys."""
        return None, case, tuple([keys.earlier[match.place] for match in self._rule.matches])

    def matching(self, book: Book, number: int, keys: Keys | None) -> Duties:
        """Return the open duties that a step is about, by the norm's match with this `number`.

        `book` is that of the step's case, and `keys` are the step's. With no match, it is about all
        that are open in its case.
        """
        if not self._rule.matches:
            return book.open
        assert keys is not None
        case = None if self._rule.matches[number].is_across else book.case
        return self._by_key.get((number, case, keys.present[number]), {})

    def twin(self, book: Book, keys: Keys | None) -> Duty | None:
        """Return an open duty of this book, with no deadline and the same keys, if there is one."""
        if keys is None or not self._rule.matches:
            return next(iter(book.open), None)
        return next(iter(self._by_key.get(self._twins_place(book.case, keys), ())), None)

    def pop_due(self, agenda: Agenda, before: int) -> Iterator[Duty]:
        """Take off an agenda, and yield, each duty that is due before this clock or step.

        A duty that has ended meanwhile is yielded too, so the caller must check that it is open.
        """
        while agenda and agenda[0][0] < before:
            entry = heappop(agenda)
            if self._undo is not None:
                self._undo.append(partial(heappush, agenda, entry))
            if entry[0] == entry[2].due:  # or else it has been paused since
                yield entry[2]

    def put_in_doubt(self, duty: Duty) -> None:
        """Mark an open duty as in doubt, and take it out of the certain ones."""
        self.change(duty, "in_doubt", True)
        self._discard(duty, duty.book.certain, self.certain)

    def add_possible(self, duty: Duty) -> None:
        """Record a duty that may or may not be open, if any condition tests the norm's status.

        Where duties have no firm deadline, the first in a book stands for all, and no more are
        added.
        """
        if not self._rule.is_asked or duty in duty.book.possible:
            return
        if (duty.due is not None and not self._rule.deadline.is_loose) or not duty.book.possible:
            for duties in duty.book.possible, self.possible:
                duties[duty] = None
                if self._undo is not None:
                    self._undo.append(partial(duties.pop, duty))

    def remove_possible(self, duty: Duty) -> None:
        """Take a duty out of the possible ones, if it is among them."""
        self._discard(duty, duty.book.possible, self.possible)

    def _discard(self, duty: Duty, *sets: Duties) -> None:
        """Remove a duty from each of these sets that has it, in a way that a trial can undo."""
        for duties in sets:
            if duty in duties:
                del duties[duty]
                if self._undo is not None:
                    self._undo.append(partial(duties.__setitem__, duty, None))

    def change(self, owner: Book | Duty, name: str, value: object) -> None:
        """Set a field of a book or of a duty, in a way that a trial can undo."""
        if self._undo is not None:
            self._undo.append(partial(setattr, owner, name, getattr(owner, name)))
        setattr(owner, name, value)

    def add_missed(self, duty: Duty) -> None:
        """Keep a missed duty in its book, until it is charged to a step."""
        duty.book.missed.append(duty)
        if self._undo is not None:
            self._undo.append(duty.book.missed.pop)

    def clear_news(self, book: Book) -> None:
        """Clear a book's `news` and `missed`, once they have been reported."""
        if self._undo is not None:
            self._undo.append(partial(setattr, book, "news", book.news))
            self._undo.append(partial(book.missed.extend, book.missed[:]))
        book.news = 0
        book.missed.clear()

    def begin_trial(self) -> None:
        """Start to record each change, so that `end_trial` can undo it."""
        self._undo = []

    def end_trial(self) -> None:
        """Undo every change since `begin_trial`, the latest first."""
        changes = self._undo or []
        self._undo = None
        for undo in reversed(changes):
            undo()
