"""Opens and ends the duties of a norm with a deadline, in the five stages of docs/deadlines.md.

Terms used here:

- A *duty* is one instance of the norm. A *book* holds those of one case, a *ledger* holds all the
  books, and an *agenda* is a heap of deadlines.
- A *hearing* is what a step's conditions and attacks mean for the duties. A duty's *reach* has a
  bit for each match, such as `per bill`, by which the step is about it. Bit 0 is the norm's own.
- A *report* is a number whose bits say what a step did. See `duties.report`.
- A missed duty is *charged* to the step of its case that shows the miss, or else to the last one.
- A *breach* is a duty that has just been missed. It opens a duty of each norm that *repairs* it.
- A duty is *in doubt*, and a step is *marked*, if a missing reading could have changed what
  happened. A *possible* duty is one that might then still be open.

A step that opens, ends and misses nothing changes nothing here, so an audit may leave it out.

In the norm's `Rule`: `opens_after` means that the trigger is written `after`, and `opens_first`
that there is none, so a case's first step opens the duty. A repair's `primary` is the norm that it
repairs, and it `opens_between` steps if that is due on the clock. `is_global` means that it, or a
norm linked to it by repairs, goes `across cases`, and `is_asked` that some condition tests its
status. A deadline `is_loose` if a duty in doubt could be due at any later time.

A hearing's `endings` say, by reach, whether the attacks end a duty as `"defeated"` or
`"undecided"`. Its `ending` lists the matches through which the step can end one, `mattering` those
through which it could if missing readings were filled in, and `doubting` those under which a duty's
fate is in doubt. A book's `news` is bits that wait for its case's next report, and its `last` is
the hearing and keys of the case's last step, if that could cancel or pause a repair.
"""

from collections.abc import Collection, Iterable, Sequence

from reasoner.history.duties import report as report_bits
from reasoner.history.duties.hearing import Hearing
from reasoner.history.duties.ledger import Agenda, Book, Duty, Ledger
from reasoner.history.duties.pausing import Pausing
from reasoner.history.duties.rule import CaseKey, Keys, Rule

_PRECEDENCE = {"complied": 1, "defeated": 2, "undecided": 3}  # for the status of a step


