"""Finds the steps that the calendar might refuse.

Working time can be counted only in the years whose holidays are listed, so a deadline or a window
that reaches past them is an error. A monitor first tries a step that is near that horizon, so that
a refusal changes nothing. It need not try the others.

An `Age` is a length to count: a `span`, such as working days, and an amount of it. `span.deadline`
raises `FactError` past the horizon, and `span.disorder` is a margin for counts in which a later
start can end earlier. A rule has a `primary` if its duties open when that norm's are missed.
"""

from norms_dsl.caching import Memo
from norms_dsl.syntax import expressions as e
from norms_dsl.times import DAY
from reasoner.errors import FactError
from reasoner.history.operators.ages import Age
from reasoner.history.plan import Plan

_MOST_DAYS = 4096


class Horizon:
    """Says on which days a plan's counts of working time might fail.

    Attributes:
        counts_work: Whether the plan has any such count.
        is_near: By the day of a step's clock in UTC, whether that step might be refused.
    """

    def __init__(self, plan: Plan) -> None:
        rules = [rule for rule in plan.rules.values() if rule.deadline.span.counts_work]
        ages = [Age(rule.deadline.span, rule.deadline.length) for rule in rules]
        ages += (
            age
            for window in plan.windows
            if window.ages
            for age in (window.ages.least, window.ages.most)
            if age
        )
        self._ages = [age for age in ages if age.span.counts_work]
        parts = plan.engine.program.parts()
        calls_working = any(
            isinstance(part, e.Calendar) and part.function == "working" for part in parts
        )
        # These need not count from the step's own time.
        self._is_always_near = calls_working or any(
            rule.primary or rule.can_pause for rule in rules
        )
        self.counts_work = calls_working or bool(self._ages)
        self.is_near = Memo(self._is_near, _MOST_DAYS)

    def _is_near(self, day: int) -> bool:
        """Whether a count from the start or the end of this day fails, or any step's might."""
        try:
            for span, amount in self._ages:
                for start in day * DAY, (day + 1) * DAY:
                    span.deadline(start, amount)
                    span.deadline(start, amount, span.disorder)
        except FactError:
            return True
        return self._is_always_near
