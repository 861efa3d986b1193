"""Turning what a judge is given into the *readings* that the engine computes with.

base, kinds          the base class of inputs; flags, numbers and choices
texts, times, days   texts and ids; times and durations; dates
facts                reads one situation's values
arrays               reads an array of values for each input
column               one column of a table, as Arrow holds it
thresholds           finds the inputs that are only compared with numbers
readings             numbers that are more precise than their floats
numerals, spelling   how people write numbers, names and truth values
dates, time_formats  how they write times and durations; formats that a user states
time_columns         reads a whole column of times at once
other_readings       the second meanings that a column of times can have
"""
