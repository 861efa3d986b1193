"""Where a norm's duties are kept: by case, by key, and by deadline.

Every change goes through the `Ledger`, so that it can undo those of a step that is only tried.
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

Agenda = list[tuple[int, int, "Duty"]]  # a heap of deadlines, in which ended duties may linger
Duties = dict["Duty", None]  # a set that keeps its order


class Act(NamedTuple):
    """The step at which something was done."""

    step: int
    clock: int
    row: int


class Pauses(NamedTuple):
    """The times at which a duty's count has stood still.

    Attributes:
        since: When the present one began, if it is paused.
        total: How much of its span those that are over have put off.
        number: How many of those there are.
        latest: The start and the end of the last few.
    """

    since: int | None = None
    total: int = 0
    number: int = 0
    latest: tuple[tuple[int, int], ...] = ()


NO_PAUSES = Pauses()
_NO_DUTIES: Duties = {}  # it stays empty, and saves each book a set that its rule never fills


class Duty:
    """One duty.

    Attributes:
        book: That of its case.
        due: The clock or the step at which it is due. It is None under `before` and `eventually`,
            and while it is paused.
        amount: That of the span from which a deadline on the clock is counted.
        pauses: Those that it has had.
        step: The step that opened it, from 0. It is None for a repair that opened between two.
        clock: The time at which it opened.
        row: The number of that step among all steps.
        keys: Those of its origin.
        origin: For a repair, the duty that its origin opened.
        in_doubt: Whether a missing reading could have opened, met or cancelled it.
        places: Where the ledger files it, by its keys.
        serial: Its place among the norm's duties, in the order in which they opened.
        status: How it ended, once it has.
        ended_row: The step that ended it, or that its miss is charged to.
        ended_clock: That step's time.
        missed_after: The `steps` of its book when it was missed, from which a repair counts.
        done: An act that came after it was missed, if that is looked for.
    """

    __slots__ = (
        *("book", "due", "step", "clock", "row", "keys", "origin", "in_doubt", "serial"),
        *("status", "ended_row", "ended_clock", "done", "places", "missed_after"),
        *("amount", "pauses"),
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
        self.amount, self.pauses = amount, NO_PAUSES
        self.book, self.due, self.keys = book, due, keys
        self.step, self.clock, self.row = step, clock, row
        self.origin: Duty | None = None
        self.in_doubt, self.serial = False, 0
        self.done: Act | None = None


@dataclass(slots=True, eq=False)
class Book:
    """The duties of one norm in one case.

    Attributes:
        case: That case.
        agenda: The deadlines of its duties; and of all others, if time passes for all together.
        open: Its open duties.
        certain: Those of them that are not in doubt, if any could be.
        possible: The duties that may or may not be open. They put tests of the norm's status in
            doubt until their deadlines, so they are kept only if there are such tests.
        missed: The duties that have been missed since the case's last step.
        news: Bits of `report` for the case's next step.
        steps: The number of the case's steps, where another case's can open its repairs.
        last: For a repair, the hearing and the keys of the case's last step, if it was contested.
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
    """The `books` of one norm, by case. A case with nothing to remember has none.

    `certain` and `possible` are those of all the books.
    `rescheduled` gains each case in which a duty goes on after a pause.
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
        book = self.books[case] = Book(case, [] if self._agenda is None else self._agenda)
        if self._rule.can_doubt:
            book.certain = {}
        if self._rule.is_asked:
            book.possible = {}
        if self._undo is not None:
            self._undo.append(partial(self.books.pop, case))
        return book

    def tidy(self, book: Book) -> None:
        """Forget a book with no open duty, unless there is more in it."""
        if not (book.possible or book.missed or book.news or book.last) and self._undo is None:
            del self.books[book.case]
            if self._agenda is None:  # the duties that linger there refer back to the book
                book.agenda.clear()

    def add(self, duty: Duty) -> None:
        """Enter a duty as open."""
        self.schedule(duty)
        self._file(duty)
        if self._undo is not None:
            self._undo.append(partial(self.remove, duty))

    def schedule(self, duty: Duty) -> None:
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
        rule = self._rule
        duty.book.open[duty] = None
        if rule.can_doubt and not duty.in_doubt:
            duty.book.certain[duty] = self.certain[duty] = None
        if self._is_indexed:
            duty.places = self._places_of(duty)
            for place in duty.places:
                self._by_key.setdefault(place, {})[duty] = None

    def remove(self, duty: Duty) -> None:
        """Take an open duty out."""
        rule = self._rule
        del duty.book.open[duty]
        if rule.can_doubt:
            duty.book.certain.pop(duty, None)
            self.certain.pop(duty, None)
        if self._is_indexed:
            for place in duty.places:
                del (alike := self._by_key[place])[duty]
                if not alike:
                    del self._by_key[place]
        if self._undo is not None:
            self._undo.append(partial(self._file, duty))

    def _places_of(self, duty: Duty) -> list[Hashable]:
        rule, case, places = self._rule, duty.book.case, list[Hashable]()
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
        return "paused" if is_paused else "running", None if self._pauses_across else case, key

    def by_pause(self, is_paused: bool, book: Book, key: tuple[Key, ...] = ()) -> list[Duty]:
        """The duties, paused or running, that a step of this book's case could pause.

        `key` holds the step's key, if they are to be only those that have it.
        """
        return list(self._by_key.get(self._pause_place(is_paused, book.case, key), ()))

    def _twins_place(self, case: CaseKey, keys: Keys) -> Hashable:
        return None, case, tuple([keys.earlier[match.place] for match in self._rule.matches])

    def matching(self, book: Book, number: int, keys: Keys | None) -> Duties:
        """The open duties that match a step of this book's case, by the match with this number."""
        if not self._rule.matches:
            return book.open
        assert keys is not None
        case = None if self._rule.matches[number].is_across else book.case
        return self._by_key.get((number, case, keys.present[number]), {})

    def twin(self, book: Book, keys: Keys | None) -> Duty | None:
        """An open duty with no deadline that remembers the same values as these `keys` have."""
        if keys is None or not self._rule.matches:
            return next(iter(book.open), None)
        return next(iter(self._by_key.get(self._twins_place(book.case, keys), ())), None)

    def pop_due(self, agenda: Agenda, before: int) -> Iterator[Duty]:
        """Take the duties that are due before this clock or step off an agenda."""
        while agenda and agenda[0][0] < before:
            entry = heappop(agenda)
            if self._undo is not None:
                self._undo.append(partial(heappush, agenda, entry))
            if entry[0] == entry[2].due:  # or else it has been paused since
                yield entry[2]

    def put_in_doubt(self, duty: Duty) -> None:
        """Mark an open duty."""
        self.change(duty, "in_doubt", True)
        self._discard(duty, duty.book.certain, self.certain)

    def add_possible(self, duty: Duty) -> None:
        """Enter a duty that may or may not be open. With no deadline, one stands for all."""
        if not self._rule.is_asked or duty in duty.book.possible:
            return
        if (duty.due is not None and not self._rule.deadline.is_loose) or not duty.book.possible:
            for duties in duty.book.possible, self.possible:
                duties[duty] = None
                if self._undo is not None:
                    self._undo.append(partial(duties.pop, duty))

    def remove_possible(self, duty: Duty) -> None:
        self._discard(duty, duty.book.possible, self.possible)

    def _discard(self, duty: Duty, *sets: Duties) -> None:
        for duties in sets:
            if duty in duties:
                del duties[duty]
                if self._undo is not None:
                    self._undo.append(partial(duties.__setitem__, duty, None))

    def change(self, owner: Book | Duty, name: str, value: object) -> None:
        """Set a field of a book or of a duty."""
        if self._undo is not None:
            self._undo.append(partial(setattr, owner, name, getattr(owner, name)))
        setattr(owner, name, value)

    def add_missed(self, duty: Duty) -> None:
        """Keep a missed duty for its case's next step."""
        duty.book.missed.append(duty)
        if self._undo is not None:
            self._undo.append(duty.book.missed.pop)

    def clear_news(self, book: Book) -> None:
        """Forget what was kept for a case's next step, which has come."""
        if self._undo is not None:
            self._undo.append(partial(setattr, book, "news", book.news))
            self._undo.append(partial(book.missed.extend, book.missed[:]))
        book.news = 0
        book.missed.clear()

    def begin_trial(self) -> None:
        """Note each change from here on, so that `end_trial` can undo it."""
        self._undo = []

    def end_trial(self) -> None:
        changes, self._undo = self._undo or [], None
        for undo in reversed(changes):
            undo()
