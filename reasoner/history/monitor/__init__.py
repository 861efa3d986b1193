"""Judging one step at a time.

monitor        `Monitor`, the public face
network        a plan's operators, with their state for each case
wiring         what all the networks of one plan share
alarms         the cases, by their earliest deadlines
horizon        which steps a calendar might refuse
last_step      what it recorded of a step, as a verdict and a trace
held           its present, for advice that is explained later
memory         a case's state, in the smallest form that tells its futures apart
snapshot       its state as plain data, which is what a pickle holds
snapshot_file  that data in a file, with the rules
resuming       a monitor that goes on from a saved one
upgrade        its state under edited rules; `carrying` does that for a norm's duties
format_1       its state, from a pickle of release 0.2.0
windows        a class that monitors of format 1 were pickled with
"""
