"""What ARIA learns from.

decisions, labels   a table's file, to typed columns and a class for each row
targets, columns    the classes; the columns that are worth learning from
weights             how much each row counts
cuts, conditions    columns, to the conditions that raise arguments
examples            the rows, as the conditions that hold of each
"""
