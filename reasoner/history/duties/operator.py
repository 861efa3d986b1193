"""Runs the duties of a norm with a deadline as one of a monitor's operators.

The operator reads a step's variables, and gives them to the norm's `Life`, which opens and ends
duties. The life returns a *report*, a number whose bits say what happened. From that the operator
sets the *atoms* that the engine reads, such as whether a duty is open or overdue.

A `Hearing` is what a step's conditions and attacks mean for the duties. It is *quiet* if it can
neither open, pause nor end one. A *repair* is a norm whose duties open at the *breaches*, or newly
missed duties, of its `primary`. The variable `amendments` collects the reports for which the
engine's verdict may need correcting: the norm is in doubt, or may have missed several duties. A
*trial* is a step whose changes to the duties are undone afterwards.
"""

from operator import itemgetter

from norms_dsl.caching import Memo
from reasoner.history.duties import report as report_bits
from reasoner.history.duties.hearing import Hearing
from reasoner.history.duties.life import Life
from reasoner.history.duties.rule import CaseKey, Rule
from reasoner.history.expressions import Slot, Value
from reasoner.history.step import StepSlots

_MOST_REMEMBERED = 4096


class DutyPlan:
    """A norm's rule as an operator of a plan, with the caches that all its monitors share.

    Attributes:
        rule: The norm's compiled description.
        slots: The variables that every step has.
        primary_breaches: For a repair, the variable with the repaired norm's newly missed duties.
        said: Picks from a step's variables the bytes that make its `Hearing`.
        hearings: The hearing for each tuple of those bytes.
        atoms: The values of the norm's atoms for each report.
    """

    def __init__(self, rule: Rule, slots: StepSlots, primary_breaches: Slot | None) -> None:
        self.rule, self.slots, self.primary_breaches = rule, slots, primary_breaches
        self.said = itemgetter(*rule.hearing_slots)
        self.hearings = Memo[tuple[int, ...], Hearing](Hearing, _MOST_REMEMBERED)
        self.atoms = Memo[int, list[int]](
            lambda report: report_bits.atoms(report, rule), _MOST_REMEMBERED
        )


class DutyOperator:
    """Holds one norm's duties for one monitor, and takes them through each step.

    Attributes:
        plan: The norm's rule and caches.
        life: Its duties.
        touched: Each case that may have a new deadline on the clock is added to this ordered set.
    """

    __slots__ = ("_atoms", "_books", "life", "plan", "touched")

    def __init__(self, plan: DutyPlan, touched: dict[CaseKey, None]) -> None:
        self.plan, self.life, self.touched = plan, Life(plan.rule), touched
        self.life.ledger.rescheduled = touched
        self._books = self.life.ledger.books
        self._atoms = slice(plan.rule.atoms.start, plan.rule.atoms.stop)

    def step(self, values: list[Value], keep: bool) -> None:
        """Take the duties through a step, and set the norm's atoms and ended duties in `values`.

        The ledger is changed even if `keep` is false, so such a step must be taken in a trial of
        it.
        """
        plan = self.plan
        rule, slots = plan.rule, plan.slots
        hearing, case = plan.hearings[plan.said(values)], values[slots.case]
        # Where nothing is owed, a step matters only as the last one before a repair opens.
        is_idle = hearing.is_quiet if rule.primary else not hearing.may_open
        if is_idle and case not in self._books and not rule.is_global:
            return
        number, clock = values[slots.step], values[slots.clock]
        due = keys = None
        amount = values[rule.deadline.amount]
        if hearing.may_open:
            due = rule.deadline.due(number, clock, amount)
            if keep and rule.deadline.is_on_clock:
                self.touched[case] = None
        if rule.origins.keys and (rule.can_pause or not hearing.is_quiet):
            keys = rule.keys_of(values, hearing.opens)
        breaches = values[plan.primary_breaches] if plan.primary_breaches else ()

        life, row = self.life, values[slots.row]
        report = life.step(case, number, clock, row, hearing, due, amount, keys, breaches)
        values[self._atoms] = plan.atoms[report]
        if life.ended:
            values[rule.ended], life.ended = life.ended, []
        if life.breaches:
            values[rule.breaches], life.breaches = life.breaches, []
        if report & (report_bits.MARKED | report_bits.OVERDUE | report_bits.LAST_CHANCE):
            values[slots.amendments] = (*values[slots.amendments], (rule, report))
