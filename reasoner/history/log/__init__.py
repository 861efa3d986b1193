"""Judges an event log many steps at a time, with a NumPy column for each variable.

The first pass reads the rows and finds the cases. The second judges the rows in *rounds*.

    event_log        `EventLog`, which makes the two passes
    cases            numbers the cases, in the first pass
    labels           refuses names that do not tell cases apart
    order            finds whether the log runs oldest first or newest first
    settling         settles that, and unclear local times, between the passes
    parts            holds the rows between the passes
    whole_log        what a shard of a log is told of the other shards
    columns          the variables of many steps, each as a column
    arrays           NumPy helpers for runs, orders and searches
    history          runs a plan on one round of steps after another
    frames           computes a window for all rows at once, as ranges of rows
    calendar_frames  the same, where a calendar counts the window's limits
    duty_steps       a round's steps as one norm's duties see them
    slices           splits those by case and key
    variants         settles slices that look alike just once
    visits           takes the duties through the remaining steps that concern them
    outcome          what became of one norm's duties in a round
    late_acts        finds the acts that came after their duties were missed
    replay           brings a monitor up to some rows, to explain them
"""