class Life:
    """Takes the duties of one norm through the steps of all cases.

    Attributes:
        rule: The norm's compiled description.
        ledger: Where its duties are stored.
        ended: Each duty is appended as it ends, or as its miss is charged. The caller empties it.
        breaches: Each duty is appended as it is missed, if the norm has repairs. The caller empties
            it.
    """

    def __init__(self, rule: Rule) -> None:
        self.rule, self.ledger = rule, Ledger(rule)
        self.ended: list[Duty] = []
        self.breaches: list[Duty] = []
        self._pausing = Pausing(rule, self.ledger)
        self._row = self._clock = self._amount = 0  # of the step that is being taken

    def step(
        self,
        case: CaseKey,
        number: int,
        clock: int,
        row: int,
        hearing: Hearing,
        due: int | None,
        amount: int,
        keys: Keys | None,
        breaches: Sequence[Duty],
    ) -> int:
        """Take one step through the five stages, and return the report on it.

        Args:
            case: The step's case.
            number: How many steps of that case came before it.
            clock: Its time.
            row: Its number among the steps of all cases.
            hearing: What its conditions and its attacks come to.
            due: The deadline of a duty that it opens, if it may open one.
            amount: The length of that deadline in the unit of its span, such as months.
            keys: Its keys, if the norm has any.
            breaches: For a repair, the duties of the repaired norm that have just been missed.
        """
        rule, ledger = self.rule, self.ledger
        book = ledger.books.get(case) or ledger.new_book(case)
        agenda = book.agenda
        self._row, self._clock, self._amount = row, clock, amount
        if breaches and rule.opens_between:
            self._open_repairs(breaches, case, number)

        # 1. Duties whose deadline on the clock is earlier than this step are missed.
        if agenda and rule.deadline.is_on_clock and agenda[0][0] < clock:
            self._miss_due(agenda, clock)
        report = self._charge(book, report_bits.OVERDUE) if book.missed or book.news else 0
        if book.open or (rule.opens_first and hearing.opens):
            report |= report_bits.OWED

        # 2. A duty opens if `when T` is true.
        new: Collection[Duty] = ()
        if hearing.may_open and not rule.opens_after:
            new = self._open(book, number, hearing, due, keys, breaches)

        # 3. Each open duty hears the attacks that reach it, and may be met.
        if hearing.may_end:
            if rule.can_doubt:
                report |= self._cast_doubt(book, hearing, keys, new)
            report |= self._hear(book, hearing, keys, new)

        # 4. A duty at its last chance is missed.
        if hearing.is_last_chance or hearing.doubts_last_chance:
            report |= self._miss_before(book, hearing)
        elif agenda and not rule.deadline.is_on_clock and agenda[0][0] <= number:
            self._miss_due(agenda, number + 1)

        # 5. A duty opens if `after T` is true.
        if hearing.may_open and rule.opens_after:
            new = self._open(book, number, hearing, due, keys, breaches)

        if rule.can_pause:  # the duties that are left open stop their counts, or go on with them
            in_doubt = self._pausing.step(book, clock, hearing, keys, new)
            report |= self._doubt_all(in_doubt, in_doubt)
        if book.missed or book.news:
            report |= self._charge(book, report_bits.LAST_CHANCE)
        if rule.primary and (hearing.concerns_repairs or book.last):
            ledger.change(book, "last", (hearing, keys) if hearing.concerns_repairs else None)
        if rule.is_global:
            ledger.change(book, "steps", number + 1)
        if book.possible:
            report |= report_bits.UNSURE | report_bits.STILL_UNSURE
        if book.open:
            return report | report_bits.STILL_OWED
        ledger.tidy(book)
        return report

    def lapse(
        self,
        case: CaseKey,
        steps: int,
        clock: int,
        row: int,
        until: int | None,
        closing: Collection[str],
        breaches: Sequence[Duty],
    ) -> int:
        """Miss the duties that fall due after a case's last step, and return a report on that.

        They are missed because time passes, or because the case is closed. A paused duty is never
        missed.

        Args:
            case: The case.
            steps: How many steps it has had.
            clock: The time of the last one.
            row: The row of the last one, to which the misses are charged.
            until: The time to which the clock moves on, if any.
            closing: The kinds of deadline, such as `"within"`, whose open duties are all missed.
            breaches: For a repair, the duties of the repaired norm that this lapse has missed.
        """
        deadline = self.rule.deadline
        self._row, self._clock = row, clock
        self._open_repairs(breaches, case, steps)
        if (book := self.ledger.books.get(case)) is None:
            return 0
        if until is not None and deadline.is_on_clock:
            self._miss_due(book.agenda, until)
        if deadline.word in closing:
            for duty in sorted(book.open, key=lambda duty: (duty.due or 0, duty.serial)):
                if duty.pauses.since is None:
                    self._miss(duty)
        report = self._charge(book, report_bits.OVERDUE)
        if not book.open:
            self.ledger.tidy(book)
        return report

    def forget(self, case: CaseKey, status: str) -> None:
        """End a case's open duties with this status, and drop its possible ones and its book."""
        if book := self.ledger.books.get(case):
            for duty in list(book.open):
                self._end(duty, status)
            for duty in list(book.possible):
                self.ledger.remove_possible(duty)
            self.ledger.change(book, "last", None)
            self.ledger.tidy(book)

    # Opening

    def _open(
        self,
        book: Book,
        number: int,
        hearing: Hearing,
        due: int | None,
        keys: Keys | None,
        breaches: Sequence[Duty],
    ) -> Collection[Duty]:
        """Open the duties of a step whose trigger is true or in doubt, and return them.

        A repair opens one for each of the `breaches`, and any other norm opens one. A trigger that
        is in doubt but not true opens none. The arguments are as for `step`.
        """
        rule = self.rule
        if hearing.doubts_trigger and not hearing.opens:
            self._doubt_trigger(book, hearing, due, keys)
        if not hearing.opens or rule.opens_between:
            return ()
        if rule.primary:
            repairs = (self._repair(book, breach, due, number, self._clock) for breach in breaches)
            return {repair: None for repair in repairs if self._enter(repair)}
        duty = Duty(book, due, number, self._clock, self._row, keys, self._amount)
        duty.in_doubt = hearing.doubts_trigger
        return (duty,) if self._enter(duty) else ()

    def _enter(self, duty: Duty) -> bool:
        """Add a duty to the ledger, and return whether it was added.

        One with no deadline is not, if another with the same keys is open. If the duty or one of
        its keys is in doubt, the step is marked.
        """
        ledger = self.ledger
        if duty.in_doubt or (duty.keys and self.rule.doubts_origin(duty.keys)):
            duty.in_doubt = True
            self._mark(duty.book)
            ledger.add_possible(duty)
        if duty.due is None and ledger.twin(duty.book, duty.keys):
            return False
        ledger.add(duty)
        return True

    def _repair(
        self, book: Book, breach: Duty, due: int | None, step: int | None, clock: int
    ) -> Duty:
        """Make a repair for a missed duty, with its keys and its doubt, but do not enter it yet.

        `step` is None if it opens between two steps, at the time `clock`.
        """
        row = None if step is None else self._row
        repair = Duty(book, due, step, clock, row, breach.keys, self.rule.deadline.length)
        repair.origin, repair.in_doubt = breach.origin or breach, breach.in_doubt
        return repair

    def _open_repairs(self, breaches: Iterable[Duty], case: CaseKey, next_step: int) -> None:
        """Open a repair for each duty that was missed after its case's last step.

        The attacks of that last step decide whether it opens, and its pause whether it opens
        paused.

        Args:
            breaches: The missed duties, which may be of other cases.
            case: The case that is taking a step, or lapsing.
            next_step: The number of that case's next step, from which a deadline in steps counts.
        """
        ledger, deadline = self.ledger, self.rule.deadline
        for breach in breaches:
            own_case = breach.book.case
            book = ledger.books.get(own_case) or ledger.new_book(own_case)
            step = next_step if own_case == case else breach.missed_after
            start = breach.due if self.rule.opens_between else self._clock
            assert start is not None
            due = deadline.due(step, start, deadline.length)
            repair = self._repair(book, breach, due, None, start)
            ledger.change(book, "steps", step)
            if not book.last:
                self._enter(repair)
                continue
            hearing, keys = book.last
            reach = self._reach(repair, book, keys)
            is_unsure = hearing.doubts_debate(reach) or bool(keys and keys.doubted)
            repair.in_doubt |= is_unsure or hearing.doubts_pause
            if hearing.endings[reach] is None:
                self._enter(repair)
                if hearing.pauses and self._pausing.matches(repair, keys):
                    self._pausing.pause(repair, start)
            elif is_unsure or self.rule.doubts_origin(repair.keys):
                self._mark(book)
                ledger.schedule(repair)
                ledger.add_possible(repair)
            elif hearing.endings[reach] == "undecided":
                self._mark(book)

    # Hearing

    def _hear(self, book: Book, hearing: Hearing, keys: Keys | None, new: Collection[Duty]) -> int:
        """End the duties that this step cancels or meets, and return bits for the report.

        The bits describe the duty whose ending has the highest precedence, since that one decides
        the step's status. The `new` duties opened at this step, so its attacks that go by the
        norm's own match always reach them.
        """
        if not self.rule.matches:  # every duty of the case is reached, and so all end alike
            status = hearing.endings[1] or (hearing.is_done and "complied")
            return self._end_all(book, status) if status else 0
        heard = dict.fromkeys(book.open if hearing.endings[0] else new)  # an override ends all
        for number in hearing.ending:
            heard |= self.ledger.matching(book, number, keys)
        report = deciding = precedence = 0
        for duty in heard:
            reach = self._reach(duty, book, keys)
            is_matched = bool(reach & 1)
            if duty in new:
                reach |= 1
            status = hearing.endings[reach] or (is_matched and hearing.is_done and "complied")
            if status:
                report |= self._end(duty, status)
                if _PRECEDENCE[status] > precedence:
                    precedence = _PRECEDENCE[status]
                    deciding = report_bits.OWED | reach << report_bits.REACH_SHIFT
                    if is_matched:
                        deciding |= report_bits.MATCHED
        return report | deciding

    def _reach(self, duty: Duty, book: Book, keys: Keys | None) -> int:
        """Return a bit for each match by which a step of `book`, with `keys`, is about a duty.

        For example, a norm has `per bill`, and an attack on it has `per customer`. A step with the
        duty's customer but another bill has the reach 0b10.
        """
        if not self.rule.matches:
            return 1
        assert keys is not None
        assert duty.keys is not None
        reach = 0
        for number, match in enumerate(self.rule.matches):
            key = duty.keys.earlier[match.place]
            if (
                key is not None
                and key == keys.present[number]
                and (match.is_across or duty.book is book)
            ):
                reach |= 1 << number
        return reach

    # Ending

    def _end(self, duty: Duty, status: str) -> int:
        """End an open duty at this step. Returns `MARKED` if it was in doubt, and otherwise 0."""
        self.ledger.remove(duty)
        duty.status, duty.ended_row, duty.ended_clock = status, self._row, self._clock
        self.ended.append(duty)
        return report_bits.MARKED if duty.in_doubt else 0

    def _end_all(self, book: Book, status: str) -> int:
        """End every open duty of a case. Returns `MARKED` if any was in doubt, and otherwise 0."""
        report = 0
        for duty in list(book.open):
            report |= self._end(duty, status)
        return report

    def _miss_due(self, agenda: Agenda, before: int) -> None:
        """Miss each open duty on an agenda that is due before this clock or step.

        A possible duty whose deadline has passed is dropped, and its case's next report says so.
        """
        for duty in self.ledger.pop_due(agenda, before):
            book = duty.book
            if duty in book.possible and not self.rule.deadline.is_loose:
                self.ledger.remove_possible(duty)
                self.ledger.change(
                    book, "news", book.news | report_bits.UNSURE | report_bits.UNSURE_DUE
                )
            if duty in book.open:
                self._miss(duty)

    def _miss_before(self, book: Book, hearing: Hearing) -> int:
        """Handle a step whose `before` condition is true or in doubt. Returns bits for the report.

        If it is true, all the case's open duties are missed. If it is in doubt, they are put in
        doubt.
        """
        report = self._doubt_all(book.open, book.certain) if hearing.doubts_last_chance else 0
        if hearing.is_last_chance:
            for duty in list(book.open):
                self._miss(duty)
            if not hearing.doubts_last_chance:
                for duty in list(book.possible):
                    self.ledger.remove_possible(duty)
                    report |= report_bits.UNSURE
        return report

    def _miss(self, duty: Duty) -> None:
        """Move an open duty to its book's missed ones, and note it as a breach for any repairs."""
        self.ledger.remove(duty)
        self.ledger.add_missed(duty)
        if self.rule.has_repairs:
            duty.missed_after = duty.book.steps
            self.breaches.append(duty)

    def _charge(self, book: Book, cause: int) -> int:
        """End a case's missed duties as violated at this step, and return bits for the report.

        The bits are the book's `news`; `cause`, if any duty was missed; and `MARKED`, if one was in
        doubt.
        """
        report = book.news
        for duty in book.missed:
            duty.status, duty.ended_row, duty.ended_clock = "violated", self._row, self._clock
            self.ended.append(duty)
            report |= cause | (report_bits.MARKED if duty.in_doubt else 0)
        self.ledger.clear_news(book)
        return report

    # Doubt

    def lose_step(self, cases: Iterable[CaseKey] | None) -> None:
        """Put in doubt each open duty that a refused event might have met or cancelled.

        The event was of one of these `cases`, or of any if that is None. The rule must have
        `can_doubt`.
        """
        ledger = self.ledger
        if cases is None or any(match.is_across for match in self.rule.all_matches):
            self._doubt_all((), ledger.certain)
            return
        for book in filter(None, map(ledger.books.get, cases)):
            self._doubt_all((), book.certain)

    def _mark(self, book: Book) -> None:
        """Mark the norm as in doubt at the case's present step, or between steps at its next."""
        self.ledger.change(book, "news", book.news | report_bits.MARKED)

    def _doubt_trigger(
        self, book: Book, hearing: Hearing, due: int | None, keys: Keys | None
    ) -> None:
        """Handle a trigger that is not true, but that a missing reading could make true.

        The step is marked, unless the duty would have ended at once or opened between steps. If
        some condition tests the norm's status, a possible duty is recorded.
        """
        rule = self.rule
        is_settled = not (rule.opens_after or rule.matches) and hearing.surely_settles
        if not (is_settled or rule.opens_between):
            self._mark(book)
        if rule.is_asked:
            possible = Duty(book, due, None, self._clock, None, keys)
            self.ledger.schedule(possible)
            self.ledger.add_possible(possible)

    def _cast_doubt(
        self, book: Book, hearing: Hearing, keys: Keys | None, new: Collection[Duty]
    ) -> int:
        """Put in doubt each open duty that a missing reading or key could meet or cancel here.

        Returns bits for the report. The `new` duties are those that this step has opened.
        """
        rule, ledger = self.rule, self.ledger
        report = report_bits.UNSURE if rule.is_global and ledger.possible else 0
        if not rule.matches:
            if hearing.doubting:
                report |= self._doubt_all(book.open, book.certain)
            return report
        assert keys is not None
        for number in hearing.mattering:
            if not keys.doubted >> number & 1:
                if number in hearing.doubting:
                    matching = ledger.matching(book, number, keys)
                    report |= self._doubt_all(matching, matching)
            elif rule.matches[number].is_across:  # the step may be about any key
                report |= self._doubt_all(ledger.certain or book.open, ledger.certain)
            else:
                report |= self._doubt_all(book.open, book.certain)
        if 0 in hearing.doubting:
            report |= self._doubt_all(new, new)
        return report

    def _doubt_all(self, duties: Collection[Duty], certain: Iterable[Duty]) -> int:
        """Put some open duties in doubt, and return the bits that mark the step.

        Args:
            duties: The duties that are concerned. If there are none, the step is not marked.
            certain: Those to put in doubt. It may leave out the ones that are in doubt already,
                which saves a pass over them.
        """
        for duty in list(certain):
            if not duty.in_doubt:
                self.ledger.put_in_doubt(duty)
                self.ledger.add_possible(duty)
        if not duties:
            return 0
        if self.rule.is_asked:
            return report_bits.MARKED | report_bits.UNSURE
        return report_bits.MARKED
