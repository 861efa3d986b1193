"""Judging every row of a table. Users call these through `Judge`.

outputs        one pass that makes the summary, the output tables and the report
auditor        chooses whether a table is judged whole, or in the shards of `split`
split_key      the inputs by which rules let a log be split
rounds         gives tasks to workers
run            a table, to a batch of verdicts for each chunk, and to the columns of `-o`
tally          all that is gathered from those
summary        counts over all rows, by norm; `exact_sum` adds their costs
by_case        those of an event log by case; `duty_table` lists its duties
spellings      warnings about the table's text
reasons        the rows that share a reason for their status
patterns       how late an event log's acts were, when, and in which kinds of case
report         those, as one HTML page
sorted_output  an output table, from rows that lie on disk
compare        the rows on which two versions of a file differ
"""
