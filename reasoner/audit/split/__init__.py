"""An audit of a log that is split into shards on disk, which are judged one by one or side by side.

split_log  the rounds of tasks, in order
buckets    the bucket of each row, by its key
job        what every task is told
scatter    the first round: reads a piece of the table, and writes its rows by bucket
shard      the others: some buckets as a log of their own, to survey and to judge
"""
