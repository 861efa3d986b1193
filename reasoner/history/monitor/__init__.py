"""Judges steps one at a time, and remembers what later steps will need.

monitor        `Monitor`, the public class
network        runs a plan's operators, and holds their state for each case
wiring         what all the monitors of one plan share
alarms         a priority queue of cases, by their earliest deadlines
horizon        finds the steps that the calendar might refuse
last_step      turns the record of a step into a verdict and a trace
held           preserves a monitor's state for advice that is explained later
memory         a case's state as an agent observes it
snapshot       a monitor's state as plain data, which is what a pickle holds
snapshot_file  that data in a file, with the rules
resuming       makes a monitor that goes on from a saved one
upgrade        carries a monitor's state over to edited rules
carrying       does that for one norm's duties
format_1       converts a pickle of release 0.2.0
windows        a class that those pickles refer to
"""
