"""Judging an event log, many steps at a time.

event_log    the two passes over a table
cases        what the first pass learns of its cases; `labels` checks their names
order        which way the log runs; `settling` settles that, and unclear local times
parts        its rows, as they wait for the second pass
whole_log    what a shard of a log is told of the other shards
columns      the variables of many steps, each as a column
arrays       runs, orders and searches in columns
history      runs a plan on those, a round of steps at a time
frames       windows as ranges of rows, for the operators that have an array form
             (`calendar_frames` where a calendar counts their ages)
duty_steps   the steps as one norm's duties see them; `outcome` is what becomes of those
slices       splits them by case and key; slices of the same `variants` share one life
visits       gives the life the other steps that concern it
collector    pauses the garbage collector meanwhile
late_acts    finds the acts that came after their duties were missed
replay       brings a monitor up to some rows, to explain them
"""
