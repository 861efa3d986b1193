"""Judging every row of a table. Users call these through `Judge`.

run         a table, to a batch of verdicts for each chunk, and to the columns of `-o`
summary     counts over all rows, by norm
by_case     those of an event log by case, and its table of duties
spellings   warnings about the table's text
reasons     the rows that share a reason for their status
report      those, as one HTML page
outputs     one pass that makes the summary, the output table and the report
compare     the rows on which two versions of a file differ
"""
