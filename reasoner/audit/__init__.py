"""Auditing: judging every row of a table. Users call this package through `Judge`.

outputs        the entry point: one audit that makes the summary, output tables and report
auditor        chooses whether a table is judged whole, or in shards by the package `split`
split_key      finds the inputs by which the rules allow a log to be split
rounds         runs a round of tasks on workers, and reports progress
run            reads and judges a table a chunk at a time, and makes the columns of `-o`
tally          gathers all the results of judging some rows, in a form that can be merged
summary        counts over all rows, by norm; `exact_sum` adds up their costs
by_case        counts by case, for an event log; `duty_table` lists its duties
spellings      warns of texts in the table that may be misspelt
reasons        groups the rows that have the same reason for a status
patterns       counts how late an event log's acts were, when, and in which kinds of case
report         shows the results as one HTML page
sorted_output  writes an output table in order, from rows in temporary files
compare        counts the rows on which two versions of the rules differ
"""
