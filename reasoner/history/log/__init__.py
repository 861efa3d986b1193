"""Judging an event log, a column at a time.

event_log          two passes: a survey of the table, and then its rows in order
cases, spool       what the survey learns of each case; the rows, kept for the second pass
order, settling    which way the log runs; what is settled between the passes, or refused
labels             the refusal of names that do not tell cases apart
columns            a recipe, followed on some rows, with what it carries on to the next ones
frames, duties     its windows and its deadlines
replay             single cases, taken through a monitor for explanations
"""
