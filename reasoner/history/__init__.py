"""Norms over time: terms that look back at earlier steps, and norms with deadlines.

The engine judges one situation at a time. This package works out the extra inputs that depend on
earlier steps, such as `count(late within 5 steps)` or whether a duty is overdue. The engine then
decides every condition and status from those, as it does from any other input.

Vocabulary:

- A *step* is one event, and a *case* is one sequence of steps, such as those of one order.
- A *term* is an expression that looks back, such as `once(...)`. It is computed by *windows*.
- A *duty* is one instance of a norm with a deadline, which the norm's trigger opens.
- A *plan* is the list of *operators* that compute all of that for one program. They read and write
  the numbered *variables* of a step, and a variable's number is its *slot*.
- A result is *in doubt* if filling in a missing reading could change it.

Modules:

    expressions    typed expressions over the variables of a step
    step           the variables that every step has
    keys           the keys by which a `per` matches one step with another
    clock          times as whole microseconds
    operators      the windows, and the stateless operators between them
    duties         a duty's life, from its trigger to its ending
    plan           compiles a program into a plan
    monitor        runs a plan one step at a time
    stream         feeds a monitor with JSON Lines, and keeps its state on disk
    log            runs a plan on the columns of an event log
    settings       the settings for auditing an event log
"""
