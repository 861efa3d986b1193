"""The operators that a plan is made of, other than those for duties.

    stateless        variables, atoms and conditions, from other variables of the same step
    window           the description and the interface of the operators that look back
    ages             a window's limits in months, in working time, or in days of a time zone
    queues           the queues in which windows hold their steps
    previous         a value at the step before
    latest           the latest flagged step in a window
    calendar_latest  the same, where a calendar counts the window's limits
    sliding          the base of the next three, which tracks steps as they enter and leave
    total            the sum of a window's values, or the number of its steps
    extreme          its highest or lowest value
    distinct         the number of its different values
    matched          one window for each key of a `per`

An operator has `step(values, keep)`, which reads some variables of a step and sets others. It
changes its own state only if `keep` is true, so a step can be tried without leaving a mark.
"""
