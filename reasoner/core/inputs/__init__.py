"""What a judge is given, turned into the readings that the engine computes with.

kinds                one class for each kind of input
facts, column        one situation's values; one input's cells in a table
readings             numbers that are more precise than their floats
numerals, spelling   how people write numbers, names and truth values
"""
