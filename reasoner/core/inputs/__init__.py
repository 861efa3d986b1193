"""What a judge is given, turned into the readings that the engine computes with.

base, kinds          what each kind of input does; flags, numbers and choices
texts, times         texts; times and durations
facts, column        one situation's values; one input's cells in a table
arrays, thresholds   an array of values for each input; inputs that are only compared with numbers
readings             numbers that are more precise than their floats
numerals, spelling   how people write numbers, names and truth values
dates, time_columns  how they write times and durations; a column of times
zones                local time and the calendar
"""
