"""The bits of a *report*: one number that says what a step has done to a norm's duties.

A step has one status for the norm, so the report describes the *deciding* duty: one that is missed;
or else the first of `undecided`, `defeated` and `complied` with which one has ended. That duty's
*reach* has a bit for each of the norm's matches by which the step is about it.

A *match*, such as `per bill`, selects the duties that a step is about. An *idle* step does nothing
to the duties. A *possible* duty is one that a missing reading might have left open. A rule's
`primary` is the norm, if any, whose missed duties open its own. A deadline `is_loose` if a duty in
doubt could be due at any later time.
"""

from reasoner.history.duties.rule import Rule
from reasoner.history.expressions import DOUBT_BITS

OWED = 1  # there was a duty to hear, other than one that the trigger opened at this step
OVERDUE = 2  # a duty of the case was missed before this step
LAST_CHANCE = 4  # one was missed at this step
MATCHED = 8  # the deciding duty matches this step
MARKED = 16  # a missing reading could have opened or ended a duty here, or the one that ended
UNSURE = 32  # a duty may or may not have been open
UNSURE_DUE = 64  # and may have been missed
STILL_OWED = 128  # after the step, the case has an open duty
STILL_UNSURE = 256  # or may have
REACH_SHIFT = 9  # the higher bits are the deciding duty's reach

# After a report with one of these keys, the case's idle steps get the bit that it maps to.
WHILE_IDLE = {STILL_OWED: OWED, STILL_UNSURE: UNSURE}


def atoms(report: int, rule: Rule) -> list[int]:
    """Convert a report into the values of the norm's atoms, which the engine reads.

    They are `owed`, `overdue` and `last_chance`; and if the norm has matches, `matched` and a
    `reached` for each. Each is 0 or 1, with `DOUBT_BITS` if it is in doubt. See `circuit.Duties`.
    """
    if report & LAST_CHANCE:  # the missed duty decides, and not one that this step has reached
        report &= ~MATCHED & (1 << REACH_SHIFT) - 1
    doubt = DOUBT_BITS if report & UNSURE else 0
    # A possible repair has no known deadline, since nothing says when its primary was missed.
    due_doubt = doubt if rule.primary or rule.deadline.is_loose or report & UNSURE_DUE else 0
    values = [
        bool(report & OWED) | doubt,
        bool(report & OVERDUE) | (due_doubt if rule.deadline.is_on_clock else 0),
        bool(report & LAST_CHANCE) | due_doubt,
    ]
    if rule.matches:
        values.append(bool(report & MATCHED) | doubt)
        values += (report >> REACH_SHIFT + match & 1 | doubt for match in range(len(rule.matches)))
    return values
